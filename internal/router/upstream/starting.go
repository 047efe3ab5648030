package upstream

import (
	"context"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Many clients list the tools once. So a listing gives a server that is starting several times its
// connect_timeout, but less than the half minute after which clients start to give up.
const (
	startFactor  = 5
	longestStart = 25 * time.Second
)

// saysStarting matches the reason of a 503 from a gate, or from a server that opens its port early.
var saysStarting = lazy.Regexp(`(?i)\b(starting|initiali[sz]ing|warming up)\b`)

// AwaitStarted waits while a server whose tools are unknown gives proof that it is starting. The time counts
// from Open, so one that never finishes holds up only the first listings. Its error is ErrRetired, or
// that of ctx. The listing began at asked.
func (s *Server) AwaitStarted(ctx context.Context, asked time.Time) error {
	patience := min(startFactor*s.def.ConnectTimeout, longestStart)
	if s.isPooled() {
		// A first pod may have an image to pull. Each listing waits for a part of the time that a command would.
		patience = max(patience, min(s.def.ConnectTimeout, asked.Sub(s.opened)+longestStart))
	}
	end := s.opened.Add(patience)
	if !s.isStarting(s.State(), end) || !s.enqueue() {
		return nil
	}
	defer s.waiting.Add(-1)
	idle.Wake(s.wake)
	expired := time.After(time.Until(end))
	for state := s.State(); s.isStarting(state, end); state = s.State() {
		select {
		case <-state.next:
		case <-expired:
			return nil
		case <-s.retired:
			return ErrRetired
		case <-ctx.Done():
			return notSent(ctx)
		}
	}
	return nil
}

func (s *Server) isPooled() bool {
	_, pooled := lease.AddressIn(s.def.URL)
	return pooled
}

func (s *Server) isStarting(state *State, end time.Time) bool {
	switch left := time.Until(end); {
	case state.Tools != nil, left <= 0:
		return false
	case state.Phase == Connecting:
		// A process that ended would have ended the attempt. A silent socket proves nothing.
		return s.def.Type == mcpfile.Stdio || s.def.Type == mcpfile.Local
	case client.StatusOf(state.Err) == 0:
		// A namespace's broker starts with its first pool.
		return s.isPooled() && client.KindOf(state.Err) == client.Unreachable
	case client.StatusOf(state.Err) != http.StatusServiceUnavailable:
		return false
	case client.RetryAfter(state.Err) > 0:
		return client.RetryAfter(state.Err) < left
	}
	return saysStarting.MatchString(state.Err.Error())
}
