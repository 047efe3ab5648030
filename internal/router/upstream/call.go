package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

const (
	// MaxReplyBytes bounds one message from a server.
	MaxReplyBytes = client.MaxMessageBytes
	// maxWaiting bounds the calls that wait for one server to come up or to have room.
	maxWaiting = 1024
	// maxRepeats is how often a harmless call is sent again after its reply was lost.
	maxRepeats = 2
)

// Call is one request to a server.
type Call struct {
	Method mcp.MCPMethod
	// Tool is set for tools/call.
	Tool *Tool
	// Arguments is a JSON object: the tool's arguments, or else the request's params.
	Arguments json.RawMessage
	// Timeout bounds the whole call, and ConnectTimeout its wait for a server that is down.
	Timeout, ConnectTimeout time.Duration
	// MaxConcurrency is zero for a request of the router's own, which counts against no limit.
	MaxConcurrency int
	// Harmless allows sending the call again when its outcome is unknown.
	Harmless bool
	// OnlyLooks is for a listing. It leaves no state, and the news of lost state is left for a command to get.
	OnlyLooks bool
	// Once is set for an action of a keyed batch.
	Once   *client.Once
	Client Client
	// Transfer, if set, goes to the server in place of the request.
	Transfer *client.Transfer
	// Cleared, if set, is asked after every wait, just before the call leaves. Its error ends the call unsent.
	Cleared func() error
	// Outline, if set, receives that of the reply.
	Outline *rawjson.Outline

	// run, if set, is the only one of the server's that may serve the call.
	run string
	// patience, if set, is the milliseconds for which it may wait for a person.
	patience string
}

type timeoutError time.Duration

func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

func (e timeoutError) Error() string { return e.Unwrap().Error() }

func (e timeoutError) Unwrap() error {
	return advice.Errorf("the call reached %s, and timed out after %s", advice.Timeout, time.Duration(e))
}

// round gets one reply to a call.
func (s *Server) round(ctx context.Context, call Call) (json.RawMessage, error) {
	began, patience := time.Now(), &grace{length: call.ConnectTimeout}
	for repeats := 0; ; {
		conn, result, sent, err := s.try(ctx, call, began, patience)
		_, answered := errors.AsType[*jsonrpc.Error](err)
		switch {
		case conn == nil, err == nil, answered:
			return result, err
		case errors.Is(err, client.ErrDropped):
			return nil, client.ErrDropped
		case sent && (ctx.Err() != nil || errors.Is(err, client.ErrTooLarge)):
			return nil, &unknownOutcomeError{err}
		case ctx.Err() != nil:
			return nil, notSent(ctx)
		case sent && call.Harmless && repeats < maxRepeats:
			repeats++
			s.suspect(conn, err)
		case sent:
			idle.Wake(s.stale)
			return nil, &unknownOutcomeError{err}
		case isRefusal(err):
			idle.Wake(s.stale)
			return nil, err
		case patience.left() <= 0:
			idle.Wake(s.stale)
			return nil, &downError{waited: patience.length, cause: err}
		case client.KindOf(err) != client.Throttled:
			s.suspect(conn, err)
		}
	}
}

// try sends a call once. Without a connection, its error is final and the call has not left.
func (s *Server) try(ctx context.Context, call Call, began time.Time, patience *grace) (
	conn *client.Conn, result json.RawMessage, sent bool, err error,
) {
	// Whoever has room for a reply must not wait for a server, whose calls may be waiting for that room.
	budget.From(ctx).Settle()
	slot := slotRequest{limit: call.MaxConcurrency, reads: !call.mayWait()}
	conn, err = s.admit(ctx, patience, slot, func(why string) { call.tellWaiting(why, began) })
	if err != nil {
		return nil, nil, false, err
	}
	defer s.slots.giveBack(call.MaxConcurrency)
	if call.Cleared != nil {
		if err := call.Cleared(); err != nil {
			return nil, nil, false, err
		}
	}
	if s.opts.Own && conn.Hello().StateScope() == "server" {
		return nil, nil, false, errCannotReset
	}
	stateful := (s.opts.Own || s.opts.Leased) && !call.OnlyLooks
	if stateful {
		if call.run, err = s.continuity.check(conn, began); err != nil {
			return nil, nil, false, err
		}
	}

	if call.mayWait() && s.State().Identity.Watch.Pointer != "" {
		var done func()
		call, done = s.expectPerson(ctx, call, began)
		defer done()
	}
	ex, result, err := call.send(ctx, conn)
	if stateful && ex.Sent() && (call.Once == nil || !call.Once.Repeated) {
		s.continuity.note(conn, call.run)
	}
	s.holdOff(err)
	return conn, result, ex.Sent(), err
}

func (call Call) send(ctx context.Context, conn *client.Conn) (*client.Exchange, json.RawMessage, error) {
	if call.Transfer != nil {
		ex := conn.NewExchange(call.Method)
		ex.Header = call.header()
		result, err := conn.Transfer(ctx, ex, call.Transfer)
		return ex, result, err
	}
	ex := call.exchange(conn)
	ex.Claim = budget.From(ctx)
	result, err := conn.Do(ctx, ex)
	if err == nil {
		call.noteOutline(ex.Outline)
	}
	return ex, result, err
}

// noteOutline is also called with nil before a wait, since an outline keeps its reply in memory.
func (call Call) noteOutline(outline rawjson.Outline) {
	if call.Outline != nil {
		*call.Outline = outline
	}
}

// header is nil for a call that adds nothing to its request's.
func (call Call) header() http.Header {
	header := call.Client.Trace.header()
	add := func(name, value string) {
		if header == nil {
			header = http.Header{}
		}
		header.Set(name, value)
	}
	if call.run != "" {
		add(frame.RunHeader, call.run)
	}
	if call.patience != "" && call.Transfer != nil {
		add(watch.PatienceHeader, call.patience)
	}
	return header
}

func (call Call) params() rawjson.Object {
	if call.Tool == nil {
		// Not nil, so that a request without members still has its params.
		return append(rawjson.Object{}, rawjson.ParseObject(call.Arguments).Except("_meta")...)
	}
	return rawjson.Object{{Key: "name", Value: rawjson.String(call.Tool.Name)}, {Key: "arguments", Value: call.Arguments}}
}

func (call Call) exchange(conn *client.Conn) *client.Exchange {
	ex := conn.NewExchange(call.Method)
	ex.Handler, ex.Owner = handler{&call.Client}, call.Client.Session
	ex.Patience, ex.Once = call.ConnectTimeout, call.Once
	params := call.params()
	if meta := call.Client.meta(ex.ID(), conn.Stateless()); meta != nil {
		params = append(params, rawjson.Member{Key: "_meta", Value: meta.JSON()})
	}
	ex.Header = call.header()
	if !conn.Stateless() {
		ex.Fields = call.askForTask(params, conn.Hello().Capabilities)
		return ex
	}

	// The stateless revision repeats the name, and the arguments that the schema marks, for proxies.
	params = append(params, call.Client.Answers...)
	ex.Fields = params
	if ex.Header == nil {
		ex.Header = http.Header{}
	}
	if name := cmp.Or(params.Text("name"), params.Text("uri"), params.Text(tasks.ID)); name != "" {
		encoded, _ := mcp.EncodeHeaderValue(name)
		ex.Header[mcp.HeaderName] = []string{encoded}
	}
	if call.Tool != nil && call.Tool.MirrorsArguments {
		tool := &mcp.Tool{RawInputSchema: call.Tool.InputSchema}
		for key, value := range mcp.GenerateParamHeaders(tool, ex.Fields.JSON()) {
			ex.Header.Set(key, value)
		}
	}
	return ex
}

// admit waits for a working connection and a free slot, which the caller gives back.
func (s *Server) admit(
	ctx context.Context, patience *grace, slot slotRequest, tell func(string),
) (*client.Conn, error) {
	if ctx.Err() != nil {
		return nil, notSent(ctx)
	}
	if !s.enqueue() {
		return nil, errQueueFull
	}
	defer s.waiting.Add(-1)
	for {
		if err := s.awaitWelcome(ctx, patience); err != nil {
			return nil, err
		}
		conn, err := s.awaitConn(ctx, patience)
		if err != nil {
			return nil, err
		}
		if err := s.slots.take(ctx, slot, tell); err != nil {
			return nil, err
		}
		if state := s.State(); state.Phase == Ready && state.conn == conn && s.unwelcome() <= 0 {
			return conn, nil
		}
		s.slots.giveBack(slot.limit)
	}
}

func (s *Server) enqueue() bool {
	if s.waiting.Add(1) > maxWaiting {
		s.waiting.Add(-1)
		return false
	}
	return true
}
