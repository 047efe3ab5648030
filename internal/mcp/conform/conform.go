// Package conform mends what a server says until it fits MCP's schema. Strict clients, such as the official
// one for TypeScript, refuse a whole message for one wrong member, and the router joins many servers' tools in one.
package conform

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// check reports whether a value is valid.
type check func(json.RawMessage) bool

// shape has the checks of an object's members. Those that it does not name may be anything.
type shape map[string]check

// wrong returns the keys whose values fail their checks.
func (s shape) wrong(object rawjson.Object) []string {
	var keys []string
	for _, member := range object {
		if valid := s[member.Key]; valid != nil && !valid(member.Value) {
			keys = append(keys, member.Key)
		}
	}
	return keys
}

// with checks for an object of this shape that has the required keys.
func (s shape) with(required ...string) check {
	fits := s.having(required...)
	return func(value json.RawMessage) bool { return isObject(value) && fits(rawjson.ParseObject(value)) }
}

// having is with for an object that has been split already.
func (s shape) having(required ...string) func(rawjson.Object) bool {
	return func(object rawjson.Object) bool {
		lacks := func(key string) bool { return object.Get(key) == nil }
		return s.wrong(object) == nil && !slices.ContainsFunc(required, lacks)
	}
}

func without(object rawjson.Object, keys []string) rawjson.Object {
	return object.Without(func(key string) bool { return slices.Contains(keys, key) })
}

var (
	isObject check = rawjson.IsObject
	isString check = rawjson.IsString

	isIcons = listOf(shape{"src": isString, "mimeType": isString, "sizes": listOf(isString), "theme": oneOf("light", "dark")}.with("src"))
	// Go also takes a comma before the fraction, and an hour of one digit.
	timeOfDay = lazy.Regexp(`T\d\d:[^,]*$`)
)

func isBool(value json.RawMessage) bool { return string(value) == "true" || string(value) == "false" }

func isNumber(value json.RawMessage) bool { return rawjson.View(value).Type == gjson.Number }

func isList(value json.RawMessage) bool { return len(value) > 0 && value[0] == '[' }

func isTime(value json.RawMessage) bool {
	text := rawjson.View(value).Str
	_, err := time.Parse(time.RFC3339, text)
	return err == nil && timeOfDay.MatchString(text)
}

func never(json.RawMessage) bool { return false }

func oneOf(words ...string) check {
	return func(value json.RawMessage) bool { return slices.Contains(words, rawjson.View(value).Str) }
}

func either(a, b check) check {
	return func(value json.RawMessage) bool { return a(value) || b(value) }
}

func listOf(valid check) check {
	return func(value json.RawMessage) bool {
		for item := range rawjson.Items(value) {
			if !valid(item) {
				return false
			}
		}
		return isList(value)
	}
}

func mapOf(validKey func(string) bool, valid check) check {
	return func(value json.RawMessage) bool {
		for key, member := range rawjson.Members(value) {
			if validKey != nil && !validKey(key) || !valid(member) {
				return false
			}
		}
		return isObject(value)
	}
}
