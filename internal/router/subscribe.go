package router

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// MaxSubscriptions bounds the resources to which one client is subscribed.
const MaxSubscriptions = 256

// Subscriptions has the subscriptions of one client, which are those of one Subscriber for each of its streams.
// The zero value is ready for use.
type Subscriptions struct {
	mu    sync.Mutex
	count int
}

func (all *Subscriptions) take() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.count == MaxSubscriptions {
		return false
	}
	all.count++
	return true
}

func (all *Subscriptions) giveBack() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.count--
}

// Subscriber has the subscriptions whose updates go to one stream. It is safe for concurrent use.
type Subscriber struct {
	router *Router
	among  *Subscriptions
	// wake says that there are updates, or a new subscription.
	wake chan struct{}

	mu sync.Mutex
	// byURI has them as their client spelled them.
	byURI map[string]*subscription
	// added is true until Follow has looked at the latest.
	added bool
}

// subscription is one client's, to one resource.
type subscription struct {
	subscriber *Subscriber
	// request is the one that made it, without what belongs to its connection.
	request Request
	// target is where that went, and later where it would go.
	target target
	label  string
	// own is the resource, by its server's name for it.
	own item
	// entries are all those that have the label, and none while the subscription would be refused.
	entries provider
	// joined is nil while no connection serves it, and conn is the one that does.
	joined *upstream.Subscription
	conn   *upstream.Server

	// pending has the server's own URIs whose updates are still to be sent. It has a lock of its own, so that a
	// server's connection waits for nothing else.
	pendingMu sync.Mutex
	pending   []string
}

// NewSubscriber returns one without subscriptions. The caller closes it.
func (r *Router) NewSubscriber(among *Subscriptions) *Subscriber {
	return &Subscriber{router: r, among: among, wake: make(chan struct{}, 1), byURI: map[string]*subscription{}}
}

// Subscribe takes a resources/subscribe through the pipeline.
func (s *Subscriber) Subscribe(ctx context.Context, request Request) Outcome {
	request.subscriber = s
	return s.router.Do(ctx, request)
}

// send takes the place of Router.send. It leaves no state on a server, and leaves the news of lost state
// for a command to get.
func (s *Subscriber) send(ctx context.Context, request *Request, to target) (json.RawMessage, error) {
	if len(request.ToolName) > upstream.MaxURIBytes {
		return nil, refusef("the URI of a subscription has at most %d bytes", upstream.MaxURIBytes)
	}
	sub := s.newSubscription(request, to)
	counted := s.among.take()
	s.mu.Lock()
	repeated := s.byURI[request.ToolName] != nil
	s.mu.Unlock()
	if !counted && repeated {
		return json.RawMessage("{}"), nil
	}
	if !counted {
		return nil, refusef("this client has %d subscriptions already: end one first", MaxSubscriptions)
	}
	if err := sub.begin(ctx, request, to); err != nil {
		s.among.giveBack()
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.byURI[sub.request.ToolName]; earlier != nil {
		s.remove(earlier)
		for _, uri := range earlier.takePending() {
			sub.updated(uri)
		}
	}
	s.byURI[sub.request.ToolName], s.added = sub, true
	idle.Wake(s.wake)
	return json.RawMessage("{}"), nil
}

func (s *Subscriber) newSubscription(request *Request, to target) *subscription {
	kept := Request{Caller: request.Caller, Computer: request.Computer, Method: request.Method}
	kept.ToolName, kept.clearance = strings.Clone(request.ToolName), request.clearance
	// Like its session, it goes on with the caller's next token.
	kept.Caller.TokenTag = ""
	to.item.name = strings.Clone(to.item.name)
	return &subscription{subscriber: s, request: kept, target: to, label: to.label, own: to.item}
}

func (sub *subscription) begin(ctx context.Context, request *Request, to target) error {
	r := sub.subscriber.router
	if err := to.takeQuota(ctx); err != nil {
		return err
	}
	if to.hasInstances() {
		conn, done, err := r.claim(request.Computer, to.mount)
		if err != nil {
			return err
		}
		defer done(nil)
		to.conn = conn
	}
	call := upstream.Call{Timeout: to.Timeout, ConnectTimeout: to.ConnectTimeout, Cleared: r.stillCleared(request, to)}
	_, err := r.onServer(ctx, request, to, func(ctx context.Context, conn *upstream.Server) (json.RawMessage, error) {
		joined, err := conn.Subscribe(ctx, call, sub.own.name, sub.updated)
		if err == nil {
			sub.joined, sub.conn = joined, conn
		}
		return nil, err
	})
	if errors.Is(err, upstream.ErrStateLost) {
		return nil // Its lease has ended. It is made on the holder's next pod.
	}
	return err
}

// Unsubscribe ends the subscription that was made with a URI, if there is one.
func (s *Subscriber) Unsubscribe(uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sub := s.byURI[uri]; sub != nil {
		s.remove(sub)
	}
}

// Close ends all subscriptions. It follows the last of the other calls.
func (s *Subscriber) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.byURI {
		s.remove(sub)
	}
}

func (s *Subscriber) remove(sub *subscription) {
	sub.leave()
	delete(s.byURI, sub.request.ToolName)
	s.among.giveBack()
}

func (sub *subscription) leave() {
	if sub.joined != nil {
		sub.joined.End()
	}
	sub.joined, sub.conn = nil, nil
}
