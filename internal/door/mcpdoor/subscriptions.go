package mcpdoor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
)

// filter is what a stateless client wants to hear of, or what it will.
type filter struct {
	Tools     bool     `json:"toolsListChanged,omitempty"`
	Resources bool     `json:"resourcesListChanged,omitempty"`
	Prompts   bool     `json:"promptsListChanged,omitempty"`
	URIs      []string `json:"resourceSubscriptions,omitempty"`
}

func filterIn(r *server.Request) (filter, error) {
	var wanted filter
	if given := r.Params.Get("notifications"); given != nil && json.Unmarshal(given, &wanted) != nil {
		return wanted, jsonrpc.Errorf(mcp.INVALID_PARAMS,
			`"notifications" is an object, with booleans for the lists and strings in "resourceSubscriptions"`)
	}
	if len(wanted.URIs) > router.MaxSubscriptions {
		return wanted, jsonrpc.Errorf(mcp.INVALID_PARAMS,
			"a client has at most %d subscriptions: name fewer resources", router.MaxSubscriptions)
	}
	var distinct []string
	for _, uri := range wanted.URIs {
		if !slices.Contains(distinct, uri) {
			distinct = append(distinct, uri)
		}
	}
	wanted.URIs = distinct
	return wanted, nil
}

// acknowledgement also says why some resources are not in it.
func (f filter) acknowledgement(tag rawjson.Object, missing []string) json.RawMessage {
	if missing != nil {
		causes, _ := json.Marshal(missing) // Strings always encode.
		tag = tag.With("_meta", rawjson.ParseObject(tag.Get("_meta")).With(MissingMeta, causes).JSON())
	}
	agreed, _ := json.Marshal(f) // So do booleans.
	return tag.With("notifications", agreed).JSON()
}

// subscribeTo serves resources/subscribe, and each URI of a subscriptions/listen.
func (s *service) subscribeTo(ctx context.Context, r *server.Request, subscriber *router.Subscriber) error {
	computer, logLevel := s.settings()
	call, err := newCall(r, computer, logLevel)
	if err != nil {
		putOnRecord(s.router, computer, r.Carrier, r.Message(), err)
		return err
	}
	_, err = contentReply(r, subscriber.Subscribe(ctx, call))
	return err
}

// subscribeToAll asks side by side, so that servers which are down cost one connect_timeout in all.
func (s *service) subscribeToAll(
	ctx context.Context, r *server.Request, subscriber *router.Subscriber, uris []string,
) (agreed, missing []string) {
	failures := make([]error, len(uris))
	var asking sync.WaitGroup
	for i, uri := range uris {
		one := *r
		one.Method, one.Params = mcp.MethodResourcesSubscribe, rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}}
		one.RawParams = one.Params.JSON()
		asking.Go(func() {
			claim := s.router.Budget().Open()
			defer claim.Close()
			failures[i] = s.subscribeTo(budget.With(ctx, claim), &one, subscriber)
		})
	}
	asking.Wait()
	for i, uri := range uris {
		if failures[i] == nil {
			agreed = append(agreed, uri)
		} else {
			missing = append(missing, fmt.Sprintf("%.200q: %v", uri, failures[i]))
		}
	}
	return agreed, missing
}

func (s *service) unsubscribe(r *server.Request) error {
	if !rawjson.IsString(r.Params.Get("uri")) {
		return jsonrpc.Errorf(mcp.INVALID_PARAMS, "%s needs the resource's uri, as a string", r.Method)
	}
	s.subscriber.Unsubscribe(r.Params.Text("uri"))
	return nil
}
