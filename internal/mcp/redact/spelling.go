package redact

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// unescaped is what JSON, repr, URLs and HTML all write as it is.
var unescaped = lazy.Regexp(`[\w.-]+`)

// needle is a text in all its spellings: a part that has only one, and the letters around that.
type needle struct {
	anchor        string
	before, after []letter // Both lead away from the anchor.
	form          form
	label, secret string
}

// letter is the spellings of one character.
type letter []string

func needlesFor(text string, f form, label, secret string) []*needle {
	start, end := 0, 0
	for _, run := range unescaped.FindAllStringIndex(text, -1) {
		if run[1]-run[0] > end-start {
			start, end = run[0], run[1]
		}
	}
	anchors := letter{text[start:end]}
	if end == 0 {
		_, end = utf8.DecodeRuneInString(text)
		anchors = lettersOf(text[:end])[0]
	}
	before, after := lettersOf(text[:start]), lettersOf(text[end:])
	slices.Reverse(before)
	var needles []*needle
	for _, anchor := range anchors {
		needles = append(needles, &needle{anchor: anchor, before: before, after: after, form: f, label: label, secret: secret})
	}
	return needles
}

var (
	shortEscapes = map[rune]string{'\n': `\n`, '\r': `\r`, '\t': `\t`, '"': `\"`, '\'': `\'`, '\\': `\\`, '/': `\/`}
	otherNames   = map[rune]letter{' ': {"+"}, '&': {"&amp;"}, '<': {"&lt;"}, '>': {"&gt;"}, '"': {"&quot;"}}
	quoteAgain   = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

func lettersOf(text string) []letter {
	var letters []letter
	known := map[string]letter{}
	for character := range strings.SplitSeq(text, "") {
		if known[character] == nil {
			known[character] = spellingsOf(character)
		}
		letters = append(letters, known[character])
	}
	return letters
}

// spellingsOf returns how JSON, Python's repr, URLs and HTML write a character, also when they are quoted again.
func spellingsOf(character string) letter {
	const requotings = 3
	if unescaped.MatchString(character) {
		return letter{character}
	}
	r, _ := utf8.DecodeRuneInString(character)
	spellings := append(letter{character, fmt.Sprintf("&#%d;", r), fmt.Sprintf("&#x%x;", r)}, otherNames[r]...)
	if short, ok := shortEscapes[r]; ok {
		spellings = append(spellings, short)
	}
	for _, hex := range []string{"x", "X"} {
		spellings = append(spellings,
			each(`\u%04`+hex, utf16.Encode([]rune{r})), each(`\x%02`+hex, []byte(character)),
			each("%%%02"+hex, []byte(character)), each("%%25%02"+hex, []byte(character)))
	}
	for _, spelling := range spellings {
		spellings = append(spellings, strings.ReplaceAll(spelling, "&", `\u0026`)) // HTML in Go's JSON.
		for range requotings {
			spelling = quoteAgain.Replace(spelling)
			spellings = append(spellings, spelling)
		}
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

func each[Unit byte | uint16](format string, units []Unit) string {
	var out []byte
	for _, unit := range units {
		out = fmt.Appendf(out, format, unit)
	}
	return string(out)
}

// spelled returns how many bytes spell the letters, at most, or -1. It reads from the start of text, or from its end.
func spelled(text string, letters []letter, fromEnd bool) int {
	var one, other [4]int
	lengths, next := append(one[:0], 0), other[:0]
	for _, spellings := range letters {
		for _, n := range lengths {
			for _, spelling := range spellings {
				fits := !fromEnd && strings.HasPrefix(text[n:], spelling) || fromEnd && strings.HasSuffix(text[:len(text)-n], spelling)
				if fits && !slices.Contains(next, n+len(spelling)) {
					next = append(next, n+len(spelling))
				}
			}
		}
		if len(next) == 0 {
			return -1
		}
		lengths, next = next, lengths[:0]
	}
	return slices.Max(lengths)
}
