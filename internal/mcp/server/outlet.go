package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// outlet is a stream of messages to a client.
type outlet interface {
	// post does not wait for the client.
	post(m jsonrpc.Message) error
	// Context ends when nothing more can be sent.
	Context() context.Context
}

// sharedOutlet also carries responses.
type sharedOutlet interface {
	outlet
	// send waits for the client.
	send(message io.WriterTo) error
}

// messageEvent names the server-sent events that carry MCP.
const messageEvent = "message"

type events struct{ *frame.Stream }

func (e events) post(m jsonrpc.Message) error   { return e.Post(messageEvent, m.Pieces()...) }
func (e events) send(message io.WriterTo) error { return e.Send(messageEvent, message) }

type lines struct{ *frame.Outbox }

func (l lines) post(m jsonrpc.Message) error   { return l.Post(append(m.Pieces(), []byte("\n"))...) }
func (l lines) send(message io.WriterTo) error { return l.Send(message, strings.NewReader("\n")) }

// park moves a response to a spool, which the caller closes, and gives back the memory of its request.
// The client may then take as long as it likes.
func park(response jsonrpc.Message, claim *budget.Claim) *budget.Spool {
	defer claim.Release()
	defer claim.Recycle()
	spool := claim.Spool()
	if err := spool.Append(response.Pieces()...); err != nil {
		spool.Force(lostResponse(response.ID, err).JSON())
	}
	return spool
}

func lostResponse(id json.RawMessage, cause error) jsonrpc.Message {
	return jsonrpc.Response(id, nil, fmt.Errorf("the request ran, but its response is lost: %w", cause))
}
