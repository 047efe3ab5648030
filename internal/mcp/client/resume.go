package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

const (
	// partitionPatience is the least time for which a gate is sought that may well be alive.
	partitionPatience = 2 * time.Minute
	// closedPatience is that for an address where nothing listens, which may be a proxy's that restarts.
	closedPatience = 30 * time.Second
	// triesPerGate is how often other gates may answer, for each that is known, before the one sought counts as gone.
	triesPerGate = 16

	firstFetchPause, lastFetchPause = 5 * time.Millisecond, 500 * time.Millisecond
	// A connection that has been silent for firstLook is checked, and then at doubling intervals up to lastLook.
	firstLook, lastLook = 500 * time.Millisecond, 15 * time.Second
	lookTimeout         = 3 * time.Second
	// slowestUpload, in bytes a second, delays the first look, since a request that is on its way is unknown to the gate.
	slowestUpload = 64 << 10
)

var errWentSilent = errors.New("the connection went silent")

// search is the state of one effort to get back to a gate.
type search struct {
	// unasked are the gates that may have the delivery, and others counts the answers of any other.
	unasked []string
	others  int
	// heard is the courier's when that count began.
	heard int64
	// known are the ticket's gates, and those that have answered.
	known []string
	// closedSince is since when nothing has listened at the address.
	closedSince time.Time
}

// fetch returns the reply from the courier's offset on, after the connection was lost. If the request
// has not run, and never will, it takes back that the exchange was sent.
func (c *courier) fetch(lost error) (*http.Response, error) {
	if c.leg != nil && errors.Is(context.Cause(c.leg.ctx), errWentSilent) {
		lost = c.wire.lost(errWentSilent)
	}
	c.heard.Store(time.Now().UnixNano())
	s := search{unasked: slices.Clone(c.ticket.Gates), known: slices.Clone(c.ticket.Gates)}
	for pause := time.Duration(0); idle.Sleep(c.ctx, pause) == nil; pause = min(max(2*pause, firstFetchPause), lastFetchPause) {
		c.leg.end()
		c.leg = c.startLeg(0)
		resp, err := c.wire.ask(c.leg.ctx, http.MethodGet, c.ticketNow())
		if err == nil {
			if id := resp.Header.Get(delivery.IDHeader); id != "" && (c.ex.answeredTo == "" || id == c.ex.answeredTo) {
				return resp, nil
			}
			_ = resp.Body.Close()
		}
		if heard := c.heard.Load(); heard != s.heard {
			s.heard, s.others = heard, 0 // The gate was there a moment ago.
		}
		if verdict := c.weighSearch(&s, resp, err); verdict != nil {
			if errors.Is(verdict, errNotDelivered) || errors.Is(verdict, ErrDropped) {
				return nil, verdict
			}
			return nil, fmt.Errorf("%w, and %w", lost, verdict)
		}
		if err == nil && fateOf(resp) != "" {
			pause = 0 // The way is open, and leads to another replica.
		}
		c.wire.closeIdle()
	}
	return nil, lost
}

func (c *courier) ticketNow() delivery.Ticket {
	ticket := c.ticket
	ticket.Offset = c.offset.Load()
	return ticket
}

// weighSearch takes an answer that is not the reply, and returns why the search is over, or nil.
func (c *courier) weighSearch(s *search, resp *http.Response, err error) error {
	if !refusesConnections(err) {
		s.closedSince = time.Time{}
	} else if s.closedSince.IsZero() {
		s.closedSince = time.Now()
	}
	if err == nil && fateOf(resp) != "" {
		if fateOf(resp) != delivery.Unknown {
			return errorOf(fateOf(resp))
		}
		s.unasked = withoutSender(s.unasked, resp)
		s.others++
		if name := resp.Header.Get(delivery.GateHeader); len(s.known) < maxGates && !slices.Contains(s.known, name) {
			s.known = append(s.known, name)
		}
	}

	patience, ifClosed := max(c.ex.Patience, partitionPatience), max(c.ex.Patience, closedPatience)
	switch {
	case len(s.unasked) == 0 && c.ex.answeredTo == "" && c.wire.gates.alone():
		c.ex.sent.Store(false)
		return errNotDelivered
	case len(s.unasked) == 0, s.others > triesPerGate*len(s.known):
		return errors.New("the gate that may have had the command is gone")
	case !s.closedSince.IsZero() && time.Since(s.closedSince) >= ifClosed:
		return advice.Errorf("nothing has listened there for %s (%s)", ifClosed, advice.WaitLonger)
	case time.Since(time.Unix(0, c.heard.Load())) >= patience:
		return fmt.Errorf("its gate has been out of reach for %s", patience)
	}
	return nil
}

// leg is one connection's part in a delivery. It is cut when it is silent while the gate has more to say.
type leg struct {
	ctx  context.Context
	cut  context.CancelCauseFunc
	body io.ReadCloser
	// resting is true between two reads, when silence is not the connection's.
	resting atomic.Bool
	// unkept is true for a reply that no gate keeps, and that no other connection could bring.
	unkept atomic.Bool

	mu    sync.Mutex
	watch *time.Timer
}

// startLeg puts off its first look by delay.
func (c *courier) startLeg(delay time.Duration) *leg {
	l := new(leg)
	l.ctx, l.cut = context.WithCancelCause(c.ctx)
	every, before := firstLook, c.offset.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watch = time.AfterFunc(every+delay, func() {
		offset := c.offset.Load()
		stalled := func() bool { return c.offset.Load() == before && !l.resting.Load() && !l.unkept.Load() }
		if stalled() && c.isBehind(l.ctx) && stalled() {
			l.cut(errWentSilent)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		every, before = min(2*every, lastLook), offset
		if l.ctx.Err() == nil {
			l.watch.Reset(every)
		}
	})
	return l
}

// isBehind asks the gate, over another connection, whether this one has lost something.
func (c *courier) isBehind(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	resp, err := c.wire.ask(ctx, http.MethodHead, c.ticketNow())
	if err != nil {
		return false
	}
	_ = resp.Body.Close()
	switch fateOf(resp) {
	case "":
		return false
	case delivery.Level:
		c.heard.Store(time.Now().UnixNano())
		return false
	case delivery.Unknown:
		// Another gate cannot know, and this connection may be the last that leads to one which is draining.
		return slices.Equal(c.ticket.Gates, resp.Header[delivery.GateHeader])
	}
	return true
}

func (l *leg) Read(p []byte) (int, error) {
	l.resting.Store(false)
	defer l.resting.Store(true)
	return l.body.Read(p)
}

func (l *leg) Close() error {
	l.end()
	return nil
}

func (l *leg) end() {
	if l == nil {
		return
	}
	if l.body != nil {
		_ = l.body.Close()
	}
	l.cut(nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watch.Stop()
}
