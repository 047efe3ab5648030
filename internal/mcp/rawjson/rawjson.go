// Package rawjson reads and edits JSON without decoding it, so that numbers keep their digits, keys
// keep their order, and a large value costs no more than a look at its bytes.
package rawjson

import (
	"bytes"
	"encoding/json"
	"slices"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// large is the size from which a value is worth the trouble of not being read or copied again.
const large = 4 << 10

// View is gjson.ParseBytes without its copy. The document must not change afterwards.
func View(document []byte) gjson.Result { return gjson.Parse(Text(document)) }

// Text returns a document as it is written, not a copy. The document must not change afterwards.
func Text(document []byte) string { return unsafe.String(unsafe.SliceData(document), len(document)) }

// Of returns the bytes of a value, not a copy. They must not be changed.
func Of(value gjson.Result) json.RawMessage {
	if value.Raw == "" {
		return nil
	}
	return unsafe.Slice(unsafe.StringData(value.Raw), len(value.Raw))
}

// Object is the members of a JSON object, in order.
type Object []Member

// Member is a key with its undecoded value.
type Member struct {
	Key   string
	Value json.RawMessage
}

// ParseObject splits a valid JSON object. Any other value has no members. The values are parts of
// document, not copies.
func ParseObject(document json.RawMessage) Object { return Outline(nil).ParseObject(document) }

// Get returns the value of key, or nil. Of several, it returns the last, as JSON parsers do.
func (o Object) Get(key string) json.RawMessage {
	for _, member := range slices.Backward(o) {
		if member.Key == key {
			return member.Value
		}
	}
	return nil
}

// Text returns the value of key if it is a string, and else "".
func (o Object) Text(key string) string { return unquote(o.Get(key)) }

// Repeats returns the first key that the object has twice.
func (o Object) Repeats() (key string, found bool) {
	seen := map[string]bool{}
	for _, member := range o {
		if seen[member.Key] {
			return member.Key, true
		}
		seen[member.Key] = true
	}
	return "", false
}

// Only returns a copy that has no keys but these.
func (o Object) Only(keys ...string) Object {
	var kept Object
	for _, member := range o {
		if slices.Contains(keys, member.Key) {
			kept = append(kept, member)
		}
	}
	return kept
}

// With returns a copy in which key has value.
func (o Object) With(key string, value json.RawMessage) Object {
	edited, found := slices.Clone(o), false
	for i := range edited {
		if edited[i].Key == key {
			edited[i].Value, found = value, true
		}
	}
	if !found {
		edited = append(edited, Member{Key: key, Value: value})
	}
	return edited
}

// Without returns a copy that lacks the keys for which drop is true.
func (o Object) Without(drop func(key string) bool) Object {
	return slices.DeleteFunc(slices.Clone(o), func(member Member) bool { return drop(member.Key) })
}

// Except returns a copy that lacks key.
func (o Object) Except(key string) Object {
	return o.Without(func(other string) bool { return other == key })
}

// JSON joins the members again.
func (o Object) JSON() json.RawMessage { return o.appendTo(make([]byte, 0, o.Size())) }

// Size is about the length of JSON.
func (o Object) Size() int {
	size := len("{}")
	for _, member := range o {
		size += len(member.Key) + len(`"":,`) + len(member.Value)
	}
	return size
}

func (o Object) appendTo(out []byte) []byte {
	out = append(out, '{')
	for i, member := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(gjson.AppendJSONString(out, member.Key), ':'), member.Value...)
	}
	return append(out, '}')
}

// List joins values into an array.
func List(values []json.RawMessage) json.RawMessage {
	size := len("[]")
	for _, value := range values {
		size += len(value) + len(",")
	}
	out := append(make([]byte, 0, size), '[')
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, value...)
	}
	return append(out, ']')
}

// String returns text as a JSON string.
func String(text string) json.RawMessage { return gjson.AppendJSONString(nil, text) }

// OneLine turns a document's line breaks into spaces, in place. In JSON none is inside a string.
func OneLine(document []byte) []byte {
	for _, lineBreak := range []byte("\n\r") {
		for rest := document; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
	return document
}

// Mended returns a document with U+FFFD in place of bytes that are not UTF-8, and of escapes that
// are half a surrogate pair. It may change the one that it is given.
func Mended(document []byte) []byte {
	value := jsontext.Value(document)
	if !WellFormed(value) {
		_ = value.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	return value
}
