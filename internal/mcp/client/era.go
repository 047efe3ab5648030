package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

// One address may lead to a stateless server, to one with initialize, or to the older SSE transport.

const (
	// discoverHeadStart is how long server/discover is alone, before initialize is tried beside it. Some
	// servers never answer a method that they have not heard of.
	discoverHeadStart = time.Second
	// fallbackPatience is how long a last resort gets, at a server that has just answered something else.
	fallbackPatience = 2 * time.Second
	// How long initialize comes first for a server that died of server/discover, and for one that answered
	// that and then refused to list its tools.
	crashMemory, halfStatelessMemory = 24 * time.Hour, 30 * time.Second
)

// initializeFirst has the addresses at which initialize comes first, each with the time at which that ends.
var initializeFirst sync.Map

func (s *streamable) preferInitialize(period time.Duration) {
	initializeFirst.Store(s.wire.url.String(), time.Now().Add(period))
}

func (s *streamable) prefersInitialize() bool {
	stored, _ := initializeFirst.Load(s.wire.url.String())
	until, _ := stored.(time.Time)
	return time.Now().Before(until)
}

// greeting is a request of the handshake. result and err are set when done is closed.
type greeting struct {
	done   chan struct{}
	cancel context.CancelFunc
	result json.RawMessage
	err    error
}

func startGreeting(ctx context.Context, ask func(context.Context) (json.RawMessage, error)) *greeting {
	ctx, cancel := context.WithCancel(ctx)
	g := &greeting{done: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(g.done)
		g.result, g.err = ask(ctx)
	}()
	return g
}

func (g *greeting) endsWithin(patience time.Duration) bool {
	select {
	case <-g.done:
		return true
	case <-time.After(patience):
		return false
	}
}

func (g *greeting) stop() {
	g.cancel()
	<-g.done
}

func (s *streamable) greet(ctx context.Context, offer Offer) error {
	initialize := func(ctx context.Context) (json.RawMessage, error) { return s.conn.initialize(ctx, offer) }
	if s.prefersInitialize() {
		result, err := initialize(ctx)
		if err == nil {
			return s.initialized(ctx, result)
		}
		if mayPass(err) || ctx.Err() != nil {
			return err
		}
		initializeFirst.Delete(s.wire.url.String())
		s.endSession()
	}

	modern := startGreeting(ctx, s.conn.discover)
	defer modern.stop()
	if modern.endsWithin(discoverHeadStart) {
		if modern.err == nil {
			s.conn.discovered(modern.result)
			return nil
		}
		if ctx.Err() != nil || KindOf(modern.err) == Unreachable || KindOf(modern.err) == Throttled {
			return modern.err
		}
		s.sessionID.Store(s.stray.Swap(nil))
		s.endSession()
	}
	older := startGreeting(ctx, initialize)
	settle(modern, older)
	if modern.err == nil {
		s.endSessionOnly(s.sessionID.Swap(nil))
		s.conn.discovered(modern.result)
		return nil
	}
	s.endSessionOnly(s.stray.Swap(nil))
	if older.err == nil {
		return s.initialized(ctx, older.result)
	}
	dropped := errors.As(modern.err, new(lostError)) || StatusOf(modern.err) == http.StatusBadGateway
	if dropped && mayPass(older.err) && ctx.Err() == nil {
		s.preferInitialize(crashMemory)
	}
	err := s.fallBack(ctx, offer, older.err)
	if err != nil && !mayPass(err) && errors.Is(modern.err, ErrUnauthorized) {
		return modern.err // A server that is only stateless refuses initialize for other reasons.
	}
	return err
}

// settle returns when both have ended, and ends one early when the other has succeeded.
func settle(modern, older *greeting) {
	select {
	case <-modern.done:
		if modern.err != nil {
			<-older.done
		}
	case <-older.done:
		if _, declined := errors.AsType[*jsonrpc.Error](older.err); declined {
			<-modern.done // It may be only stateless, and slow.
		} else {
			modern.endsWithin(lingerTimeout)
		}
	}
	modern.stop()
	older.stop()
}

func (s *streamable) initialized(ctx context.Context, result json.RawMessage) error {
	err := s.conn.initialized(ctx, result)
	if err == nil {
		s.startListening()
	}
	return err
}

// fallBack tries the SSE transport where initialize was refused as a POST to an event stream is.
func (s *streamable) fallBack(ctx context.Context, offer Offer, refusal error) error {
	code := StatusOf(refusal)
	misplaced := code == http.StatusNotFound || code == http.StatusMethodNotAllowed
	if !misplaced && code != http.StatusBadRequest && !errors.Is(refusal, errSpeaksSSE) {
		return refusal
	}
	// A gate passes on one path, and that transport needs two.
	if s.wire.opts.Transport != nil || s.wire.gates.names() != nil {
		return refusal
	}
	s.endSession()
	s.wire.moved.Store(nil)
	opening, cancel := context.WithTimeout(ctx, fallbackPatience)
	defer cancel()
	if dialSSE(opening, s.conn, s.wire) == nil {
		return s.conn.greet(ctx, offer)
	}
	if misplaced {
		return advice.Errorf("%w: %s", refusal, advice.CheckPath)
	}
	return refusal
}
