package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
)

// A large value is nearly always one string. The walk leaps from quote to quote where gjson goes
// byte by byte, and it decodes no value.

// Members yields the keys and values of a valid JSON object. Any other value has none.
func Members(document json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return Outline(nil).Members(document)
}

// Items yields the values of a valid JSON array. Any other value has none.
func Items(document json.RawMessage) iter.Seq[json.RawMessage] { return Outline(nil).Items(document) }

// IsObject reports whether a valid document is an object.
func IsObject(document json.RawMessage) bool { return inside(document, '{') != nil }

// IsString reports whether a value that the walk has yielded is a string.
func IsString(value json.RawMessage) bool { return len(value) > 0 && value[0] == '"' }

func inside(document []byte, opening byte) []byte {
	if document = skipGap(document); len(document) > 0 && document[0] == opening {
		return document[1:]
	}
	return nil
}

func isGap(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func skipGap(text []byte) []byte {
	for len(text) > 0 && isGap(text[0]) {
		text = text[1:]
	}
	return text
}

// next cuts the first value off text. It has none at a closing bracket.
func next(text []byte) (value, rest []byte) {
	text = skipGap(text)
	end := 0
	for depth := 0; end < len(text); end++ {
		c := text[end]
		closing := c == '}' || c == ']'
		if depth == 0 && (closing || isGap(c)) {
			break
		}
		switch {
		case c == '"':
			end = closingQuote(text, end)
		case c == '{' || c == '[':
			depth++
		case closing:
			depth--
		}
	}
	if end == 0 {
		return nil, nil
	}
	return text[:end:end], text[end:]
}

// closingQuote returns the index of the last byte of the string that opens at start.
func closingQuote(text []byte, start int) int {
	for at := start; ; {
		i := bytes.IndexByte(text[at+1:], '"')
		if i < 0 {
			return len(text) - 1
		}
		at += 1 + i
		escapes := 0
		for text[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at
		}
	}
}

// Scalar is the place of a key, a string or a number in a document.
type Scalar struct {
	Start, End int
	IsKey      bool
}

// Scalars yields the keys, strings and numbers of a valid document, at every depth.
func Scalars(document json.RawMessage) iter.Seq[Scalar] {
	return func(yield func(Scalar) bool) {
		for at := 0; at < len(document); at++ {
			if c := document[at]; c != '"' && c != '-' && (c < '0' || c > '9') {
				continue
			}
			value, rest := next(document[at:])
			isKey := bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(":"))
			if !yield(Scalar{Start: at, End: at + len(value), IsKey: isKey}) {
				return
			}
			at += len(value) - 1
		}
	}
}

// Mentions is bytes.Contains for a text that starts with a quote. That gives up leaping from quote to quote for
// good after a few near one another, as at the start of any document, so this one makes it begin anew.
func Mentions(document []byte, text string) bool {
	const stretch = 16 << 10
	sought := []byte(text)
	for at := 0; at < len(document); at += stretch {
		if bytes.Contains(document[at:min(at+stretch+len(text), len(document))], sought) {
			return true
		}
	}
	return false
}
