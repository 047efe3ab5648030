package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 15 * time.Second
	// urgentRetry bounds the pause between attempts while a command is waiting.
	urgentRetry = 250 * time.Millisecond
	// settled is how long a server must stay up for its next fault to count as a first one.
	settled = 5 * time.Second
	// relistEvery catches changed tools, and outages, that no notification announces.
	relistEvery = 30 * time.Second
	// handshakeTimeout leaves a server time to install itself, as those run by npx and uvx do.
	handshakeTimeout = 2 * time.Minute
	listTimeout      = 30 * time.Second
)

// supervise checks the server's connection, and has it replaced when it no longer works.
func (s *Server) supervise(ctx context.Context) {
	retry := firstRetry
	for {
		select {
		case <-time.After(s.unwelcome()):
		case <-ctx.Done():
		}
		err := s.refresh(ctx)
		s.holdOff(err)
		switch {
		case ctx.Err() != nil, err == nil && s.opts.ListOnly:
			return
		case err != nil:
			s.publish(func(next *State) { next.Phase, next.Err, next.Tried = Down, err, true })
		default:
			up := time.Now()
			s.rest(ctx)
			if time.Since(up) > settled {
				retry = firstRetry
			}
			if s.State().Phase == Ready {
				continue
			}
		}
		s.backOffForLogin(ctx, retry, err)
		retry = min(2*retry, lastRetry)
	}
}

// refresh lists the tools, on the current connection for as long as that lasts, and else on a new one.
func (s *Server) refresh(ctx context.Context) error {
	if current := s.State().conn; current != nil && current.Err() == nil {
		if err := s.check(ctx, current); current.Err() == nil {
			return err
		}
	}
	fresh, err := s.keeper.Get(ctx)
	if err != nil {
		return err
	}
	if known := s.State().Tools; s.opts.CallsOnly && known != nil {
		s.offer(fresh, known)
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, errListTimeout)
	defer cancel()
	definitions, err := fresh.ListTools(ctx)
	if err != nil {
		fresh.Retire()
		return err
	}
	s.listed(fresh, definitions)
	return nil
}

var errListTimeout = fmt.Errorf("it did not list its tools within %s", listTimeout)

// listed publishes a connection that has listed its tools.
func (s *Server) listed(conn *client.Conn, definitions []json.RawMessage) {
	tools := s.State().Tools
	if !tools.isMadeOf(definitions) {
		tools = NewCatalog(definitions)
	}
	s.offer(conn, tools)
}

// offer publishes a connection that is ready for calls.
func (s *Server) offer(conn *client.Conn, tools *Catalog) {
	s.publish(func(next *State) {
		if tools != next.Tools && !tools.equal(next.Tools) {
			next.Tools = tools
		}
		next.Phase, next.Tried, next.Listed = Ready, true, true
		next.Identity = identityOf(conn)
		next.conn = conn
	})
}

// rest returns when a ready server needs another look.
func (s *Server) rest(ctx context.Context) {
	current := s.State().conn
	// The pause keeps a server that announces changes without end from being asked without end.
	s.backOff(ctx, firstRetry)
	for due := time.After(s.opts.CheckEvery); s.State().Phase == Ready; {
		select {
		case <-s.wake:
		case <-current.Context().Done():
			if !errors.Is(current.Err(), client.ErrClosed) {
				s.suspect(current, current.Err())
			}
			return
		case <-s.stale:
			return
		case <-due:
			return
		case <-ctx.Done():
			return
		}
	}
}

// backOff pauses for about d, or for less once a command is waiting.
func (s *Server) backOff(ctx context.Context, d time.Duration) {
	start := time.Now()
	d = d/2 + rand.N(d/2)
	for {
		if s.waiting.Load() > 0 {
			d = min(d, urgentRetry)
		}
		select {
		case <-time.After(d - time.Since(start)):
			return
		case <-s.updated:
			return
		case <-s.wake:
		case <-ctx.Done():
			return
		}
	}
}

// suspect takes a connection out of use until the supervisor has checked it.
func (s *Server) suspect(conn *client.Conn, cause error) {
	s.publish(func(next *State) {
		if next.conn == conn && next.Phase == Ready && !s.opts.ListOnly {
			next.Phase, next.Err = Down, cause
		}
	})
	idle.Wake(s.wake)
}
