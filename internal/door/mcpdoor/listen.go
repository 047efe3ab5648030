package mcpdoor

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
)

// Listen tells a session when the tools are no longer those that it last heard of.
func (s *service) Listen(ctx context.Context, client server.Client) {
	computer, _ := s.settings()
	for digest := range s.router.Watch(ctx, s.caller, computer) {
		if ctx.Err() != nil {
			return // The change is left for the session's next stream to announce.
		}
		s.mu.Lock()
		stale := s.listed != nil && *s.listed != digest
		s.listed = &digest
		s.mu.Unlock()
		if stale {
			client.Notify(mcp.MethodNotificationToolsListChanged, nil)
		}
	}
}

// subscribe is Listen for a stateless client.
func (s *service) subscribe(ctx context.Context, r *server.Request) json.RawMessage {
	tag := rawjson.Object{{Key: "_meta", Value: rawjson.Object{{Key: mcp.MetaKeySubscriptionID, Value: r.ID}}.JSON()}}
	acknowledge := func(filter string) {
		r.Client.Notify(mcp.MethodNotificationSubscriptionsAcknowledged, tag.With("notifications", json.RawMessage(filter)).JSON())
	}
	if !rawjson.View(r.Params.Get("notifications")).Get("toolsListChanged").Bool() {
		acknowledge("{}")
		<-ctx.Done()
		return tag.With("resultType", complete).JSON()
	}

	var last *router.Digest
	computer, _ := s.settings()
	for digest := range s.router.Watch(ctx, callerOf(r.Carrier, nil), computer) {
		if last == nil {
			acknowledge(`{"toolsListChanged":true}`)
		} else if *last != digest {
			r.Client.Notify(mcp.MethodNotificationToolsListChanged, tag.JSON())
		}
		last = &digest
	}
	return tag.With("resultType", complete).JSON()
}
