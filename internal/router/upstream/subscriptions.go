package upstream

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	// MaxURIBytes bounds the URI of a subscription, and that of an update.
	MaxURIBytes = 4 << 10
	// maxTopics bounds the URIs to which one connection is subscribed, for all its clients.
	maxTopics = 4096
)

var errTooManyTopics = fmt.Errorf("its clients are subscribed to %d of its resources already: end some subscriptions",
	maxTopics)

// topic is a URI to which the server is subscribed once, however many clients want it. news.mu guards it.
type topic struct {
	normal  string
	members map[*Subscription]bool
	// live is true while the server is known to report on it.
	live bool
}

// Subscription is one client's share in a subscription at the server.
type Subscription struct {
	news    *news
	uri     string
	updated func(uri string)
	// verdict is set until the server has answered a subscription that somebody waits for.
	verdict chan<- error
	// missed is true while it is owed an update for a time in which it heard nothing.
	missed bool
}

// Subscribe returns once the server has agreed to report on a resource. The subscription outlasts reconnects.
// updated gets the URI of the resource, or of a part of it, and must not block.
func (s *Server) Subscribe(ctx context.Context, call Call, uri string, updated func(string)) (*Subscription, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, call.Timeout, timeoutError(call.Timeout))
	defer cancel()
	patience := &grace{length: call.ConnectTimeout}
	if err := s.admitSubscription(ctx, call, patience); err != nil {
		return nil, err
	}
	verdict := make(chan error, 1)
	sub := &Subscription{news: &s.news, uri: uri, updated: updated, verdict: verdict}
	if err := sub.join(); err != nil {
		return nil, err
	}
	err := s.awaitVerdict(ctx, verdict, patience)
	if err != nil {
		sub.End()
		return nil, err
	}
	return sub, nil
}

func (s *Server) admitSubscription(ctx context.Context, call Call, patience *grace) error {
	conn, err := s.admit(ctx, patience, slotRequest{limit: unlimited}, nil)
	switch {
	case err != nil:
		return err
	case s.opts.Own && conn.Hello().StateScope() == "server":
		return errCannotReset
	case call.Cleared != nil:
		return call.Cleared()
	}
	return nil
}

func (s *Server) awaitVerdict(ctx context.Context, verdict <-chan error, patience *grace) error {
	for {
		state := s.State()
		var expired <-chan time.Time
		if state.Phase == Down {
			expired = time.After(patience.left())
		}
		select {
		case err := <-verdict:
			return err
		case <-state.next:
		case <-expired:
			return &downError{waited: patience.length, cause: state.Err}
		case <-s.retired:
			return ErrRetired
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Resubscribe is Subscribe for one that another connection had. It does not wait, and reports one update as soon
// as the server has answered.
func (s *Server) Resubscribe(uri string, updated func(string)) (*Subscription, error) {
	sub := &Subscription{news: &s.news, uri: uri, updated: updated, missed: true}
	if err := sub.join(); err != nil {
		return nil, err
	}
	return sub, nil
}

func (sub *Subscription) join() error {
	n := sub.news
	n.mu.Lock()
	defer n.mu.Unlock()
	t := n.topics[sub.uri]
	if t == nil {
		if len(n.topics) >= maxTopics {
			return errTooManyTopics
		}
		if n.topics == nil {
			n.topics = map[string]*topic{}
		}
		t = &topic{normal: mcpfile.NormalURI(sub.uri), members: map[*Subscription]bool{}}
		n.topics[sub.uri] = t
	}
	t.members[sub] = true
	if t.live {
		sub.answer(nil)
	} else {
		n.wake()
	}
	return nil
}

// End unsubscribes at the server if no other client wants the resource. updated is not called after it.
func (sub *Subscription) End() {
	n := sub.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if t := n.topics[sub.uri]; t != nil {
		delete(t.members, sub)
		if len(t.members) == 0 {
			delete(n.topics, sub.uri)
			n.wake()
		}
	}
}

// answer passes on what the server has said. Even a refusal is news after a gap: the resource may be gone.
func (sub *Subscription) answer(err error) {
	switch {
	case sub.verdict != nil:
		sub.verdict <- err
		sub.verdict = nil
	case sub.missed && (err == nil || declined(err)):
		sub.missed = false
		sub.updated(sub.uri)
	}
}

// wake needs n.mu.
func (n *news) wake() {
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// wanted returns the URIs that clients want, and a channel that is closed when the follower has more to do.
func (n *news) wanted() (map[string]bool, <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	uris := make(map[string]bool, len(n.topics))
	for uri := range n.topics {
		uris[uri] = true
	}
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return uris, n.changed
}

// settle takes the server's answer about a URI.
func (n *news) settle(uri string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	t := n.topics[uri]
	if t == nil || t.live && err == nil {
		return
	}
	for sub := range t.members {
		sub.missed = sub.missed || t.live
		sub.answer(err)
	}
	t.live = err == nil
}

// lapse says that no subscription can be counted on any more.
func (n *news) lapse() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, t := range n.topics {
		for sub := range t.members {
			sub.missed = sub.missed || t.live
		}
		t.live = false
	}
}

// updated tells those who want a resource, or one of which it is a part.
func (n *news) updated(uri string) {
	normal := mcpfile.NormalURI(uri)
	n.mu.Lock()
	defer n.mu.Unlock()
	for whole, t := range n.topics {
		if !within(normal, t.normal) {
			continue
		}
		told := whole
		if normal != t.normal && len(uri) <= MaxURIBytes {
			told = strings.Clone(uri)
		}
		for sub := range t.members {
			sub.updated(told)
		}
	}
}

// within reports whether a URI is another, or a part of it. "a/bc" is no part of "a/b".
func within(uri, whole string) bool {
	rest, found := strings.CutPrefix(uri, whole)
	return found && (rest == "" || strings.HasSuffix(whole, "/") || strings.ContainsAny(rest[:1], "/?#"))
}
