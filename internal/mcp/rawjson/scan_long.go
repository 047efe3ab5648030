package rawjson

import (
	"bytes"

	"github.com/segmentio/asm/ascii"
)

// A long string is read by stretches, and by lanes where those are not plain.
const stretch, lane = 2 << 10, 64

// The states of an automaton that reads the inside of a string, in the manner of that for UTF-8. Source code has an
// escape every few bytes, and to branch on each costs more than to read all bytes alike.
const (
	halted = 6 * iota
	inText
	afterBackslash
	lacksFourDigits
	afterDigitD
	lacksThreeDigits
	lacksTwoDigits
	lacksOneDigit
)

// textTransitions lead to halted at the string's end, at a fault, and at half of a surrogate pair.
var textTransitions = func() (table [256]uint64) {
	for c := range table {
		lead := func(from, to int, taken bool) {
			if taken {
				table[c] |= uint64(to) << from
			}
		}
		digit := hexDigit(byte(c))
		lead(inText, inText, c >= ' ' && c != '"' && c != '\\')
		lead(inText, afterBackslash, c == '\\')
		lead(afterBackslash, inText, isShortEscape[c])
		lead(afterBackslash, lacksFourDigits, c == 'u')
		lead(lacksFourDigits, afterDigitD, digit == 0xD)
		lead(lacksFourDigits, lacksThreeDigits, digit >= 0 && digit != 0xD)
		lead(afterDigitD, lacksTwoDigits, digit >= 0 && digit < 8)
		lead(lacksThreeDigits, lacksTwoDigits, digit >= 0)
		lead(lacksTwoDigits, lacksOneDigit, digit >= 0)
		lead(lacksOneDigit, inText, digit >= 0)
	}
	return table
}()

// skipText goes on in a long string from an index that is outside any escape. It returns another such index,
// shortly before the string's end or anything else that needs a closer look.
func skipText(text []byte, at int) int {
	for more := true; more; {
		at, more = skipEscapes(text, skipPlain(text, at))
	}
	return at
}

// skipPlain returns an index up to which nothing stops a string. It leaps over stretches of ASCII, as base64 is.
func skipPlain(text []byte, at int) int {
	for ; at+stretch <= len(text); at += stretch {
		some := text[at : at+stretch]
		if bytes.IndexByte(some, '"') >= 0 || !ascii.ValidPrint(some) || bytes.IndexByte(some, '\\') >= 0 {
			break
		}
	}
	return at
}

// skipEscapes runs the automaton over a stretch, and returns the last index at which it saw that outside an escape.
// It reports whether there is a point in going on from there.
func skipEscapes(text []byte, start int) (sound int, more bool) {
	sound = start
	for at, state := start, uint64(inText); at < start+stretch; {
		if at+2*lane > len(text) || state == halted {
			return sound, false
		}
		var ahead uint64
		state, ahead = readLanes((*[2 * lane]byte)(text[at:]), state)
		at += lane
		if state == inText {
			sound, at, state = at, at+lane, ahead
		}
		if state == inText {
			sound = at
		}
	}
	return sound, sound > start
}

// readLanes returns the states after two lanes, on the guess that the second starts outside an escape. Each step waits
// for the one before, so a processor reads two lanes in the time of one.
func readLanes(text *[2 * lane]byte, first uint64) (_, second uint64) {
	const mask = 63
	next := &textTransitions
	second = inText
	for i := 0; i < lane; i += 4 {
		first = next[text[i]] >> (first & mask)
		second = next[text[lane+i]] >> (second & mask)
		first = next[text[i+1]] >> (first & mask)
		second = next[text[lane+i+1]] >> (second & mask)
		first = next[text[i+2]] >> (first & mask)
		second = next[text[lane+i+2]] >> (second & mask)
		first = next[text[i+3]] >> (first & mask)
		second = next[text[lane+i+3]] >> (second & mask)
	}
	return first & mask, second & mask
}
