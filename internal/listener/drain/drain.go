// Package drain shuts down in two steps: first no new work is taken, and later the work under way
// is cut off.
package drain

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/short"
)

// Farewell is how long work that was cut off gets to tell its callers so.
const Farewell = 3 * time.Second

// ErrCutOff is the cause with which Plan.Working ends.
var ErrCutOff = errors.New("cut off by a shutdown")

// Plan is the two steps.
type Plan struct {
	// Accepting ends first, and Working when the time for draining is up.
	Accepting, Working context.Context
	// IdleTimeout, if set, is how long Serve keeps a connection that carries no request.
	IdleTimeout time.Duration
}

// After returns a plan that starts when ctx ends, and a function that takes both steps at once.
func After(ctx context.Context, patience time.Duration) (Plan, func()) {
	accepting, stopAccepting := context.WithCancel(ctx)
	working, cutOff := context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(accepting, func() {
		select {
		case <-time.After(patience):
			cutOff(ErrCutOff)
		case <-working.Done():
		}
	})
	return Plan{Accepting: accepting, Working: working}, func() {
		stopAccepting()
		cutOff(ErrCutOff)
	}
}

// Serve answers requests by the plan, and returns when the last has ended.
func (p Plan) Serve(listener net.Listener, handler http.Handler) error {
	server := short.Before(&http.Server{
		Handler:           resetUnlessWhole(Linger(handler)),
		ConnContext:       withSocket,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       p.IdleTimeout,
		BaseContext:       func(net.Listener) context.Context { return p.Working },
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}, listener)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve() }()
	select {
	case err := <-failed:
		return err
	case <-p.Accepting.Done():
		// The listener is closed only once its goroutine has returned.
		defer func() { <-failed }()
	}

	last, stop := After(p.Working, Farewell)
	defer stop()
	if server.Shutdown(last.Working) != nil {
		return server.Close()
	}
	return nil
}

// IsStream recognises the MCP requests that listen for as long as they may, so that no drain should wait
// for them: a GET in the revisions with sessions, and a subscription in the stateless one, where the
// header is mandatory.
func IsStream(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Header.Get("Mcp-Method") == "subscriptions/listen"
}
