package redact

import (
	"encoding/base64"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// form says what must surround a needle for it to be a credential, and not a part of other data.
type form int

const (
	anywhere form = iota
	// word is too short or too plain to count inside a longer word, a number or base64.
	word
	// encoded is the credential in base64.
	encoded
	// head and tail are what a server leaves of a credential that it cuts or masks.
	head
	tail
)

// blobBytes is the shortest line of wrapped base64. No word is as long.
const blobBytes = 60

var (
	// These end in a letter or a digit, and yet no word: an escape, a colour, a flag such as -p.
	endsInSeparator = lazy.Regexp(`(\\[nrtbf]|\\u00[0-9a-fA-F]{2}|%(25)?[0-9a-fA-F]{2}|\[[0-9;]*m|\s-[a-zA-Z])$`)
	endsInNumber    = lazy.Regexp(`\d[.-]$`)
	startsInNumber  = lazy.Regexp(`^[.-]\d`)
	endsInCut       = lazy.Regexp(`(\.\.\.|…|\\u2026|\*\*\*)$`)
	startsWithCut   = lazy.Regexp(`^ ?(\.\.\.|…|\\u2026|\*\*\*)`)
	fromURLAlphabet = strings.NewReplacer("-", "+", "_", "/")
)

// span is a part of a text, and what takes its place.
type span struct {
	start, end int
	label      string
	// chance is true where the protocol's own words could be the same as the credential.
	chance bool
}

// match appends the credential whose anchor may be the one that text has at that index.
func (n *needle) match(found []span, text string, at int) []span {
	after := spelled(text[at+len(n.anchor):], n.after, false)
	if after < 0 {
		return found
	}
	before := spelled(text[:at], n.before, true)
	if before < 0 {
		return found
	}
	s, ok := span{start: at - before, end: at + len(n.anchor) + after, label: n.label}, true
	switch n.form {
	case anywhere:
	case word:
		s.chance, ok = true, standsAlone(text, s)
	case encoded:
		s, ok = n.inToken(text, s)
	case head:
		// What is left goes by its form, so that nothing shows how much more of it is right.
		s.end = widen(text, s, inKey, 4*blobBytes).end
		ok = startsWithCut.MatchString(text[s.end:min(s.end+8, len(text))])
	case tail:
		s.start = widen(text, s, inKey, 4*blobBytes).start
		ok = endsInCut.MatchString(text[max(s.start-8, 0):s.start])
	}
	if !ok {
		return found
	}
	return append(found, s)
}

func inWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

func inKey(c byte) bool { return inWord(c) || c == '-' || c == '+' || c == '/' }

// widen takes in up to reach bytes on each side.
func widen(text string, s span, belongs func(byte) bool, reach int) span {
	for limit := max(s.start-reach, 0); s.start > limit && belongs(text[s.start-1]); {
		s.start--
	}
	for limit := min(s.end+reach, len(text)); s.end < limit && belongs(text[s.end]); {
		s.end++
	}
	return s
}

func standsAlone(text string, s span) bool {
	before, after := text[max(s.start-12, 0):s.start], text[s.end:min(s.end+2, len(text))]
	switch {
	case after != "" && inWord(after[0]) && inWord(text[s.end-1]):
		return false
	case before != "" && inWord(before[len(before)-1]) && inWord(text[s.start]) && !endsInSeparator.MatchString(before):
		return false
	case strings.Trim(text[s.start:s.end], "0123456789") == "" && (endsInNumber.MatchString(before) || startsInNumber.MatchString(after)):
		return false
	}
	run := widen(text, s, inKey, blobBytes)
	return run.end-run.start < blobBytes
}

// inToken widens a credential in base64 to the token that it is a part of, such as that of Basic authentication.
func (n *needle) inToken(text string, s span) (span, bool) {
	token := widen(text, s, inKey, blobBytes)
	if token.start < s.start && strings.HasSuffix(text[:token.start], `\`) {
		token.start++ // The letter of an escape.
	}
	unique := len(n.secret) >= shortestUnique
	if s.start-token.start+token.end-s.end >= blobBytes {
		// It is part of a file, which must still decode.
		s.label = strings.Repeat("X", s.end-s.start)
		return s, unique
	}
	plain, _ := base64.RawStdEncoding.DecodeString(fromURLAlphabet.Replace(text[token.start:token.end]))
	user, password, _ := strings.Cut(strings.TrimSpace(string(plain)), ":")
	token.end = widen(text, token, func(c byte) bool { return c == '=' }, len("==")).end
	return token, unique || user == n.secret || password == n.secret
}
