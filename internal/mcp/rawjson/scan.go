package rawjson

import "bytes"

// maxDepth is that of encoding/json.
const maxDepth = 10000

// invalid is what a step of the scan returns in place of the index at which its value ends.
const invalid = -1

// Findings are what one pass over a document has shown.
type Findings struct {
	// Valid is json.Valid. WellFormed is true if it is also UTF-8, and escapes no half of a surrogate pair.
	Valid, WellFormed bool
	// Outline is empty unless the document is well formed.
	Outline Outline
}

// Scan checks a document, and notes where its large values are.
func Scan(document []byte) Findings {
	s := scanner{text: document}
	return s.run()
}

// ScanKeys is Scan that also compares each object's keys, so that the outline answers RepeatedKey at once.
func ScanKeys(document []byte) Findings {
	s := scanner{text: document, comparesKeys: true}
	return s.run()
}

// Valid is json.Valid, several times faster. The rest of the package expects valid documents.
func Valid(document []byte) bool {
	s := scanner{text: document}
	return s.document()
}

// WellFormed is Valid for a document that must also be UTF-8, and escape no half of a surrogate pair.
func WellFormed(document []byte) bool { return Scan(document).WellFormed }

// scanner is the one reader of documents that may be invalid. Unlike jsontext, it takes many bytes of a string at a
// time, and one pass answers all that is asked about a message.
type scanner struct {
	text     []byte
	halfPair bool
	outline  Outline

	comparesKeys bool
	keys         keyStack
	// suspects counts the objects that may have a key twice.
	suspects int
}

func (s *scanner) run() Findings {
	if !s.document() {
		return Findings{}
	}
	if s.halfPair || !isUTF8(s.text) {
		return Findings{Valid: true}
	}
	return Findings{Valid: true, WellFormed: true, Outline: s.outline}
}

func (s *scanner) document() bool {
	start, _ := token(s.text, 0)
	end := s.value(start, 0)
	if end == invalid {
		return false
	}
	end, _ = token(s.text, end)
	return end == len(s.text)
}

// token returns the first byte from at on that is no white space, and its index. At the end, that byte is 0.
func token(text []byte, at int) (int, byte) {
	for ; at < len(text); at++ {
		if c := text[at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return at, c
		}
	}
	return at, 0
}

// value reads the value that starts at an index, inside so many objects and arrays.
func (s *scanner) value(at, depth int) (end int) {
	text, suspects := s.text, s.suspects
	if at >= len(text) {
		return invalid
	}
	switch text[at] {
	case '"':
		end, _ = s.string(at)
	case '{':
		end = s.object(at, depth+1)
	case '[':
		end = s.array(at, depth+1)
	case 't':
		return literal(text, at, "true")
	case 'f':
		return literal(text, at, "false")
	case 'n':
		return literal(text, at, "null")
	default:
		return number(text, at)
	}
	if isOutlined(end-at, depth, len(text)) {
		s.outline = append(s.outline, part{text[at:end:end], s.comparesKeys && s.suspects == suspects})
	}
	return end
}

func (s *scanner) object(start, depth int) int {
	if depth > maxDepth {
		return invalid
	}
	text, firstKey := s.text, s.keys.len
	at, c := token(text, start+1)
	if c == '}' {
		return at + 1
	}
	for c == '"' {
		end := s.key(at)
		if end == invalid {
			return invalid
		}
		if at, c = token(text, end); c != ':' {
			return invalid
		}
		at, _ = token(text, at+1)
		if end = s.value(at, depth); end == invalid {
			return invalid
		}
		switch at, c = token(text, end); c {
		case ',':
			at, c = token(text, at+1)
		case '}':
			if s.comparesKeys && s.keys.popRepeats(firstKey) {
				s.suspects++
			}
			return at + 1
		default:
			return invalid
		}
	}
	return invalid
}

func (s *scanner) array(start, depth int) int {
	if depth > maxDepth {
		return invalid
	}
	text := s.text
	at, c := token(text, start+1)
	if c == ']' {
		return at + 1
	}
	for {
		end := s.value(at, depth)
		if end == invalid {
			return invalid
		}
		switch at, c = token(text, end); c {
		case ',':
			at, _ = token(text, at+1)
		case ']':
			return at + 1
		default:
			return invalid
		}
	}
}

func literal(text []byte, at int, word string) int {
	if !bytes.HasPrefix(text[at:], []byte(word)) {
		return invalid
	}
	return at + len(word)
}

func number(text []byte, at int) int {
	if text[at] == '-' {
		at++
	}
	if byteAt(text, at) == '0' {
		at++
	} else {
		at = digits(text, at)
	}
	if byteAt(text, at) == '.' {
		at = digits(text, at+1)
	}
	if c := byteAt(text, at); c != 'e' && c != 'E' {
		return at
	}
	if sign := byteAt(text, at+1); sign == '+' || sign == '-' {
		at++
	}
	return digits(text, at+1)
}

// digits reads at least one.
func digits(text []byte, start int) int {
	at := start
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return invalid
	}
	return at
}

// byteAt returns 0 past the end, and for an index that is invalid.
func byteAt(text []byte, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}
