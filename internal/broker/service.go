package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
)

var complete = json.RawMessage(`"complete"`)

// service is a pool as the clients of one Address see it.
type service struct {
	broker *Broker
	at     lease.Address
}

func (s *service) Serve(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	switch r.Method {
	case lease.TakeMethod:
		return serve(ctx, r, s.take)
	case lease.FindMethod:
		return serve(ctx, r, s.find)
	case lease.CheckMethod:
		return serve(ctx, r, s.check)
	case lease.EndMethod:
		return serve(ctx, r, s.end)
	case lease.ListMethod:
		return serve(ctx, r, s.list)
	case mcp.MethodToolsList:
		return s.listTools(r)
	case mcp.MethodToolsCall, mcp.MethodResourcesRead, mcp.MethodPromptsGet, mcp.MethodCompletionComplete:
		return nil, jsonrpc.Errorf(mcp.INVALID_REQUEST, "this server is pooled, so the command was not run: "+
			"call it through a router; a sidecar from before pools must be replaced by restarting its pod")
	}
	if kind, lists := lease.ContentListedBy(r.Method); lists {
		return s.listContent(r, kind)
	}
	switch {
	case r.Stateless && r.Method == mcp.MethodServerDiscover, !r.Stateless && r.Method == mcp.MethodInitialize:
		return s.greet(r)
	case r.Stateless && r.Method == mcp.MethodSubscriptionsListen:
		return s.subscribe(ctx, r), nil
	case !r.Stateless && r.Method == mcp.MethodPing:
		return json.RawMessage("{}"), nil
	}
	return nil, jsonrpc.Errorf(mcp.METHOD_NOT_FOUND,
		"there is no method %.100q here: the broker lists tools and gives leases", r.Method)
}

func undelivered(err error) error {
	if err == nil {
		return nil
	}
	return &server.UndeliveredError{Cause: err.Error()}
}

func (s *service) listing() (lease.Listing, error) {
	var catalog *lease.Catalog
	var err error
	s.broker.with(func() { catalog, err = s.broker.books.Catalog(s.at.Pool) })
	if err != nil {
		return lease.Listing{}, undelivered(err)
	}
	listing, found := catalog.Parts[s.at.Part]
	if !found {
		err = fmt.Errorf("no part %s of pool %s is known: check the entry's part", s.at.Part, s.at.Pool)
	}
	return listing, undelivered(err)
}

// greet needs the Catalog, since a client keeps what it learns here for as long as its connection lasts.
func (s *service) greet(r *server.Request) (json.RawMessage, error) {
	listing, err := s.listing()
	if err != nil {
		return nil, err
	}
	result := rawjson.Object{{Key: "capabilities", Value: capabilitiesOf(listing)}}
	if listing.Instructions != "" {
		result = result.With("instructions", rawjson.String(listing.Instructions))
	}
	if r.Stateless {
		revisions, _ := json.Marshal(mcp.ValidProtocolVersions) // Strings always encode.
		return uncached(result.With("supportedVersions", revisions), listing), nil
	}
	revision := mcp.NegotiateLegacyVersion(r.Params.Text("protocolVersion"))
	return result.With("protocolVersion", rawjson.String(revision)).With("serverInfo", serverInfo(listing)).JSON(), nil
}

// capabilitiesOf declares what a router gets from the broker and a leased pod together.
func capabilitiesOf(listing lease.Listing) json.RawMessage {
	declared := rawjson.ParseObject(listing.Capabilities)
	capabilities := declared.Only("experimental", "completions")
	for _, list := range listsOf(listing) {
		announced := rawjson.ParseObject(declared.Get(list)).With("listChanged", json.RawMessage("true"))
		capabilities = capabilities.With(list, announced.JSON())
	}
	return capabilities.JSON()
}

// listsOf names the lists that a server has, as capabilities and notifications do.
func listsOf(listing lease.Listing) []string {
	return slices.DeleteFunc([]string{"tools", "prompts", "resources"}, func(list string) bool {
		return list != "tools" && !listing.Declares(list)
	})
}

func changeOf(list string) mcp.MCPMethod {
	return mcp.MCPMethod("notifications/" + list + "/list_changed")
}

func (s *service) listTools(r *server.Request) (json.RawMessage, error) {
	listing, err := s.listing()
	if err != nil {
		return nil, err
	}
	result := rawjson.Object{{Key: "tools", Value: rawjson.List(listing.Tools)}}
	if r.Stateless {
		return uncached(result, listing), nil
	}
	return result.JSON(), nil
}

func serverInfo(listing lease.Listing) json.RawMessage {
	return rawjson.Object{
		{Key: "name", Value: rawjson.String(listing.Name)},
		{Key: "version", Value: rawjson.String(listing.Version)},
	}.JSON()
}

// uncached completes a stateless result that says how long it may be kept.
func uncached(result rawjson.Object, listing lease.Listing) json.RawMessage {
	meta := rawjson.Object{{Key: mcp.MetaKeyServerInfo, Value: serverInfo(listing)}}
	return append(result,
		rawjson.Member{Key: "resultType", Value: complete},
		rawjson.Member{Key: "ttlMs", Value: json.RawMessage("0")},
		rawjson.Member{Key: "cacheScope", Value: json.RawMessage(`"private"`)},
		rawjson.Member{Key: "_meta", Value: meta.JSON()},
	).JSON()
}

// follow calls started, and then changed for each new Catalog of the pool, until ctx ends.
func (s *service) follow(ctx context.Context, started, changed func()) {
	look := func() (catalog *lease.Catalog, next <-chan struct{}) {
		s.broker.with(func() {
			catalog, _ = s.broker.books.Catalog(s.at.Pool) // Having none is one more state.
			next = s.broker.catalogs.next()
		})
		return catalog, next
	}
	last, next := look()
	started()
	for {
		select {
		case <-ctx.Done():
			return
		case <-next:
		}
		var catalog *lease.Catalog
		catalog, next = look()
		if catalog != last {
			last = catalog
			changed()
		}
	}
}

func (s *service) Listen(ctx context.Context, client server.Client) {
	s.follow(ctx, func() {}, func() {
		listing, _ := s.listing() // Without one, only the tools are said to have changed.
		for _, list := range listsOf(listing) {
			client.Notify(changeOf(list), nil)
		}
	})
}

// subscribe is Listen for a stateless client.
func (s *service) subscribe(ctx context.Context, r *server.Request) json.RawMessage {
	tag := rawjson.Object{{Key: "_meta", Value: rawjson.Object{{Key: mcp.MetaKeySubscriptionID, Value: r.ID}}.JSON()}}
	asked := rawjson.View(r.Params.Get("notifications"))
	listing, _ := s.listing() // Without one, only the tools can be followed.
	wanted := slices.DeleteFunc(listsOf(listing), func(list string) bool { return !asked.Get(list + "ListChanged").Bool() })
	filter := rawjson.Object{}
	for _, list := range wanted {
		filter = filter.With(list+"ListChanged", json.RawMessage("true"))
	}
	s.follow(ctx, func() {
		r.Client.Notify(mcp.MethodNotificationSubscriptionsAcknowledged, tag.With("notifications", filter.JSON()).JSON())
	}, func() {
		for _, list := range wanted {
			r.Client.Notify(changeOf(list), tag.JSON())
		}
	})
	return tag.With("resultType", complete).JSON()
}

func (*service) Notified(context.Context, mcp.MCPMethod, json.RawMessage) {}

func (*service) Close() {}
