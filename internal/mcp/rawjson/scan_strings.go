package rawjson

import (
	"encoding/binary"
	"math/bits"
)

const (
	// ones has a 1 in each byte of a word, and highs has each byte's top bit.
	ones  = 0x0101010101010101
	highs = 0x80 * ones

	// longRun is the number of bytes after which a string probably has many more.
	longRun       = 128
	unicodeEscape = len(`\u0000`)
)

// stops sets the top bit of a word's first byte that is a quote, a backslash or a control character, and of none
// before it. Its other bits mean nothing. Flipping bit 1 makes the quote the neighbour of the control characters.
func stops(word uint64) uint64 {
	return (((word ^ 0x02*ones) - 0x21*ones) | ((word ^ '\\'*ones) - ones)) &^ word
}

// string reads the string that opens at start, and reports whether it may have an escape.
func (s *scanner) string(start int) (end int, escaped bool) {
	text := s.text
	for at, leap := start+1, start+longRun; at < len(text); {
		if at >= leap {
			at = skipText(text, at)
			leap, escaped = at+longRun, true
		}
		if at+8 <= len(text) {
			found := stops(binary.LittleEndian.Uint64(text[at:at+8])) & highs
			if found == 0 {
				at += 8
				continue
			}
			at += bits.TrailingZeros64(found) / 8
		}
		switch c := byteAt(text, at); {
		case c == '"':
			return at + 1, escaped
		case c == '\\' && isShortEscape[byteAt(text, at+1)]:
			at, escaped = at+2, true
		case c == '\\':
			if at = s.codeUnits(at); at == invalid {
				return invalid, false
			}
			escaped = true
		case c < ' ':
			return invalid, false
		default:
			at++
		}
	}
	return invalid, false
}

var isShortEscape = [256]bool{'"': true, '\\': true, '/': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

// codeUnits reads an escape such as \u00e9, or the two of a surrogate pair.
func (s *scanner) codeUnits(at int) int {
	const high, low, half = 0xD800, 0xDC00, 0x400
	unit := codeUnit(s.text[at:])
	at += unicodeEscape
	switch {
	case unit < 0:
		return invalid
	case unit < high || unit >= low+half:
		return at
	}
	if second := codeUnit(s.text[at:]); unit < low && low <= second && second < low+half {
		return at + unicodeEscape
	}
	s.halfPair = true
	return at
}

// codeUnit returns the number in the escape that text starts with, or a negative one.
func codeUnit(text []byte) int {
	if len(text) < unicodeEscape || text[0] != '\\' || text[1] != 'u' {
		return invalid
	}
	return hexDigit(text[2])<<12 | hexDigit(text[3])<<8 | hexDigit(text[4])<<4 | hexDigit(text[5])
}

// hexDigit returns -1 for a byte that is none.
func hexDigit(c byte) int { return int(hexDigits[c]) - 1 }

// hexDigits has each digit's value plus one.
var hexDigits = [256]uint8{
	'0': 1, '1': 2, '2': 3, '3': 4, '4': 5, '5': 6, '6': 7, '7': 8, '8': 9, '9': 10,
	'a': 11, 'b': 12, 'c': 13, 'd': 14, 'e': 15, 'f': 16,
	'A': 11, 'B': 12, 'C': 13, 'D': 14, 'E': 15, 'F': 16,
}
