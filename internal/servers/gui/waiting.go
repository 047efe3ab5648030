package gui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	// maxWaiting bounds the requests that a takeover keeps in memory.
	maxWaiting = 256
	// reminder is how often a waiting action's caller is told why it waits.
	reminder = 2 * time.Second
	// headStart is how long an action that has waited keeps the next one back, unless it ends sooner. That keeps
	// their order, and a long command still holds up nobody.
	headStart = 500 * time.Millisecond
	// maxMargin is the time that a refusal gets to reach a caller before that caller gives up.
	maxMargin = 500 * time.Millisecond
)

// action is a call or an upload that changes something, or that shows the screen.
type action struct {
	// onScreen is false for one that can neither collide with a person's input nor show it.
	onScreen bool
	// looks is true for one that changes nothing.
	looks bool
	// patience, unless it is zero, is how long its caller waits.
	patience time.Duration
	// report tells its caller how it is doing, and must not block.
	report func(message string)

	// queued is set if it could not start at once.
	queued bool
}

// admit waits until no person has control, and the actions that came earlier have started. Its error proves
// that the action has not run. Otherwise the caller runs it, and then calls done.
func (c *control) admit(ctx context.Context, a *action) (done func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil || len(c.queue) > 0 {
		if err := c.awaitTurn(ctx, a); err != nil {
			c.dequeue(a)
			return nil, err
		}
		time.AfterFunc(headStart, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.dequeue(a)
		})
	}
	if a.onScreen {
		c.onScreen++
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if a.onScreen {
			c.onScreen--
		}
		c.dequeue(a)
	}, nil
}

func (c *control) dequeue(a *action) {
	c.queue = slices.DeleteFunc(c.queue, func(other *action) bool { return other == a })
	c.changes.announce()
}

func (c *control) awaitTurn(ctx context.Context, a *action) error {
	if len(c.queue) >= maxWaiting {
		return c.notRun(a)
	}
	c.queue, a.queued = append(c.queue, a), true
	if a.patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.patience-min(a.patience/10, maxMargin))
		defer cancel()
	}
	var told *takeover
	var remindAt time.Time
	for c.current != nil || c.queue[0] != a {
		var due <-chan time.Time
		if c.current != nil {
			if told != c.current || !time.Now().Before(remindAt) {
				told, remindAt = c.current, time.Now().Add(reminder)
				a.report(fmt.Sprintf("%s: %s has control of the screen", watch.WaitingFor, told.Person))
			}
			due = time.After(time.Until(remindAt))
		}
		if !c.changes.await(ctx, &c.mu, due) {
			return c.notRun(a)
		}
	}
	if told != nil {
		a.report(watch.GoingOn)
	}
	return nil
}

func (c *control) notRun(a *action) error {
	what, next := watch.NotRun, "look at the screen, and send it again"
	if a.looks {
		what, next = watch.NotShown, "send the call again, which is safe since it did nothing"
	}
	if c.current == nil {
		return fmt.Errorf("%s, because the call waited behind those that a person's takeover had held up: %s",
			what, next)
	}
	return fmt.Errorf("%s, because %s has control of the screen: when they have handed back, %s",
		what, c.current.Person, next)
}
