package gui

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	// releaseTimeout is what a device gets to release its keys and buttons.
	releaseTimeout = 10 * time.Second
	// maxRemembered is how many ended takeovers can still say why they ended.
	maxRemembered = 32
)

// Why a takeover ends.
var (
	errHandedBack = errors.New("it was handed back")
	errLapsed     = errors.New("its router stopped renewing it")
	errTidied     = errors.New("the device's lease has ended")
	errDraining   = errors.New("the server is shutting down")
)

// control decides who may use a machine's screen: its tools, or one person.
type control struct {
	seat Seat
	term time.Duration
	// ended is called after each takeover, before anybody else has the screen.
	ended func()

	mu      sync.Mutex
	changes changes
	// current keeps actions waiting. It stays after its end, until its keys are up.
	current *takeover
	// seated is the one whose input the pictures may show. It outlasts its time as current if another follows at once.
	seated *takeover
	// past has the latest takeovers, the current one too.
	past []*takeover
	// onScreen counts the actions under way that a person would collide with, or be seen by.
	onScreen int
	queue    []*action
	draining bool
}

// takeover is one person's time in control.
type takeover struct {
	watch.Claim
	// life's cause is why it has ended.
	life  context.Context
	end   context.CancelCauseFunc
	lapse *time.Timer
	// ready is closed when the person has the input, and over when no key of theirs or of a predecessor's is down.
	ready, over chan struct{}
	bursts      chan burst
	// stuck, which is set before over, says why a key may be down all the same.
	stuck error
}

type burst struct {
	events []watch.Event
	done   chan error
}

func refuse(status int, format string, args ...any) error {
	return &problem.Document{Status: status, Detail: fmt.Sprintf(format, args...)}
}

var errUnknownTakeover = refuse(http.StatusGone, "the takeover has ended: take over again")

func (t *takeover) gone() error {
	return refuse(http.StatusGone, "the takeover has ended, since %v", context.Cause(t.life))
}

// claim begins or renews a takeover, and waits a moment for it to be ready.
func (c *control) claim(ctx context.Context, claim watch.Claim) (watch.Held, error) {
	t, err := c.hold(claim) //nolint:contextcheck // A takeover outlasts its claim.
	if err != nil {
		return watch.Held{}, err
	}
	var held watch.Held
	select {
	case <-t.ready:
		held.Ready = true
	case <-t.life.Done():
	case <-time.After(watch.Wait):
	case <-ctx.Done():
	}
	if t.life.Err() != nil {
		return watch.Held{}, t.gone()
	}
	return held, nil
}

func (c *control) hold(claim watch.Claim) (*takeover, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.named(claim.ID); known != nil {
		known.lapse.Reset(c.term)
		return known, nil
	}
	previous := c.current
	switch {
	case claim.Renew:
		return nil, errUnknownTakeover
	case c.draining:
		return nil, refuse(http.StatusConflict, "%v: take over when it is back", errDraining)
	case previous == nil || previous.life.Err() != nil:
	case claim.Granted && !previous.Granted:
		previous.end(fmt.Errorf("%s has taken control", claim.Person))
	default:
		return nil, refuse(http.StatusConflict, "%s has control: ask them to hand back", previous.Person)
	}
	t := &takeover{Claim: claim, ready: make(chan struct{}), over: make(chan struct{}), bursts: make(chan burst)}
	t.life, t.end = context.WithCancelCause(context.Background())
	t.lapse = time.AfterFunc(c.term, func() { t.end(errLapsed) })
	c.current = t
	c.past = append(c.past[max(len(c.past)+1-maxRemembered, 0):], t)
	c.changes.announce()
	go c.run(t, previous)
	return t, nil
}

func (c *control) named(id string) *takeover {
	if i := slices.IndexFunc(c.past, func(t *takeover) bool { return t.ID == id }); i >= 0 {
		return c.past[i]
	}
	return nil
}

func (c *control) find(id string) *takeover {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.named(id)
}

// run is the only user of a takeover's hands, so no input can follow the release of its keys.
func (c *control) run(t, previous *takeover) {
	if previous != nil {
		<-previous.over
	}
	if c.awaitActions(t.life) {
		c.lend(t)
	}
	t.lapse.Stop()
	c.ended()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seated = nil
	if c.current == t {
		c.current = nil
	}
	close(t.over)
	c.changes.announce()
}

func (c *control) awaitActions(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.onScreen > 0 && ctx.Err() == nil {
		c.changes.await(ctx, &c.mu, nil)
	}
	return ctx.Err() == nil
}

func (c *control) lend(t *takeover) {
	c.mu.Lock()
	c.seated = t
	c.mu.Unlock()
	hands, err := c.seat.Sit(t.life)
	if err != nil {
		t.end(fmt.Errorf("the device takes no input: %w", err))
		return
	}
	close(t.ready)
	for t.life.Err() == nil {
		select {
		case b := <-t.bursts:
			b.done <- t.send(hands, b.events)
		case <-t.life.Done():
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.life), releaseTimeout)
	defer cancel()
	if err := hands.Close(ctx); err != nil {
		slog.Warn("cannot release a person's keys and buttons", "error", err)
		t.stuck = refuse(http.StatusConflict, "the takeover has ended, but a key may still be down: %v", err)
	}
}

func (t *takeover) send(hands Hands, events []watch.Event) error {
	if t.life.Err() != nil {
		return t.gone()
	}
	switch err := hands.Do(t.life, events); {
	case err == nil:
		return nil
	case t.life.Err() != nil:
		return t.gone()
	default:
		return refuse(http.StatusUnprocessableEntity, "%v", err)
	}
}
