package router

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// inputTimeout leaves a phone the time to type a pasted text.
const inputTimeout = time.Minute

// Input sends a person's events to the screen that the caller has taken over. Nothing of them is kept.
func (s *Screens) Input(ctx context.Context, caller Caller, id string, events []watch.Event) error {
	s.mu.Lock()
	t := s.takeovers[id]
	s.mu.Unlock()
	if t == nil || t.caller.Owner() != caller.Owner() {
		return problemf(http.StatusGone, "this caller has no such takeover at this router, or it has ended: take over again")
	}
	if err := t.allowed(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, inputTimeout)
	defer cancel()
	body, _ := json.Marshal(watch.Burst{ID: t.claim.ID, Events: events}) // Strings and numbers always encode.
	_, err := client.ReadWatch[struct{}](ctx, t.way.conn, client.WatchRequest{What: watch.Input, Body: body})
	return t.at.explain(s.router.diagnose(ctx, t.at, t.way, err))
}
