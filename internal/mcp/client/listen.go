package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// openingPatience bounds the first call's wait for the stream, since some servers send its header only with an event.
const openingPatience = 500 * time.Millisecond

// startListening holds the stream on which a server with sessions speaks unasked, if it has one.
func (s *streamable) startListening() {
	s.deaf.Store(new(make(chan struct{})))
	opening, opened := context.WithTimeout(s.conn.life, openingPatience)
	s.opening.Store(new(opening.Done()))
	s.conn.background(func(ctx context.Context) { s.listen(ctx, opened) })
}

// awaitListening holds a call back until the stream is open, since a server drops a question that it cannot send.
func (s *streamable) awaitListening(ctx context.Context) {
	if opening := s.opening.Load(); opening != nil {
		select {
		case <-*opening:
		case <-ctx.Done():
		}
	}
}

func (s *streamable) listen(ctx context.Context, opened func()) {
	var lastID string
	var cut gap
	for pause := firstRelisten; ; pause = min(2*pause, lastRelisten) {
		resp, err := s.openAfter(ctx, lastID)
		opened()
		if cut.ends(err, lastID != "") && s.conn.opts.Interrupted != nil {
			s.conn.opts.Interrupted()
		}
		wait := pause
		if err == nil {
			began := time.Now()
			events := frame.NewReader(resp.Body, MaxMessageBytes)
			events.LastID = lastID
			// Why it ended does not matter: the next request finds out what is wrong.
			err = s.conn.readShared(events)
			_ = resp.Body.Close()
			if time.Since(began) > pause || events.LastID != lastID {
				pause = firstRelisten
			}
			lastID, wait = events.LastID, max(cmp.Or(events.Retry, pause), lingerTimeout)
			if errors.Is(err, frame.ErrTooLarge) {
				lastID = "" // The same message would come again.
			}
		} else if !mayPass(err) {
			lastID = ""
		}
		if lastID == "" {
			close(*s.deaf.Load())
		}
		if StatusOf(err) == http.StatusMethodNotAllowed || idle.Sleep(ctx, wait) != nil {
			return
		}
		if lastID == "" {
			s.deaf.Store(new(make(chan struct{})))
		}
	}
}

// gap is the time between two streams.
type gap struct{ open, doubted bool }

// ends takes each attempt to open the stream. It reports whether messages may have been lost before it, or the
// session with them.
func (g *gap) ends(err error, resumed bool) bool {
	if err == nil {
		lost := g.open && !resumed
		*g = gap{open: true}
		return lost
	}
	first := g.open && !g.doubted && !mayPass(err)
	g.doubted = g.doubted || first
	return first
}

// awaitElsewhere is for a request that the server has only accepted. It reports whether the response came on
// the stream that is listened to.
func (s *streamable) awaitElsewhere(ctx context.Context, ex *Exchange) bool {
	deaf := s.deaf.Load()
	if deaf == nil || ex.foreign.Load() {
		return false
	}
	select {
	case reply := <-ex.reply:
		ex.answer(reply)
		return true
	case <-*deaf:
	case <-ctx.Done():
	}
	return false
}
