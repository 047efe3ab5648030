// Package jsonrpc splits and joins the envelope of MCP's messages, and leaves what is inside as it is.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// Message is a request (ID and Method), a notification (Method alone) or a response (no Method).
type Message struct {
	ID     json.RawMessage
	Method mcp.MCPMethod
	Params json.RawMessage
	Result json.RawMessage
	Error  *Error
	// Fields, if set, are written in the place of Params.
	Fields rawjson.Object
	// Outline is set in a large message that was read.
	Outline rawjson.Outline
}

// Error is the error of a response.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (MCP error %d)", e.Message, e.Code) }

// Errorf makes an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Response answers the request id. An err that is no *Error becomes an internal one.
func Response(id, result json.RawMessage, err error) Message {
	if err == nil {
		return Message{ID: id, Result: result}
	}
	coded, ok := errors.AsType[*Error](err)
	if !ok {
		coded = &Error{Code: mcp.INTERNAL_ERROR, Message: err.Error()}
	}
	return Message{ID: id, Error: coded}
}

// Outcome is the inverse of Response.
func (m Message) Outcome() (json.RawMessage, error) {
	if m.Error != nil {
		return nil, m.Error
	}
	return m.Result, nil
}

// IsRequest reports whether the message awaits a response.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsResponse reports whether the message answers a request.
func (m Message) IsResponse() bool { return m.Method == "" }

// Parse reads one message, whose fields are then parts of data. The buffer of a large one may be used again, so its
// small fields are copies. The error is an *Error, and comes with the message's ID where there is one.
func Parse(data []byte) (Message, error) {
	m, err := parse(data, rawjson.ScanKeys(data))
	if len(data) > budget.Small {
		m.ID, m.Method = bytes.Clone(m.ID), mcp.MCPMethod(strings.Clone(string(m.Method)))
		if len(m.Params) <= budget.Small {
			m.Params = bytes.Clone(m.Params)
		}
	}
	return m, err
}

// ParseMended is Parse for a server's message, in which U+FFFD takes the place of what is not Unicode.
// A strict client would refuse all that is sent along with that.
func ParseMended(data []byte) (Message, error) {
	found := rawjson.Scan(data)
	if found.Valid && !found.WellFormed {
		data = rawjson.Mended(bytes.Clone(data))
		found = rawjson.Scan(data)
	}
	return parse(data, found)
}

func parse(data []byte, found rawjson.Findings) (Message, error) {
	if !found.Valid {
		return Message{}, Errorf(mcp.PARSE_ERROR, "the message is not JSON")
	}
	m, err := split(data, found.Outline)
	if m.ID != nil && !found.WellFormed {
		m.ID = rawjson.Mended(bytes.Clone(m.ID)) // The response repeats it.
	}
	return m, err
}

func split(data []byte, outline rawjson.Outline) (Message, error) {
	m := Message{Outline: outline}
	if !rawjson.IsObject(data) {
		return m, Errorf(mcp.INVALID_REQUEST, "a message is one JSON object: send the messages of a batch one by one")
	}
	var version, id, failure gjson.Result
	for key, value := range outline.Members(data) {
		switch key {
		case "jsonrpc":
			version = rawjson.View(value)
		case "id":
			id = rawjson.View(value)
		case "method":
			m.Method = mcp.MCPMethod(rawjson.View(value).Str)
		case "params":
			m.Params = value
		case "result":
			m.Result = value
		case "error":
			failure = rawjson.View(value)
		}
	}
	if id.Type == gjson.String || id.Type == gjson.Number {
		m.ID = rawjson.Of(id)
	}
	if failure.IsObject() {
		m.Error = &Error{Code: int(failure.Get("code").Int()), Message: failure.Get("message").Str, Data: rawjson.Of(failure.Get("data"))}
	}
	switch {
	case version.Str != mcp.JSONRPC_VERSION:
		return m, Errorf(mcp.INVALID_REQUEST, `"jsonrpc" must be "2.0"`)
	case m.ID == nil && id.Type != gjson.Null:
		return m, Errorf(mcp.INVALID_REQUEST, `"id" must be a string or a number`)
	case m.Method == "" && m.Result == nil && m.Error == nil:
		return m, Errorf(mcp.INVALID_REQUEST, `the message has no "method", "result" or "error"`)
	}
	return m, nil
}

// JSON returns the message on one line, as stdio and server-sent events need it.
func (m Message) JSON() []byte { return m.Pieces().Join() }

// Pieces is JSON without the copy of a large value.
func (m Message) Pieces() rawjson.Pieces {
	const envelope, mostCopied = 64, 4 << 10
	size := len(m.ID) + len(m.Method) + len(m.Params) + m.Fields.Size() + len(m.Result)
	out := rawjson.Pieces{make([]byte, 0, envelope+min(size, mostCopied))}.Text(`{"jsonrpc":"2.0"`)
	if m.ID != nil {
		out = out.Text(`,"id":`).Value(m.ID)
	}
	switch {
	case m.Method != "":
		out = out.Text(`,"method":`).String(string(m.Method))
		if m.Fields != nil {
			out = out.Text(`,"params":`).Object(m.Fields)
		} else if m.Params != nil {
			out = out.Text(`,"params":`).Value(m.Params)
		}
	case m.Error != nil:
		out = out.Text(`,"error":{"code":`).Text(strconv.Itoa(m.Error.Code)).Text(`,"message":`).String(m.Error.Message)
		if m.Error.Data != nil {
			out = out.Text(`,"data":`).Value(m.Error.Data)
		}
		out = out.Text("}")
	case len(m.Result) == 0:
		out = out.Text(`,"result":{}`)
	default:
		out = out.Text(`,"result":`).Value(m.Result)
	}
	return out.Text("}")
}
