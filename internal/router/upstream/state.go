package upstream

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// Phase sums up a server's State.
type Phase string

// The phases of a server.
const (
	// Connecting: the first attempt is under way.
	Connecting Phase = "connecting"
	// Ready: it answers.
	Ready Phase = "ready"
	// Busy: it answers nothing while a call is under way, as a server with one thread does. Commands wait for it.
	Busy Phase = "busy"
	// Down: it does not answer, and is tried again.
	Down Phase = "down"
	// Unavailable: it is not tried, until its entry in the file changes.
	Unavailable Phase = "unavailable"
)

// State is a server at one moment. It never changes; a new one replaces it.
type State struct {
	Phase Phase
	// Err is the last fault, and stays after the server has recovered.
	Err error
	// Tried is true once the first attempt has ended or has used up connect_timeout.
	Tried bool
	// Listed is true once this connection has listed the tools.
	Listed bool
	// Tools outlive an outage. They are nil while nothing is known.
	Tools    *Catalog
	Identity Identity

	conn *client.Conn
	next chan struct{}
}

// Identity is what a server said of itself.
type Identity struct {
	Name, Version string
	// Protocol is the MCP revision in use.
	Protocol string
	// Resettable is true where each connection has a state of its own on the server.
	Resettable bool
	// StateScope and TakesTransfers are those of client.Hello.
	StateScope     string
	TakesTransfers bool
	// Watch is what it has for a person.
	Watch watch.Offer
	// Capabilities are JSON, and Instructions are for a model.
	Capabilities, Instructions string
}

func identityOf(conn *client.Conn) Identity {
	hello := conn.Hello()
	return Identity{
		Name:           hello.Name,
		Version:        hello.Version,
		Protocol:       hello.Protocol,
		Resettable:     conn.Isolated(),
		StateScope:     hello.StateScope(),
		TakesTransfers: hello.TakesTransfers(),
		Watch:          hello.Watch(),
		Capabilities:   string(hello.Capabilities),
		Instructions:   rawjson.ParseObject(hello.Result).Text("instructions"),
	}
}

// Declares reports whether the server has a capability, such as "prompts" or "resources.subscribe".
func (id Identity) Declares(capability string) bool {
	declared := gjson.Get(id.Capabilities, capability)
	return declared.IsObject() || declared.Type == gjson.True
}

// Stateless reports whether the revision in use has no initialize.
func (id Identity) Stateless() bool { return mcp.IsModernProtocol(id.Protocol) }

// State returns the server's present state.
func (s *Server) State() *State { return s.state.Load() }

func (s *Server) publish(change func(next *State)) {
	s.publishing.Lock()
	old := s.State()
	next := *old
	next.next = make(chan struct{})
	change(&next)
	s.state.Store(&next)
	close(old.next)
	s.publishing.Unlock()

	switch {
	case next.Phase == Ready && old.Phase != Ready:
		s.opts.Log.Info("server is ready", "tools", len(next.Tools.List()), "protocol", next.Identity.Protocol)
	case next.Phase == Busy && old.Phase != Busy:
		s.opts.Log.Warn("server is silent during a call, so later commands wait", "cause", next.Err)
	case next.Phase == Down && old.Phase != Down:
		s.opts.Log.Warn("server is down", "cause", next.Err)
	}
	if next.Tools != old.Tools && next.Tools.Faults() != "" {
		s.opts.Log.Warn("server lists malformed tools", "cause", next.Tools.Faults())
	}
	if next.Phase != old.Phase || next.Tried != old.Tried || next.Tools != old.Tools {
		s.opts.Changed()
	}
}

// AwaitTried returns once the first attempt to connect is over, or ctx is.
func (s *Server) AwaitTried(ctx context.Context) {
	for state := s.State(); !state.Tried; state = s.State() {
		select {
		case <-state.next:
		case <-s.retired:
			return
		case <-ctx.Done():
			return
		}
	}
}

// AwaitReady waits up to patience for the server to answer, and otherwise says why it does not.
func (s *Server) AwaitReady(ctx context.Context, patience time.Duration) error {
	if !s.enqueue() {
		return errQueueFull
	}
	defer s.waiting.Add(-1)
	_, err := s.awaitConn(ctx, &grace{length: patience})
	return err
}

// grace is a command's connect_timeout. It starts when the command first finds its server down.
type grace struct {
	length time.Duration
	end    time.Time
}

func (g *grace) left() time.Duration {
	if g.end.IsZero() {
		g.end = time.Now().Add(g.length)
	}
	return time.Until(g.end)
}

func (s *Server) awaitConn(ctx context.Context, g *grace) (*client.Conn, error) {
	var expired <-chan time.Time
	for first := s.State(); ; {
		state := s.State()
		switch {
		case closed(s.retired):
			return nil, ErrRetired
		case state.Phase == Ready:
			return state.conn, nil
		case state.Phase == Unavailable:
			return nil, state.Err
		case state.Phase == Busy:
			if err := s.awaitChange(ctx, state, max(g.length, 2*s.opts.CheckEvery)); err != nil {
				return nil, err
			}
			continue
		case state != first && isRefusal(state.Err):
			// A fresh attempt was turned away, which more waiting will not change.
			return nil, state.Err
		}
		if expired == nil {
			expired = time.After(g.left())
			idle.Wake(s.wake)
		}
		select {
		case <-state.next:
		case <-s.retired:
		case <-expired:
			return nil, &downError{waited: g.length, cause: s.State().Err}
		case <-ctx.Done():
			return nil, notSent(ctx)
		}
	}
}

// awaitChange waits for a busy server, for longer than for one that is down.
func (s *Server) awaitChange(ctx context.Context, busy *State, patience time.Duration) error {
	for expired := time.After(patience); busy.Phase == Busy; busy = s.State() {
		select {
		case <-busy.next:
		case <-s.retired:
			return ErrRetired
		case <-expired:
			return &downError{waited: patience, cause: errBusy}
		case <-ctx.Done():
			return notSent(ctx)
		}
	}
	return nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
