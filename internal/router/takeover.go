package router

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router/activity"
	"github.com/saucer-mcp/saucer/internal/router/leases"
)

const (
	// renewEvery lets a few claims be lost within one term. Until the screen is the person's, it is readyEvery.
	renewEvery, readyEvery = watch.Term / 6, 100 * time.Millisecond
	// claimTimeout leaves a server the time to wait for actions under way. releaseTimeout is what a takeover
	// may add to a shutdown.
	claimTimeout, releaseTimeout = watch.Term / 2, watch.Term / 3
)

// errHandedBack is the one end of a takeover that is no failure.
var errHandedBack = errors.New("the person handed back")

// Takeover is a person's control of one screen.
type Takeover struct {
	// ID names it in the requests with input.
	ID string

	screens *Screens
	caller  Caller
	asked   Sight
	at      sight
	// way stays the same throughout, so that no takeover passes on to another lease.
	way   link
	claim watch.Claim

	ready, done chan struct{}
	why         error
}

// Ready is closed when the agent's actions that were under way have ended.
func (t *Takeover) Ready() <-chan struct{} { return t.ready }

// Done is closed when the takeover has ended, and is on record.
func (t *Takeover) Done() <-chan struct{} { return t.done }

// Why says why it has ended, once it is Done.
func (t *Takeover) Why() string { return t.why.Error() }

// TakeOver holds up every action on a screen, and every look at it, until ctx ends, or the caller's right does.
func (s *Screens) TakeOver(ctx context.Context, caller Caller, asked Sight) (*Takeover, error) {
	at, err := s.router.sightOf(ctx, caller, asked, watch.Control)
	if err != nil {
		return nil, err
	}
	person := cmp.Or(s.router.nameOf(caller), "someone at the console")
	t := &Takeover{
		ID: rand.Text(), screens: s, caller: caller, asked: asked, at: at,
		claim: watch.Claim{
			ID: rand.Text(), Person: person, Viewer: s.viewerOf(caller, asked), Granted: at.rights.TakeOver,
		},
		ready: make(chan struct{}), done: make(chan struct{}),
	}
	held, err := t.start(ctx)
	if err != nil {
		return nil, err
	}
	if !s.router.work(func() { t.run(ctx, held) }) {
		t.release()
		return nil, problemf(http.StatusServiceUnavailable, "%v", ErrClosed)
	}
	return t, nil
}

// start makes the first claim. Without an error, release must follow.
func (t *Takeover) start(ctx context.Context) (held watch.Held, err error) {
	for tries := 1; ; tries++ {
		if t.way, err = t.screens.linkTo(ctx, t.at); err != nil {
			return held, err
		}
		if held, err = t.hold(ctx); err == nil {
			t.claim.Renew = true
			return held, nil
		}
		t.release() // The claim may have arrived.
		// The holder may have a newer lease than that of a link which was kept.
		if tries > 1 || !errors.Is(err, leases.ErrNoPod) {
			return held, t.at.explain(err)
		}
	}
}

func (t *Takeover) hold(ctx context.Context) (watch.Held, error) {
	held, err := t.send(ctx, t.claim)
	return held, t.screens.router.diagnose(ctx, t.at, t.way, err)
}

func (t *Takeover) send(ctx context.Context, claim watch.Claim) (watch.Held, error) {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	body, _ := json.Marshal(claim) // Strings and booleans always encode.
	return client.ReadWatch[watch.Held](ctx, t.way.conn, client.WatchRequest{What: watch.Control, Body: body})
}

func (t *Takeover) release() {
	claim := t.claim
	claim.Release = true
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	_, _ = t.send(ctx, claim) // Without it, the claim ends with its term.
	t.way.release()
}

func (t *Takeover) run(ctx context.Context, held watch.Held) {
	defer close(t.done)
	s, r := t.screens, t.screens.router
	r.recordUnsent(t.at.request(t.caller, MethodTakeoverStart), t.at.outcome())
	request := t.at.request(t.caller, MethodTakeover)
	record := r.begin(&request)
	request.shown.Place(activity.Place{
		Lease: t.at.computer.Lease, Computer: t.at.holder.Computer, Server: t.at.Namespace, Device: t.at.device(),
	})
	if t.way.instance != nil {
		if computer := r.computers.Use(*t.way.instance); computer != nil {
			defer computer.Release()
		}
	}

	s.mu.Lock()
	s.takeovers[t.ID] = t
	s.mu.Unlock()
	t.why = t.keep(ctx, held)
	s.mu.Lock()
	delete(s.takeovers, t.ID)
	s.mu.Unlock()
	t.release()

	outcome := t.at.outcome()
	if !errors.Is(t.why, errHandedBack) {
		outcome = outcome.failed(Ended, t.Why())
	}
	r.end(record, &request, outcome)
}

// keep renews the claim, and returns why it has stopped.
func (t *Takeover) keep(ctx context.Context, held watch.Held) error {
	r := t.screens.router
	ctx, release := r.UntilRevoked(ctx, t.caller.Identity)
	defer release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.life, func() { cancel(ErrClosed) })()

	due := time.NewTicker(readyEvery)
	defer due.Stop()
	for renewed, ready := time.Now(), false; ; {
		if held.Ready && !ready {
			ready = true
			close(t.ready)
			due.Reset(renewEvery)
		}
		if err := t.awaitAllowed(ctx, due.C); err != nil {
			return err
		}
		began := time.Now()
		var err error
		if held, err = t.hold(ctx); err == nil {
			renewed = began
		} else if ctx.Err() == nil && (isFinal(err) || time.Since(renewed) > watch.Term) {
			return t.at.explain(err)
		}
	}
}

// awaitAllowed waits for the next renewal, and meanwhile follows the file and the policy.
func (t *Takeover) awaitAllowed(ctx context.Context, due <-chan time.Time) error {
	for {
		changed := t.screens.router.Changed()
		err := t.allowed(ctx)
		switch cause := context.Cause(ctx); {
		case errors.Is(cause, context.Canceled):
			return errHandedBack
		case cause != nil:
			return cause
		case err != nil:
			return err
		}
		select {
		case <-due:
			return nil
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (t *Takeover) allowed(ctx context.Context) error {
	now, err := t.screens.router.sightOf(ctx, t.caller, t.asked, watch.Control)
	switch {
	case err != nil:
		return err
	case now.shared != t.at.shared:
		return problemf(http.StatusGone, "the entry of server %s has changed: take over again", t.at.Namespace)
	case t.claim.Granted && !now.rights.TakeOver:
		return forbiddenError("this caller's grant has ended: " + grantAdvice(t.caller, "takeOver"))
	}
	return nil
}

// isFinal tells a claim that was refused from one that was lost on its way.
func isFinal(err error) bool {
	refusal, refused := errors.AsType[*problem.Document](err)
	return errors.Is(err, leases.ErrNoPod) || refused && refusal.Status < http.StatusInternalServerError
}
