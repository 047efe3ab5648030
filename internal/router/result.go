package router

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// Status says how a command ended.
type Status string

// The ways that a command can end.
const (
	Success Status = "success"
	Failure Status = "failure"
	Skipped Status = "skipped"
)

// Result is what became of one command. Its empty fields are null in JSON.
type Result struct {
	Status    Status          `json:"status"`
	Error     string          `json:"error"`
	Value     json.RawMessage `json:"result"`
	Namespace string          `json:"namespace"`
	CallID    *string         `json:"call_id"`

	// prefix is the start of a value whose rest is Value, so that an image is not copied to become a data URI.
	// No result leaves the package with one.
	prefix []byte
}

// whole returns the result with all of its value in Value.
func (r Result) whole() Result {
	if r.prefix != nil {
		r.prefix, r.Value = nil, slices.Concat(r.prefix, r.Value)
	}
	return r
}

// MarshalJSON implements json.Marshaler.
func (r Result) MarshalJSON() ([]byte, error) { return r.appendJSON(nil), nil }

// AppendResults appends results as a JSON array. Unlike encoding/json, it does not parse each value once
// more, which for a screenshot would take longer than the call did.
func AppendResults(out []byte, results []Result) []byte {
	size := 0
	for _, r := range results {
		size += r.size() + resultBytes
	}
	out = append(slices.Grow(out, size), '[')
	for i, r := range results {
		if i > 0 {
			out = append(out, ',')
		}
		out = r.appendJSON(out)
	}
	return append(out, ']')
}

func (r Result) appendJSON(out []byte) []byte {
	return r.appendTail(append(r.appendHead(out), r.valueOrNull()...))
}

func (r Result) valueOrNull() []byte {
	if len(r.Value) == 0 {
		return []byte("null")
	}
	return r.Value
}

func (r Result) appendHead(out []byte) []byte {
	out = gjson.AppendJSONString(append(out, `{"status":`...), string(r.Status))
	out = appendOrNull(append(out, `,"error":`...), r.Error)
	return append(append(out, `,"result":`...), r.prefix...)
}

func (r Result) appendTail(out []byte) []byte {
	out = appendOrNull(append(out, `,"namespace":`...), r.Namespace)
	if out = append(out, `,"call_id":`...); r.CallID != nil {
		out = gjson.AppendJSONString(out, *r.CallID)
	} else {
		out = append(out, "null"...)
	}
	return append(out, '}')
}

func appendOrNull(out []byte, text string) []byte {
	if text == "" {
		return append(out, "null"...)
	}
	return gjson.AppendJSONString(out, text)
}

// plainValue takes out of a server's CallToolResult what a batch gives its caller.
func plainValue(outcome *Outcome) (prefix []byte, value json.RawMessage) {
	switch structured := outcome.Members.Get("structuredContent"); {
	case !isNull(structured):
		return nil, unwrapped(outcome.target.tool, structured, outcome.outline)
	case outcome.Status == Success:
		return contentValue(outcome.Members.Get("content"), outcome.outline)
	}
	return nil, nil
}

func isNull(value json.RawMessage) bool { return value == nil || string(value) == "null" }

func unwrapped(tool *upstream.Tool, structured json.RawMessage, outline rawjson.Outline) json.RawMessage {
	if tool != nil && tool.WrapsResult {
		if inner := outline.ParseObject(structured).Get("result"); inner != nil {
			return inner
		}
	}
	return structured
}

func contentValue(content json.RawMessage, outline rawjson.Outline) (prefix []byte, value json.RawMessage) {
	if isNull(content) {
		return nil, nil
	}
	// A server may leave out the list around its one block.
	only := content
	if content[0] == '[' {
		only = nil
		for block := range outline.Items(content) {
			if only != nil {
				return nil, content
			}
			only = block
		}
		if only == nil {
			return nil, nil
		}
	}
	switch block := outline.ParseObject(only); block.Text("type") {
	case "text":
		if text := block.Get("text"); rawjson.IsString(text) {
			return nil, text
		}
	case "image", "audio":
		if mime, data := block.Get("mimeType"), block.Get("data"); rawjson.IsString(mime) && rawjson.IsString(data) {
			// Both are JSON strings already, so they join without being decoded.
			return fmt.Appendf(nil, `"data:%s;base64,`, mime[1:len(mime)-1]), data[1:]
		}
	}
	return nil, content
}
