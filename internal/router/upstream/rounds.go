package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// A stateless server may end a call with a requestState and no question, to be called again with it.

// longestPause is the most that lies between two rounds. The first follow one another at once.
const longestPause = time.Second

// Postponed returns the state of a reply that asks only to be called again, or else nil.
func Postponed(reply json.RawMessage) rawjson.Object { return postponed(reply, nil) }

// membersIfAny may return nil for a reply that does not have a text. Both are quicker than to walk through it.
func membersIfAny(reply json.RawMessage, outline rawjson.Outline, text string) rawjson.Object {
	if !outline.Has(reply) && !rawjson.Mentions(reply, text) {
		return nil
	}
	return outline.ParseObject(reply)
}

// outline is that of the call's latest reply, or nil.
func (call Call) outline() rawjson.Outline {
	if call.Outline == nil {
		return nil
	}
	return *call.Outline
}

func postponed(reply json.RawMessage, outline rawjson.Outline) rawjson.Object {
	const inputRequired = "input_required"
	members := membersIfAny(reply, outline, `"`+inputRequired)
	asks := len(rawjson.ParseObject(members.Get("inputRequests"))) > 0
	if asks || members.Text("resultType") != inputRequired || !rawjson.IsString(members.Get("requestState")) {
		return nil
	}
	return members.Only("requestState")
}

// Call makes a request and returns the server's result as it arrived. It sends the call again
// only where the server provably has not acted on it, where it is harmless, or where the server asks for that.
func (s *Server) Call(ctx context.Context, call Call) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, call.Timeout, timeoutError(call.Timeout))
	defer cancel()
	if call.Tool == nil || call.Transfer != nil {
		return s.rounds(ctx, &call)
	}
	reply, err := s.callTool(ctx, call)
	if err == nil {
		budget.From(ctx).Answered(call.outline().Document())
	} else {
		budget.From(ctx).Pin() // For good, since a transport that was given up on may yet read the arguments.
	}
	return reply, err
}

// rounds gets the reply that asks for no further round. It leaves call as the last round had it.
func (s *Server) rounds(ctx context.Context, call *Call) (json.RawMessage, error) {
	reply, err := s.round(ctx, *call)
	for pause := time.Millisecond; err == nil; pause = min(2*pause, longestPause) {
		state := postponed(reply, call.outline())
		if state == nil || !s.State().Identity.Stateless() {
			break
		}
		// The journal keeps the first round, so that a later router knows that the action has begun.
		call.Client.Answers, call.Once = state, nil
		call.noteOutline(nil)
		budget.From(ctx).Settle()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, &unknownOutcomeError{context.Cause(ctx)}
		}
		reply, err = s.round(ctx, *call)
		if _, answered := errors.AsType[*jsonrpc.Error](err); err != nil && !answered && !Left(err) {
			// Not wrapped: whatever kept this round from leaving, the first one has.
			return nil, &unknownOutcomeError{fmt.Errorf("it asked to be called again, which failed (%s)", CauseOf(err).Error())}
		}
	}
	return reply, err
}
