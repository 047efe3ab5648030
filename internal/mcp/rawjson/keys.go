package rawjson

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// RepeatedKey returns the path of the first key that stands twice in one object, at any depth.
func RepeatedKey(document []byte) (path string, found bool) {
	// The scan compares only hashes, and does not know what a parser makes of broken characters.
	s := scanner{text: document, comparesKeys: true}
	if s.run().WellFormed && s.suspects == 0 {
		return "", false
	}
	err := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowInvalidUTF8(true)).SkipValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return strings.TrimPrefix(string(syntax.JSONPointer), "/"), true
	}
	return "", false
}

// key reads the key that opens at start. Most end within a word.
func (s *scanner) key(start int) (end int) {
	if rest := s.text[start+1:]; len(rest) > 8 {
		word := binary.LittleEndian.Uint64(rest)
		if length := bits.TrailingZeros64(stops(word)&highs) / 8; rest[length] == '"' {
			if s.comparesKeys {
				s.keys.push(hashOfWord(word & (1<<(8*length) - 1)))
			}
			return start + length + len(`""`)
		}
	}
	end, escaped := s.string(start)
	if end != invalid && s.comparesKeys {
		s.keys.push(hashOfKey(s.text[start:end], escaped))
	}
	return end
}

var keySeed = maphash.MakeSeed()

// hashOfKey is the same for all spellings of a key, which comes with its quotes.
func hashOfKey(quoted []byte, escaped bool) uint64 {
	key := quoted[1 : len(quoted)-1]
	if escaped {
		var room [64]byte
		// Its only error is for broken characters, and the hashes of a document with those are not relied on.
		key, _ = jsontext.AppendUnquote(room[:0], quoted)
	}
	if len(key) > 8 {
		return maphash.Bytes(keySeed, key)
	}
	var word [8]byte
	copy(word[:], key)
	return hashOfWord(binary.LittleEndian.Uint64(word[:]))
}

// hashOfWord is for a key of up to eight bytes, with zeros after it. No two words have the same hash.
func hashOfWord(word uint64) uint64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	return bits.RotateLeft64(word*goldenRatio, 6)
}

// keyStack has the hashes of the keys of the objects that are open. Most documents need no more than few.
type keyStack struct {
	len  int
	few  [32]uint64
	many []uint64
}

func (k *keyStack) push(hash uint64) {
	switch {
	case k.many != nil:
		k.many = append(k.many[:k.len], hash)
	case k.len < len(k.few):
		k.few[k.len] = hash
	default:
		k.many = slices.Concat(k.few[:], []uint64{hash})
	}
	k.len++
}

// popRepeats drops the hashes from an index on, and reports whether two of them were the same.
func (k *keyStack) popRepeats(first int) bool {
	const fewPairs = 32
	hashes := k.many
	if hashes == nil {
		hashes = k.few[:]
	}
	hashes, k.len = hashes[first:k.len], first
	if len(hashes) > fewPairs {
		slices.Sort(hashes)
		return len(slices.Compact(hashes)) < len(hashes)
	}
	// Only a hash whose low bits have been seen is looked for.
	var seen uint64
	for i, hash := range hashes {
		bit := uint64(1) << (hash % 64)
		if seen&bit != 0 && slices.Contains(hashes[:i], hash) {
			return true
		}
		seen |= bit
	}
	return false
}
