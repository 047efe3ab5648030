package mcpdoor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/ginkgo/v2"

	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
)

// publisher is a server of either era that tells only its subscribers of updates. It has no "doc://absent".
type publisher struct {
	url       string
	stateless bool
	running   atomic.Pointer[server.Server]
	stop      func()

	mu      sync.Mutex
	readers []*reader
}

// reader is a session, or a subscriptions/listen.
type reader struct {
	*publisher
	uris []string
	out  server.Client
	tag  rawjson.Object
}

func publish(stateless bool) *publisher {
	p := &publisher{stateless: stateless, stop: func() {}}
	p.restart()
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.running.Load().ServeStreamable(w, r)
	}))
	p.url = listening.URL
	DeferCleanup(func() {
		p.stop()
		listening.Close()
	})
	return p
}

// restart forgets all sessions and subscriptions.
func (p *publisher) restart() {
	plan, cutOff := drain.After(context.Background(), time.Hour)
	next := server.NewServer(server.Options{
		Plan: plan, Budget: new(budget.Budget), MaxSessions: 100, Idle: time.Hour,
		Open: func(string, *http.Request) (server.Service, error) { return &reader{publisher: p}, nil },
	})
	p.running.Store(next)
	p.stop()
	p.stop = func() {
		cutOff()
		next.Close()
	}
}

func (p *publisher) entry(keys ...string) string {
	return fmt.Sprintf("{namespace: Docs, type: http, url: %q, %s}", p.url, strings.Join(keys, ", "))
}

// subscribed has a URI once for each reader that would hear of it.
func (p *publisher) subscribed() (uris []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.readers {
		uris = append(uris, r.uris...)
	}
	return uris
}

func (p *publisher) update(uri string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.readers {
		if slices.ContainsFunc(r.uris, func(whole string) bool { return strings.HasPrefix(uri, whole) }) {
			r.out.Notify(mcp.MethodNotificationResourceUpdated, r.tag.With("uri", rawjson.String(uri)).JSON())
		}
	}
}

func (r *reader) Serve(ctx context.Context, request *server.Request) (json.RawMessage, error) {
	const capabilities = `"capabilities":{"tools":{},"resources":{"subscribe":true}}`
	uri, absent := request.Params.Text("uri"), jsonrpc.Errorf(mcp.INVALID_PARAMS, "there is no such document")
	switch method := request.Method; {
	case request.Stateless != r.stateless:
	case method == mcp.MethodInitialize:
		return []byte(`{"protocolVersion":"2025-11-25","serverInfo":{"name":"docs","version":"1"},` + capabilities + `}`), nil
	case method == mcp.MethodServerDiscover:
		return []byte(`{"supportedVersions":["2026-07-28"],` + capabilities + `}`), nil
	case method == mcp.MethodToolsList:
		return []byte(`{"tools":[{"name":"edit","inputSchema":{"type":"object"}}]}`), nil
	case method == mcp.MethodToolsCall:
		return []byte(`{"content":[{"type":"text","text":"edited"}]}`), nil
	case strings.Contains(string(request.RawParams), `"doc://absent"`):
		return nil, absent
	case method == mcp.MethodResourcesSubscribe, method == mcp.MethodResourcesUnsubscribe:
		r.awaitStream(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.uris = slices.DeleteFunc(r.uris, func(other string) bool { return other == uri })
		if method == mcp.MethodResourcesSubscribe {
			r.uris = append(r.uris, strings.Clone(uri))
		}
		return []byte("{}"), nil
	case method == mcp.MethodSubscriptionsListen:
		meta := rawjson.Object{{Key: mcp.MetaKeySubscriptionID, Value: request.ID}}
		own := &reader{publisher: r.publisher, tag: rawjson.Object{{Key: "_meta", Value: meta.JSON()}}}
		filter := request.Params.Get("notifications")
		for _, wanted := range rawjson.View(filter).Get("resourceSubscriptions").Array() {
			own.uris = append(own.uris, wanted.Str)
		}
		leave := own.join(request.Client)
		defer leave()
		request.Client.Notify(mcp.MethodNotificationSubscriptionsAcknowledged, own.tag.With("notifications", filter).JSON())
		<-ctx.Done()
		return own.tag.JSON(), nil
	}
	return nil, jsonrpc.Errorf(mcp.METHOD_NOT_FOUND, "no such method")
}

// awaitStream closes the gap between a stream's header and its Listen, in which an update would reach nobody.
func (r *reader) awaitStream(ctx context.Context) {
	for joined := false; !joined && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		r.mu.Lock()
		joined = r.out != nil
		r.mu.Unlock()
	}
}

func (r *reader) join(out server.Client) (leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out, r.readers = out, append(r.readers, r)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.readers = slices.DeleteFunc(r.readers, func(other *reader) bool { return other == r })
	}
}

func (r *reader) Listen(ctx context.Context, out server.Client) {
	leave := r.join(out)
	defer leave()
	<-ctx.Done()
}

func (*reader) Notified(context.Context, mcp.MCPMethod, json.RawMessage) {}

func (*reader) Close() {}
