package upstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// subscribeTimeout is how long one subscription may hold up the others of its connection.
const subscribeTimeout = 10 * time.Second

var (
	errSubscribeTimeout = fmt.Errorf("it did not answer a subscription within %s", subscribeTimeout)
	errNoSubscriptions  = jsonrpc.Errorf(mcp.METHOD_NOT_FOUND,
		"the server of this resource does not report changes to it: read it again when you need it")
)

// follower keeps one connection subscribed to what its clients want. It alone talks to the server about that,
// so that one client's unsubscription cannot overtake another's subscription.
type follower struct {
	server *Server
	conn   *client.Conn
	// held has the URIs that the server has agreed to as true, and those that it may have as false.
	held map[string]bool
	// stream is the subscriptions/listen that is open at a stateless server, or nil.
	stream *stream
	// behind is true until the lists' versions have made up for a gap.
	behind bool
}

// keepSubscribed lasts as long as the connection.
func (s *Server) keepSubscribed(conn *client.Conn) {
	f := &follower{server: s, conn: conn, held: map[string]bool{}}
	defer func() { f.stream.close() }()
	if !f.awaitReady() {
		return
	}
	if s.news.followed.Swap(true) {
		f.lapse()
	}
	for pause := time.Second; f.awaitReady(); {
		wanted, changed := s.news.wanted()
		if s.news.interrupted.Swap(false) {
			f.lapse()
		}
		began := time.Now()
		var retry <-chan time.Time
		if !f.align(wanted) {
			retry = time.After(pause)
		}
		troubled := f.rest(changed, retry, pause)
		switch {
		case troubled && (retry != nil || time.Since(began) < pause+settled):
			pause = min(2*pause, relistEvery)
		case retry == nil:
			pause = time.Second
		}
	}
}

// awaitReady reports false once the connection has ended. One that was only a trial never becomes ready.
func (f *follower) awaitReady() bool {
	for f.conn.Err() == nil {
		state := f.server.State()
		if state.Phase == Ready && state.conn == f.conn {
			return true
		}
		select {
		case <-state.next:
		case <-f.conn.Context().Done():
		}
	}
	return false
}

// rest returns when there is more to do, and reports whether that is for a fault.
func (f *follower) rest(changed <-chan struct{}, retry <-chan time.Time, pause time.Duration) bool {
	for {
		state := f.server.State()
		if state.Phase == Down && state.conn == f.conn {
			f.lapse()
			return false
		}
		select {
		case <-state.next:
		case <-changed:
			return false
		case <-retry:
			return true
		case <-f.conn.Context().Done():
			return false
		case <-f.stream.done():
			if f.conn.Err() != nil {
				return false
			}
			// Why the stream ended does not matter: a listing finds out what is wrong.
			f.lapse()
			select {
			case <-time.After(pause):
			case <-changed:
			case <-f.conn.Context().Done():
			}
			idle.Wake(f.server.stale)
			return true
		}
	}
}

// lapse follows a time in which the server was not heard, and may have forgotten its subscriptions.
func (f *follower) lapse() {
	f.stream.close()
	f.stream, f.behind = nil, true
	for uri := range f.held {
		f.held[uri] = false
	}
	f.server.news.lapse()
}

// align makes the server's subscriptions those that are wanted, and reports whether it has all of them.
func (f *follower) align(wanted map[string]bool) bool {
	align := f.alignSession
	if f.conn.Stateless() {
		align = f.alignStream
	}
	failed, heard := align(wanted)
	if f.conn.Err() != nil {
		return false // The next connection answers those who wait.
	}
	for uri := range wanted {
		f.server.news.settle(uri, failed[uri])
	}
	if f.behind && heard {
		f.behind = false
		f.server.listChanged(&f.server.news.resources)
		f.server.listChanged(&f.server.news.prompts)
	}
	return heard && len(failed) == 0
}

// alignSession is for a server with sessions. heard is false if that has stopped answering.
func (f *follower) alignSession(wanted map[string]bool) (failed map[string]error, heard bool) {
	failed = map[string]error{}
	var outage error
	for uri := range wanted {
		if f.held[uri] {
			continue
		}
		err := outage
		if err == nil {
			err = f.ask(mcp.MethodResourcesSubscribe, uri)
			f.held[uri] = err == nil
		}
		switch {
		case err == nil:
			continue
		case declined(err):
			delete(f.held, uri)
		case !errors.Is(err, errSubscribeTimeout):
			outage = err
		}
		failed[uri] = err
	}
	for uri := range f.held {
		if wanted[uri] || outage != nil {
			continue
		}
		f.held[uri] = false
		if err := f.ask(mcp.MethodResourcesUnsubscribe, uri); err == nil || declined(err) {
			delete(f.held, uri)
		} else {
			outage = err
		}
	}
	return failed, outage == nil
}

func (f *follower) ask(method mcp.MCPMethod, uri string) error {
	ctx, cancel := context.WithTimeoutCause(f.conn.Context(), subscribeTimeout, errSubscribeTimeout)
	defer cancel()
	_, err := f.conn.Do(ctx, f.conn.OwnExchange(method, rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}}))
	return f.weigh(err)
}

// weigh has the server checked after a fault, and words the refusal of a method that the router itself has.
func (f *follower) weigh(err error) error {
	refusal, answered := errors.AsType[*jsonrpc.Error](err)
	switch {
	case answered && refusal.Code == mcp.METHOD_NOT_FOUND:
		return errNoSubscriptions
	case err != nil && !declined(err):
		idle.Wake(f.server.stale)
	}
	return err
}

// declined reports whether an error is the server's own word on a subscription.
func declined(err error) bool {
	_, answered := errors.AsType[*jsonrpc.Error](err)
	return answered && client.KindOf(err) != client.Gone
}
