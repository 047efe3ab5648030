package router

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/saucer-mcp/saucer/internal/router/leases"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// look makes a request that changes nothing, on the connection that serves a computer. At a pool, that is the
// pod which its holder has. For a computer without one, the broker answers as a pod that nobody has used.
func (r *Router) look(ctx context.Context, id Computer, a attached, call upstream.Call) (json.RawMessage, error) {
	send := func(ctx context.Context, conn *upstream.Server) (json.RawMessage, error) { return conn.Call(ctx, call) }
	if a.pool == nil {
		return send(ctx, a.conn)
	}
	command := r.commandFor(id, a)
	if !a.keepsSessionState() {
		// A computer's own session is opened only by a command, which can be told that it replaces a lost one.
		command.Open = r.opener(command, a.podOptions())
	}
	reply, err := r.leases.Look(ctx, command, send)
	if errors.Is(err, leases.ErrNoPod) {
		return send(ctx, a.conn)
	}
	return reply, err
}
