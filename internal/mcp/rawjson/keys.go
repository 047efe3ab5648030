package rawjson

import (
	"bytes"
	"errors"
	"hash/maphash"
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

var keySeed = maphash.MakeSeed()

// hashOfKey is the same for all spellings of a key, which comes with its quotes.
func hashOfKey(quoted []byte, escaped bool) uint64 {
	if !escaped {
		return maphash.Bytes(keySeed, quoted[1:len(quoted)-1])
	}
	var room [64]byte
	// Its only error is for broken characters, and the hashes of a document with those are not relied on.
	key, _ := jsontext.AppendUnquote(room[:0], quoted)
	return maphash.Bytes(keySeed, key)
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
