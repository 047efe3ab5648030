package router

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/leases"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// complete is the type of a reply that ends its request.
const complete = "complete"

var (
	errNoResult       = errors.New("its reply is not a tool's result; the command may have run")
	errUnfinished     = errors.New("it had begun, and was not called again to finish; the command may have run")
	errNobodyToAnswer = fmt.Errorf("the tool stopped with %q, and a batch has nobody to answer it", InputRequired)
)

// invalidError is a command that no server is asked about, for a fault of its own.
type invalidError struct{ error }

func (e *invalidError) Unwrap() error { return e.error }

func invalidf(format string, args ...any) error { return &invalidError{fmt.Errorf(format, args...)} }

func (o Outcome) failed(reason Reason, text string) Outcome {
	o.Status, o.Reason, o.Error = Failure, reason, text
	o.prefix, o.Value = nil, nil
	return o
}

// resultType tells the replies of both eras apart. The earlier one has no such member, and knows only tasks.
func resultType(reply rawjson.Object) string {
	if kind := reply.Text("resultType"); kind != "" {
		return kind
	}
	if rawjson.IsObject(reply.Get("task")) && reply.Get("content") == nil && reply.Get("structuredContent") == nil {
		return "task"
	}
	return complete
}

// ErrorReply is the CallToolResult of a tool that failed with a text.
func ErrorReply(text string) json.RawMessage {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":true}`, rawjson.String(text))
}

func errorText(content json.RawMessage) string {
	var texts []string
	for _, block := range rawjson.View(content).Array() {
		if text := block.Get("text").Str; text != "" {
			texts = append(texts, text)
		}
	}
	if texts == nil {
		return "the tool failed and gave no reason"
	}
	return strings.Join(texts, "\n")
}

func (t target) namespace() string {
	if t.mount == nil {
		return t.listedUnder
	}
	return t.Namespace
}

// describe words an error for the caller, with the name of the server if the command got as far as one.
func (t target) describe(err error) string {
	if _, ruled := errors.AsType[*ruledError](err); ruled || t.mount == nil {
		return err.Error()
	}
	return t.blame(err)
}

// refusalIn returns the JSON-RPC error in err's chain without credentials, or nil.
func (t target) refusalIn(err error) *jsonrpc.Error {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || t.mount == nil {
		return refusal
	}
	return &jsonrpc.Error{
		Code:    refusal.Code,
		Message: t.secrets.InFailure().Text(refusal.Message),
		Data:    t.secrets.InFailure().JSON(refusal.Data),
	}
}

// ReasonOf sums up an error of the router, or of a call to a server.
func ReasonOf(err error) Reason {
	_, invalid := errors.AsType[*invalidError](err)
	_, answered := errors.AsType[*jsonrpc.Error](err)
	ruling, ruled := errors.AsType[*ruledError](err)
	switch {
	case ruled:
		return ruling.reason
	case invalid:
		return Invalid
	case upstream.MayHaveRun(err):
		return UnknownOutcome
	case answered && !upstream.StayedDown(err):
		return ToolError
	case errors.Is(err, client.ErrDropped):
		return ResultTooLarge
	case errors.Is(err, upstream.ErrStateLost):
		return StateLost
	case errors.Is(err, ErrUnknownTool), errors.Is(err, client.ErrNoTransfers):
		return UnknownTool
	case errors.Is(err, ErrNoComputer):
		return NoComputer
	case errors.Is(err, ErrBusy), errors.Is(err, leases.ErrFull), errors.Is(err, budget.ErrQuota), upstream.Overloaded(err):
		return Overloaded
	case errors.Is(err, ErrClosed):
		return Ended
	}
	return NotSent
}
