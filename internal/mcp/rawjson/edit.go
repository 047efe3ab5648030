package rawjson

import (
	"bytes"
	"encoding/json"
	"slices"
)

// ParseAround is ParseObject that leaps over known, if that is the very slice of one of the document's values.
func ParseAround(document, known json.RawMessage) Object {
	if len(known) == 0 {
		return ParseObject(document)
	}
	return Outline{{value: known}}.ParseObject(document)
}

// unquote returns the text of a JSON string, and "" for any other value.
func unquote(value []byte) string {
	if len(value) < 2 || value[0] != '"' || bytes.IndexByte(value, '\\') >= 0 {
		return View(value).Str
	}
	return Text(value[1 : len(value)-1])
}

// Pruned returns a copy of an object in which the values of keys have lost something: an object the members
// whose keys drop picks, and a list such strings. It reads the document once.
func Pruned(object json.RawMessage, keys []string, drop func(string) bool) json.RawMessage {
	if !IsObject(object) {
		return object
	}
	out := append(make([]byte, 0, len(object)), '{')
	for key, rest := next(inside(object, '{')); key != nil; key, rest = next(rest) {
		out = append(append(separate(out), key...), ':')
		rest = skipGap(rest)
		if (IsObject(rest) || inside(rest, '[') != nil) && slices.Contains(keys, unquote(key)) {
			out, rest = appendPruned(out, rest, drop)
			continue
		}
		var value []byte
		value, rest = next(rest)
		out = append(out, value...)
	}
	return append(out, '}')
}

// appendPruned moves the object or the list that starts text to out.
func appendPruned(out, text []byte, drop func(string) bool) (grown, rest []byte) {
	out = append(out, text[0])
	first, rest := next(text[1:])
	for end := text[1:]; ; first, rest = next(end) {
		if first == nil {
			end = skipGap(end)
			return append(out, end[0]), end[1:]
		}
		var value []byte
		if text[0] == '{' {
			value, rest = next(rest)
		}
		end = rest
		if IsString(first) && drop(unquote(first)) {
			continue
		}
		out = append(separate(out), first...)
		if value != nil {
			out = append(append(out, ':'), value...)
		}
	}
}

// separate ends the member or the item that out ends in, if there is one.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

// Objects joins objects into an array.
func Objects(objects []Object) json.RawMessage {
	size := len("[]")
	for _, object := range objects {
		size += object.Size() + len(",")
	}
	out := append(make([]byte, 0, size), '[')
	for _, object := range objects {
		out = object.appendTo(separate(out))
	}
	return append(out, ']')
}
