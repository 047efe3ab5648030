package rawjson

import (
	"encoding/binary"

	"github.com/segmentio/asm/utf8"
	"golang.org/x/sys/cpu"
)

// isUTF8 is unicode/utf8's Valid, and quicker for text that is not all ASCII.
func isUTF8(text []byte) bool {
	// The library reads 32 bytes at a time where it can. Elsewhere it branches on each character, as unicode/utf8 does.
	if cpu.X86.HasAVX2 {
		return utf8.Valid(text)
	}
	return passesAutomaton(text)
}

// The states of an automaton that reads UTF-8. Each is the place, in a byte's word of transitions, of the six bits that
// have the next state. So a step is a shift, and text that mixes scripts has no branch to mispredict.
const (
	broken = 6 * iota
	between
	lacksOne
	lacksTwo
	lacksThree
	afterE0
	afterED
	afterF0
	afterF4
)

// transitions follow the syntax in section 4 of RFC 3629. All others lead to broken, which is never left.
var transitions = func() (table [256]uint64) {
	for _, t := range []struct{ from, first, last, to int }{
		{between, 0x00, 0x7F, between},
		{between, 0xC2, 0xDF, lacksOne},
		{between, 0xE0, 0xE0, afterE0},
		{between, 0xE1, 0xEC, lacksTwo},
		{between, 0xED, 0xED, afterED},
		{between, 0xEE, 0xEF, lacksTwo},
		{between, 0xF0, 0xF0, afterF0},
		{between, 0xF1, 0xF3, lacksThree},
		{between, 0xF4, 0xF4, afterF4},
		{afterE0, 0xA0, 0xBF, lacksOne},
		{afterED, 0x80, 0x9F, lacksOne},
		{afterF0, 0x90, 0xBF, lacksTwo},
		{afterF4, 0x80, 0x8F, lacksTwo},
		{lacksThree, 0x80, 0xBF, lacksTwo},
		{lacksTwo, 0x80, 0xBF, lacksOne},
		{lacksOne, 0x80, 0xBF, between},
	} {
		for c := t.first; c <= t.last; c++ {
			table[c] |= uint64(t.to) << t.from
		}
	}
	return table
}()

func passesAutomaton(text []byte) bool {
	const step, mask = 32, 63
	state, word := uint64(between), binary.LittleEndian
	for ; len(text) > step; text = text[step:] {
		all := word.Uint64(text) | word.Uint64(text[8:]) | word.Uint64(text[16:]) | word.Uint64(text[24:])
		if all&highs == 0 && state&mask == between {
			continue
		}
		for some := text[:step]; len(some) >= 4; some = some[4:] {
			state = transitions[some[0]] >> (state & mask)
			state = transitions[some[1]] >> (state & mask)
			state = transitions[some[2]] >> (state & mask)
			state = transitions[some[3]] >> (state & mask)
		}
	}
	for _, c := range text {
		state = transitions[c] >> (state & mask)
	}
	return state&mask == between
}
