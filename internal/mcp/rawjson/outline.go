package rawjson

import (
	"encoding/json"
	"iter"
)

// Outline is the large values near the top of a well-formed document. Its methods are the package's functions,
// and do not read those values again. It knows them by their place in memory, so that it is right for any
// document, and quick for the parts of its own. The zero value knows none.
type Outline []part

type part struct {
	value json.RawMessage
	// distinct is true if no object in it has a key twice.
	distinct bool
}

// isOutlined picks at most 16 values at each depth, down to that of one argument in a batch.
func isOutlined(size, depth, documentSize int) bool {
	return size >= large && depth <= 4 && size >= documentSize/16
}

// startOf returns the part that text starts with, or nil.
func (o Outline) startOf(text []byte) *part {
	for i := range o {
		if known := o[i].value; len(text) >= len(known) && &text[0] == &known[0] {
			return &o[i]
		}
	}
	return nil
}

// partThatIs returns nil for a value that the outline does not have.
func (o Outline) partThatIs(value []byte) *part {
	if p := o.startOf(value); p != nil && len(p.value) == len(value) {
		return p
	}
	return nil
}

func (o Outline) next(text []byte) (value, rest []byte) {
	text = skipGap(text)
	if p := o.startOf(text); p != nil {
		return p.value, text[len(p.value):]
	}
	return next(text)
}

// Members yields the keys and values of a valid JSON object. Any other value has none.
func (o Outline) Members(document json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		for rest := inside(document, '{'); ; {
			var key, value []byte
			key, rest = next(rest)
			if value, rest = o.next(rest); value == nil || !yield(unquote(key), value) {
				return
			}
		}
	}
}

// Items yields the values of a valid JSON array. Any other value has none.
func (o Outline) Items(document json.RawMessage) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		for item, rest := o.next(inside(document, '[')); item != nil && yield(item); {
			item, rest = o.next(rest)
		}
	}
}

// ParseObject splits a valid JSON object. Any other value has no members.
func (o Outline) ParseObject(document json.RawMessage) Object {
	var object Object
	for key, value := range o.Members(document) {
		if object == nil {
			object = make(Object, 0, 4)
		}
		object = append(object, Member{Key: key, Value: value})
	}
	return object
}

// RepeatedKey returns the path of the first key that stands twice in one object, at any depth.
func (o Outline) RepeatedKey(document json.RawMessage) (path string, found bool) {
	if p := o.partThatIs(document); p != nil && p.distinct {
		return "", false
	}
	return RepeatedKey(document)
}

// IsUTF8 is utf8.Valid.
func (o Outline) IsUTF8(document json.RawMessage) bool { return o.Has(document) || isUTF8(document) }

// Document returns all of the document, without the white space around it. That of the zero value is nil.
func (o Outline) Document() json.RawMessage {
	if len(o) == 0 {
		return nil
	}
	return o[len(o)-1].value // It ends last.
}

// Has reports whether this very value, and not a copy, is one of the outline's.
func (o Outline) Has(value json.RawMessage) bool { return o.partThatIs(value) != nil }
