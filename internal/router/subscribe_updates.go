package router

import (
	"context"
	"slices"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

const (
	// maxPending bounds the parts of one resource whose updates wait for a client. Beyond it, the client gets an
	// update of the whole.
	maxPending = 64
	// updatePause lies between two rounds of updates. Those of one resource within it become one.
	updatePause = 50 * time.Millisecond
)

// updated is called by a server's connection.
func (sub *subscription) updated(uri string) {
	sub.pendingMu.Lock()
	defer sub.pendingMu.Unlock()
	if len(sub.pending) >= maxPending {
		uri = sub.own.name
	}
	if !slices.Contains(sub.pending, uri) {
		sub.pending = append(sub.pending, uri)
	}
	idle.Wake(sub.subscriber.wake)
}

func (sub *subscription) takePending() []string {
	sub.pendingMu.Lock()
	defer sub.pendingMu.Unlock()
	pending := sub.pending
	sub.pending = nil
	return pending
}

// following is what one call of Follow last saw.
type following struct {
	changed <-chan struct{}
	policy  *policy.Policy
	file    *table
	// release lets go of the computer, whose instances do not idle out while their client listens.
	release func()
}

// Follow calls updated with the URI of each resource that has changed, until ctx ends. Meanwhile it moves the
// subscriptions to whichever connection serves them. Updates from before the call have waited for it.
func (s *Subscriber) Follow(ctx context.Context, updated func(uri string)) {
	seen := following{release: func() {}}
	defer func() { seen.release() }()
	defer idle.Wake(s.wake) // A stream that takes over from this one may have missed its turn.
	for ctx.Err() == nil {
		if s.round(&seen, updated) && idle.Sleep(ctx, updatePause) != nil {
			return
		}
		select {
		case <-s.wake:
		case <-seen.changed:
			seen.file = nil
		case <-ctx.Done():
		}
	}
}

// round sends what is pending, and reports whether there was anything. It keeps the lock meanwhile, so that no
// update follows the answer to an unsubscription.
func (s *Subscriber) round(seen *following, updated func(string)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.router.Changed()
	current, file := s.router.inForce()
	if len(s.byURI) == 0 {
		seen.release()
		*seen = following{release: func() {}}
		return false
	}
	if s.added || changed != seen.changed || current != seen.policy || file != seen.file {
		release := s.resolveAll()
		seen.release()
		*seen, s.added = following{changed, current, file, release}, false
	}
	sent := map[string]bool{}
	for _, sub := range s.byURI {
		for _, own := range sub.takePending() {
			if uri, allowed := sub.forCaller(own); allowed && !sent[uri] {
				sent[uri] = true
				updated(uri)
			}
		}
	}
	return len(sent) > 0
}

// resolveAll follows a change of the file, the policy or a server.
func (s *Subscriber) resolveAll() (release func()) {
	var v view
	for _, sub := range s.byURI {
		if release == nil {
			// All are one computer's. One that cannot be had, such as that of a removed agent, has no entries.
			var err error
			if v, release, err = s.router.attach(sub.request.Computer, toCall); err != nil {
				release = func() {}
			}
		}
		sub.resolve(v)
	}
	return release
}

func (sub *subscription) resolve(v view) {
	r := sub.subscriber.router
	sub.entries = v.labelled(sub.label)
	if sub.entries == nil && !sub.target.labelled {
		// Its client never named the entry, so it goes where a read would.
		others := slices.DeleteFunc(v.providers(), func(p provider) bool { return !p[0].mayHave(Resources) })
		if len(others) == 1 {
			sub.entries = others[0]
		}
	}
	var conn *upstream.Server
	a, shown := sub.entries.showing(sub.own, r.audienceOf(sub.request.Caller))
	sub.target.attached = a
	if shown && sub.stillAllowed() {
		conn = r.connectionFor(sub.request.Computer, a)
	} else {
		sub.entries = nil
	}
	if conn == sub.conn {
		return
	}
	sub.leave()
	if conn == nil {
		return
	}
	joined, err := conn.Resubscribe(sub.own.name, sub.updated)
	if err != nil {
		r.opts.Log.Warn("a subscription waits for room", "server", a.Namespace, "cause", err)
		return
	}
	sub.joined, sub.conn = joined, conn
}

// stillAllowed reports whether the policy lets the subscription be. An approval lasts as long as its rule.
func (sub *subscription) stillAllowed() bool {
	current, request := sub.subscriber.router.Policy(), &sub.request
	if !admits(current, request.Caller.Identity) {
		return false
	}
	if current == nil {
		return true
	}
	ruling := current.Decide(request.call(sub.target))
	approved := request.clearance.hasYes() && request.clearance.rule == ruling.Rule
	return ruling.Action == policy.Allow || ruling.Action == policy.Ask && approved
}

// connectionFor returns the connection that has a computer's resources, or nil. It takes no lease.
func (r *Router) connectionFor(id Computer, a attached) *upstream.Server {
	if a.pool != nil {
		return r.leases.Connection(r.commandFor(id, a))
	}
	if !a.hasInstances() || a.conn != a.shared.conn.Load() {
		return a.conn
	}
	conn, done, err := r.claim(id, a.mount)
	if err != nil {
		return nil
	}
	done(nil)
	return conn
}

// forCaller returns the URI under which the client knows an updated resource, if it may read that.
func (sub *subscription) forCaller(uri string) (string, bool) {
	it, shownTo := item{Resources, uri}, sub.subscriber.router.audienceOf(sub.request.Caller)
	a, shown := sub.entries.showing(it, shownTo)
	switch {
	case !shown, shownTo.policy != nil && mcpfile.HasDotSegments(uri):
		return "", false
	case it == sub.own:
		return sub.request.ToolName, true
	}
	it.name = a.secrets.Text(uri)
	if sub.target.labelled {
		return it.listedAs(a.label), true
	}
	return it.name, true
}
