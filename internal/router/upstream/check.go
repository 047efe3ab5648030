package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// A session may hold state, so a failed check does not end it. It ends only when its server has
// forgotten it, when a new session works where it does not, or when its process or stream is dead.

var (
	errSilent  = errors.New("it has stopped answering")
	errBusy    = errors.New("it answers nothing during an earlier call, and is either busy with that or frozen")
	errStopped = errors.New("its process was stopped by a signal, so the router killed it")
)

// silence is how long a check waits at each of its two steps: with the default, a dead server is noticed within 54 s.
func (s *Server) silence() time.Duration { return s.opts.CheckEvery * 2 / 5 }

// check lists the tools again. It returns why the server takes no calls, or retires a connection that is beyond help.
func (s *Server) check(ctx context.Context, conn *client.Conn) error {
	definitions, err := s.listPatiently(ctx, conn)
	s.silent = errors.Is(err, errSilent) && conn.Err() == nil
	switch {
	case err == nil && s.greetsOtherwise(ctx, conn):
		conn.Retire()
		return nil
	case err == nil:
		s.listed(conn, definitions)
		return nil
	case errors.Is(err, errSilent), conn.Err() != nil, ctx.Err() != nil, client.KindOf(err) == client.Unreachable:
		return err
	}
	s.holdOff(err)
	if !errors.Is(err, errListTimeout) && client.KindOf(err) != client.Throttled {
		if refusal := s.diagnose(ctx, conn); refusal != nil {
			return refusal
		}
	}
	// Only the listing failed. Calls go on with the tools that are known.
	s.publish(func(next *State) { next.Phase, next.Err = Ready, err })
	return nil
}

// diagnose finds out whether a connection whose listing has failed still takes other requests.
func (s *Server) diagnose(ctx context.Context, conn *client.Conn) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.silence(), errSilent)
	defer cancel()
	err := conn.Ping(ctx)
	_, answered := errors.AsType[*jsonrpc.Error](err)
	overHTTP := conn.Streamable()
	// Some servers fail on a session that they have forgotten.
	failed := overHTTP && client.StatusOf(err) >= http.StatusInternalServerError && client.KindOf(err) == 0
	switch {
	case err == nil, errors.Is(err, errSilent), answered && !overHTTP:
		return nil // Some servers ignore a ping.
	case !answered && !failed && client.KindOf(err) != client.Refused, client.StatusOf(err) == http.StatusTooManyRequests:
	case overHTTP && s.freshWorks(ctx) && conn.Ping(ctx) != nil:
		conn.Retire() // The session is at fault, as one that is bound to an earlier token is.
	case !overHTTP && !errors.Is(err, client.ErrUnauthorized):
		conn.Retire()
	}
	return err
}

func (s *Server) freshWorks(ctx context.Context) bool {
	trial, err := s.connect(ctx)
	if err != nil {
		return false
	}
	defer trial.Close()
	_, err = trial.ListTools(ctx)
	return err == nil
}

// listing is a tools/list under way.
type listing struct {
	began time.Time
	// socket is the one that it went out on, over HTTP.
	socket atomic.Pointer[net.Conn]
	// definitions and err are set when done is closed.
	done        chan struct{}
	definitions []json.RawMessage
	err         error
}

func (s *Server) startListing(ctx context.Context, conn *client.Conn) *listing {
	l := &listing{began: time.Now(), done: make(chan struct{})}
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) { l.socket.Store(&got.Conn) },
	})
	s.workers.Go(func() {
		defer close(l.done)
		l.definitions, l.err = conn.ListTools(traced)
	})
	return l
}

func (l *listing) endsWithin(patience time.Duration) bool {
	select {
	case <-l.done:
		return true
	case <-time.After(patience):
		return false
	}
}

// listPatiently tells a server that is silent because it is busy from one that is dead, or whose socket is.
func (s *Server) listPatiently(ctx context.Context, conn *client.Conn) ([]json.RawMessage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	heard := conn.Heard()
	first := s.startListing(ctx, conn)
	if first.endsWithin(s.silence()) {
		return first.definitions, first.err
	}

	last := first
	renewed := conn.Heard() == heard && conn.RenewSockets()
	if renewed {
		last = s.startListing(ctx, conn)
	}
	for excused := true; !last.endsWithin(s.silence()); {
		switch {
		case conn.Heard() != heard:
			return nil, errListTimeout // It answers others.
		case conn.Stopped():
			conn.Kill(errStopped)
			return nil, errStopped
		case conn.BusySince(first.began) && !s.silent:
			// Later calls are no excuse, or steady load would keep a dead server in use.
			s.publish(func(next *State) { next.Phase, next.Err = Busy, errBusy })
		case s.State().Phase == Busy && excused:
			excused = false // Its call has just ended, and it gets the time to catch up.
		default:
			s.suspect(conn, errSilent)
			if !renewed {
				conn.Kill(errSilent)
			}
			return nil, errSilent
		}
	}
	if renewed && last.err == nil && !first.endsWithin(s.silence()/4) {
		// A new socket works and the old one does not. With HTTP/2, calls are waiting in it too.
		if socket := first.socket.Load(); socket != nil {
			_ = (*socket).Close()
		}
	}
	return last.definitions, last.err
}
