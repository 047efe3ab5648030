package worker

import (
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// leadBytes is how much of what precedes a mark on its line tells its place.
const leadBytes = 6

var (
	// redactionMark is what a router puts in a result in the place of a credential: its name in brackets.
	redactionMark  = lazy.Regexp(`\[[\w.-]+\]`)
	credentialName = lazy.Regexp(`(?i)auth|redacted|key|token|secret|pass|pwd|cred|cookie|pin`)
	// longKey is what a router takes for a credential under any name, if it has a digit.
	longKey = lazy.Regexp(`^[\w+/.~-]{16,64}`)
	// indexed is the end of an expression, after which brackets hold an index.
	indexed = lazy.Regexp(`[\w)\]]$`)
	// loneKey tells a credential on a line of its own from the setting that an INI section has replaced.
	loneKey = lazy.Regexp(`^[\w+/.~:-]{6,}=*\s*$`)
)

// redactionIn returns a mark in next that stands where old has a credential, or "". The server knows no router's
// credentials, so it goes by the changed lines: the same text leads to a mark in one, and to a value in the other.
func redactionIn(next, old string) string {
	if old == "" || !redactionMark.MatchString(next) {
		return ""
	}
	marks := map[string][]string{}
	for _, line := range linesNotIn(next, old) {
		for _, at := range redactionMark.FindAllStringIndex(line, -1) {
			lead := leadAt(line, at[0])
			marks[lead] = addMark(marks[lead], line[at[0]:at[1]])
		}
	}
	if len(marks) == 0 {
		return ""
	}
	for _, line := range linesNotIn(old, next) {
		for at := range len(line) {
			lead := leadAt(line, at)
			for _, mark := range marks[lead] {
				if couldHide(mark, lead, line[at:]) {
					return mark
				}
			}
		}
	}
	return ""
}

// addMark keeps one mark of each kind, since couldHide treats all of a kind alike.
func addMark(marks []string, mark string) []string {
	for _, known := range marks {
		if credentialName.MatchString(known) == credentialName.MatchString(mark) {
			return marks
		}
	}
	return append(marks, mark)
}

func leadAt(line string, at int) string { return line[max(0, at-leadBytes):at] }

// couldHide reports whether a router might have put mark for the start of rest, which follows lead.
func couldHide(mark, lead, rest string) bool {
	switch {
	case strings.ContainsAny(longKey.FindString(rest), "0123456789"):
		return true
	case !credentialName.MatchString(mark), indexed.MatchString(lead):
		return false
	case lead == "":
		return loneKey.MatchString(rest)
	}
	return !strings.ContainsAny(rest[:1], " \t[(\"'")
}

// linesNotIn returns the lines of text that other lacks, without the space around them.
func linesNotIn(text, other string) (missing []string) {
	known := map[string]bool{}
	for line := range strings.Lines(other) {
		known[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !known[line] {
			missing = append(missing, line)
		}
	}
	return missing
}
