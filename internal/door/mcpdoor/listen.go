package mcpdoor

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
)

// Listen tells a session when a list is no longer the one that it last heard of, and of its subscriptions' updates.
func (s *service) Listen(ctx context.Context, client server.Client) {
	var others sync.WaitGroup
	defer others.Wait()
	computer, _ := s.settings()
	others.Go(func() { sendUpdates(ctx, s.subscriber, client, nil) })
	others.Go(func() {
		for version := range s.router.WatchContent(ctx, s.caller, computer) {
			last := s.content.Swap(&version)
			if last != nil {
				announceContent(client, nil, filter{Resources: true, Prompts: true}, *last, version)
			}
		}
	})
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

// noteContent comes before a session lists content, so that a stream which it opens later tells of changes since.
func (s *service) noteContent(r *server.Request, computer router.Computer) {
	if !r.Stateless && s.content.Load() == nil {
		s.content.CompareAndSwap(nil, new(s.router.ContentVersion(s.caller, computer)))
	}
}

func announceContent(client server.Client, params json.RawMessage, wanted filter, last, now router.ContentVersion) {
	if wanted.Resources && now.Resources != last.Resources {
		client.Notify(mcp.MethodNotificationResourcesListChanged, params)
	}
	if wanted.Prompts && now.Prompts != last.Prompts {
		client.Notify(mcp.MethodNotificationPromptsListChanged, params)
	}
}

func sendUpdates(ctx context.Context, subscriber *router.Subscriber, client server.Client, tag rawjson.Object) {
	subscriber.Follow(ctx, func(uri string) {
		client.Notify(mcp.MethodNotificationResourceUpdated, tag.With("uri", rawjson.String(uri)).JSON())
	})
}

// subscribe is Listen for a stateless client.
func (s *service) subscribe(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	wanted, err := filterIn(r)
	if err != nil {
		return nil, err
	}
	caller := callerOf(r.Carrier, nil)
	ctx, release := s.router.UntilRevoked(ctx, caller.Identity)
	defer release()
	subscriber := s.router.NewSubscriber(&s.subscriptions)
	defer subscriber.Close()
	var missing []string
	wanted.URIs, missing = s.subscribeToAll(ctx, r, subscriber, wanted.URIs)

	var others sync.WaitGroup
	defer others.Wait()
	computer, _ := s.settings()
	tag := rawjson.Object{{Key: "_meta", Value: rawjson.Object{{Key: mcp.MetaKeySubscriptionID, Value: r.ID}}.JSON()}}
	// Nothing may come before the acknowledgement, and no change after it may go untold.
	begin := func() {
		last := s.router.ContentVersion(caller, computer)
		r.Client.Notify(mcp.MethodNotificationSubscriptionsAcknowledged, wanted.acknowledgement(tag, missing))
		if wanted.URIs != nil {
			others.Go(func() { sendUpdates(ctx, subscriber, r.Client, tag) })
		}
		if wanted.Resources || wanted.Prompts {
			others.Go(func() {
				for version := range s.router.WatchContent(ctx, caller, computer) {
					announceContent(r.Client, tag.JSON(), wanted, last, version)
					last = version
				}
			})
		}
	}
	if !wanted.Tools {
		begin()
		<-ctx.Done()
		return tag.With("resultType", complete).JSON(), nil
	}

	var last *router.Digest
	for digest := range s.router.Watch(ctx, caller, computer) {
		if last == nil {
			begin()
		} else if *last != digest && ctx.Err() == nil {
			r.Client.Notify(mcp.MethodNotificationToolsListChanged, tag.JSON())
		}
		last = &digest
	}
	return tag.With("resultType", complete).JSON(), nil
}
