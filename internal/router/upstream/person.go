package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// maxMargin is the time that a server's refusal gets to arrive before its call's timeout.
const maxMargin = 500 * time.Millisecond

// DialForWatching returns a connection to an http server that never greets it, and so opens no session there.
// The caller closes it.
func (s *Server) DialForWatching(ctx context.Context) (*client.Conn, error) {
	return client.Dial(ctx, s.def, client.Options{Credentials: s.credentials, Log: s.opts.Log, Direct: s.opts.Direct})
}

// LocalForWatching returns the connection to a local server that is running. It stays the Server's.
func (s *Server) LocalForWatching() (*client.Conn, error) {
	if conn := s.State().conn; conn != nil && conn.Err() == nil {
		return conn, nil
	}
	return nil, errors.New("it is not running")
}

// mayWait is false for a call that no takeover holds up.
func (call Call) mayWait() bool {
	return call.Tool != nil && (!call.Tool.ReadOnly || call.Tool.ShowsScreen)
}

// tellWaiting tells a call's client why it waits for a person, or with "" that it goes on.
func (call Call) tellWaiting(why string, began time.Time) {
	if call.Client.Waiting != nil {
		call.Client.Waiting(why)
	}
	if call.Client.Progress == nil {
		return
	}
	// Progress must grow: from above what a wait for a lease reports, to below what the tool will.
	report := Progress{Progress: 1e-3 + time.Since(began).Seconds()/1e6, Message: why}
	if why == "" {
		report.Message = watch.GoingOn
	}
	call.Client.Progress(report)
}

// personWait follows an action or a look at a server that a person can take over.
type personWait struct {
	slots *slots
	call  Call
	began time.Time

	mu           sync.Mutex
	parked, over bool
}

// expectPerson returns the call as it goes to such a server. The caller calls done before it gives the slot back.
func (s *Server) expectPerson(ctx context.Context, call Call, began time.Time) (asking Call, done func()) {
	wait := &personWait{slots: &s.slots, call: call, began: began}
	call.Client.Progress = wait.hear
	// Only the server can say truly that an action has not run, so it must know when to give up.
	if deadline, ok := ctx.Deadline(); ok {
		// The server's own margin is too small for a call that has spent most of its time waiting for a slot.
		patience := time.Until(deadline) - min(call.Timeout/10, maxMargin)
		left := strconv.FormatInt(max(patience.Milliseconds(), 1), 10)
		call.Client.Meta = call.Client.Meta.With(watch.PatienceMeta, json.RawMessage(left))
		call.patience = left
	}
	return call, wait.end
}

func (w *personWait) hear(report Progress) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.over:
	case strings.HasPrefix(report.Message, watch.WaitingFor):
		w.slots.park(w.call.MaxConcurrency, report.Message, !w.parked)
		w.parked = true
		w.call.tellWaiting(report.Message, w.began)
	case report.Message == watch.GoingOn:
		w.unpark()
		w.call.tellWaiting("", w.began)
	case w.call.Client.Progress != nil:
		w.call.Client.Progress(report)
	}
}

func (w *personWait) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.over = true
	w.unpark()
}

func (w *personWait) unpark() {
	if w.parked {
		w.slots.unpark(w.call.MaxConcurrency)
		w.parked = false
	}
}
