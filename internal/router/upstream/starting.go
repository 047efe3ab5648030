package upstream

import (
	"context"
	"net/http"
	"regexp"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Many clients list the tools once. So a listing gives a server that is starting several times its
// connect_timeout, but less than the half minute after which clients start to give up.
const (
	startFactor  = 5
	longestStart = 25 * time.Second
)

// saysStarting matches the reason of a 503 from a gate, or from a server that opens its port early.
var saysStarting = regexp.MustCompile(`(?i)\b(starting|initiali[sz]ing|warming up)\b`)

// AwaitStarted waits while a server whose tools are unknown gives proof that it is starting. The time counts
// from Open, so one that never finishes holds up only the first listings. Its error is ErrRetired, or
// that of ctx.
func (s *Server) AwaitStarted(ctx context.Context) error {
	end := s.opened.Add(min(startFactor*s.def.ConnectTimeout, longestStart))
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

func (s *Server) isStarting(state *State, end time.Time) bool {
	switch left := time.Until(end); {
	case state.Tools != nil, left <= 0:
		return false
	case state.Phase == Connecting:
		// A process that ended would have ended the attempt. A silent socket proves nothing.
		return s.def.Type == mcpfile.Stdio || s.def.Type == mcpfile.Local
	case client.StatusOf(state.Err) != http.StatusServiceUnavailable:
		return false
	case client.RetryAfter(state.Err) > 0:
		return client.RetryAfter(state.Err) < left
	}
	return saysStarting.MatchString(state.Err.Error())
}
