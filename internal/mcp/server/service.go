// Package server is the server's side of MCP's transports: streamable HTTP in both eras, SSE and
// stdio. It keeps sessions, checks envelopes and cancels requests. What a request means is up to a Service.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// MaxMessageBytes bounds one message from a client.
const MaxMessageBytes = 32 << 20

// Service answers one client. Its methods are called concurrently.
type Service interface {
	// Serve returns a request's result. An error that is a *jsonrpc.Error keeps its code. When a
	// shutdown begins, the ctx of subscriptions/listen ends.
	Serve(ctx context.Context, request *Request) (json.RawMessage, error)
	// Notified takes the client's notifications, but for cancellations.
	Notified(ctx context.Context, method mcp.MCPMethod, params json.RawMessage)
	// Listen may speak unasked to a client with a session. It returns when ctx ends.
	Listen(ctx context.Context, client Client)
	// Close follows the last of the other calls.
	Close()
}

// Client is the way back to a client.
type Client interface {
	Notify(method mcp.MCPMethod, params json.RawMessage)
	Ask(ctx context.Context, method mcp.MCPMethod, params json.RawMessage) (json.RawMessage, error)
}

// Request is a client's request, with an envelope that is in order.
type Request struct {
	ID     json.RawMessage
	Method mcp.MCPMethod
	// Params has the members of RawParams, and Meta those of its _meta. A Service that tells the request's claim
	// of a tool's answer reads neither RawParams nor the arguments once Serve has returned.
	RawParams    json.RawMessage
	Params, Meta rawjson.Object
	// Outline is that of the message.
	Outline rawjson.Outline
	// Stateless is true for a request of the revision without initialize.
	Stateless bool
	// Carrier is the HTTP request that brought this message, and nil on stdio.
	Carrier *http.Request
	// Header is nil unless the transport is streamable HTTP.
	Header http.Header
	// Client reaches the client about this request, until Serve returns.
	Client Client
	// Connected is set where a lost connection does not cancel. It reports whether the request has one now.
	Connected func() bool

	claim *budget.Claim
}

// UndeliveredError is a Service's word that a request did not run, and may be sent again.
type UndeliveredError struct {
	Cause string
	// Status, if set, takes the place of 503.
	Status int
}

func (e *UndeliveredError) Error() string { return "the request did not run: " + e.Cause }

// ErrStateLost is a Service's word that the state of its client is gone, and that the request did not
// run. Over streamable HTTP it ends the session or the instance.
var ErrStateLost = errors.New("the request did not run, because the process that had this client's state has ended")
