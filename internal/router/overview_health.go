package router

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

const (
	// healthEvery is the least time between two questions to a server, however many overviews are made.
	healthEvery = 1500 * time.Millisecond
	// healthTimeout leaves a server the time to give up on its device.
	healthTimeout = 4 * time.Second
	// healthLifetime keeps what an earlier viewer was told from the next.
	healthLifetime = 10 * time.Second
)

var errHealthTimeout = fmt.Errorf("it has not answered within %s: check that it runs", healthTimeout)

// health is what one of Saucer's servers has last said of itself and its device. It holds up no command.
type health struct {
	mu     sync.Mutex
	asking bool
	heard  time.Time
	fault  error
}

// faultOf returns what is known to be wrong with a server that counts as ready, and has it asked again if that
// is due. Only an overview calls it, so nothing is asked while nobody looks.
func (r *Router) faultOf(m *mount) error {
	conn := m.shared.conn.Load()
	if conn == nil || !m.tellsHealth(conn.State()) {
		return nil
	}
	h := &m.shared.health
	h.mu.Lock()
	age, fault := time.Since(h.heard), h.fault
	due := !h.asking && age >= healthEvery
	h.asking = h.asking || due
	h.mu.Unlock()
	if due {
		r.work(func() {
			if h.note(askHealth(r.life, m, conn)) {
				r.announce()
			}
		})
	}
	if age > healthLifetime {
		return nil
	}
	return fault
}

// tellsHealth is false for a pool, whose broker knows its pods, and for servers that may count or charge requests.
func (m *mount) tellsHealth(state *upstream.State) bool {
	ours := state.Identity.Watch.Device != "" || strings.HasPrefix(state.Identity.Name, "saucer-")
	reachable := m.Type == mcpfile.HTTP || m.Type == mcpfile.Local && !m.hasInstances()
	return ours && reachable && m.pool == nil && state.Phase == upstream.Ready
}

// note reports whether an overview has news.
func (h *health) note(fault error) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.heard) > healthLifetime {
		h.fault = nil
	}
	changed := (fault == nil) != (h.fault == nil)
	h.asking, h.heard, h.fault = false, time.Now(), fault
	return changed
}

func askHealth(ctx context.Context, m *mount, server *upstream.Server) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if m.Type == mcpfile.Local {
		conn, err := server.LocalForWatching()
		if err != nil {
			return err
		}
		return readHealth(ctx, conn)
	}
	conn, err := server.DialForWatching(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return readHealth(ctx, conn)
}

func readHealth(ctx context.Context, conn *client.Conn) error {
	condition, err := client.ReadWatch[watch.Condition](ctx, conn, client.WatchRequest{What: watch.Health})
	refusal, refused := errors.AsType[*problem.Document](err)
	switch {
	case condition.Fault != "":
		return errors.New(condition.Fault)
	case err != nil && ctx.Err() != nil:
		return errHealthTimeout
	case refused && refusal.Status <= http.StatusNotImplemented:
		return nil // It answers, and has no device or is too old to tell.
	}
	return err
}
