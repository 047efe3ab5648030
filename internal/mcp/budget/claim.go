package budget

import (
	"context"
	"slices"
)

// Claim is one request's part of a budget. It has one reply at a time. A nil Claim counts nothing.
type Claim struct {
	budget *Budget

	// The budget's mu guards these.
	admitted, closed bool
	held, passing    int
	quota            *Quota
	buffers          buffers
}

type key struct{}

// With returns a context that carries the claim.
func With(ctx context.Context, c *Claim) context.Context { return context.WithValue(ctx, key{}, c) }

// From returns a context's claim, or nil.
func From(ctx context.Context) *Claim {
	c, _ := ctx.Value(key{}).(*Claim)
	return c
}

// Hold takes more bytes until Release, and reports whether there was room.
func (c *Claim) Hold(more int) bool {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.hold(more)
}

func (c *Claim) hold(more int) bool {
	limit := maxHeld
	if c.held+more <= smallHeld {
		limit += reserve
	}
	if more > 0 && c.budget.held+more > limit || !c.quota.hasRoom(more, c.held+more) {
		return false
	}
	c.held += more
	c.budget.addHeld(more)
	if c.quota != nil {
		c.quota.held += more
	}
	c.budget.recallIfShort()
	return true
}

// Reply waits until the reply may have a size. It fails only when ctx ends.
// From then until Settle or Release, the caller waits for no peer.
func (c *Claim) Reply(ctx context.Context, size int) error {
	if c == nil {
		return nil
	}
	b := c.budget
	b.mu.Lock()
	before := c.passing
	var w *waiter
	if size > before && !c.closed && !b.grant(c, size) {
		w = &waiter{c, size, make(chan struct{})}
		b.waiting = append(b.waiting, w)
	}
	b.mu.Unlock()
	if w != nil {
		if err := b.await(ctx, w); err != nil {
			return err
		}
	}
	sweep(before, size)
	return nil
}

func (b *Budget) await(ctx context.Context, w *waiter) error {
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		b.waiting = slices.DeleteFunc(b.waiting, func(other *waiter) bool { return other == w })
		return context.Cause(ctx)
	}
}

// Budget returns what the claim is a part of.
func (c *Claim) Budget() *Budget {
	if c == nil {
		return nil
	}
	return c.budget
}

// Spool returns an empty spool of the claim's budget.
func (c *Claim) Spool() *Spool { return c.Budget().Spool() }

// Settle says that the reply is gone, or is in a spool now.
func (c *Claim) Settle() {
	if c == nil {
		return
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.budget.settle(c)
}

// HandOver makes a large reply that of another claim, unless that is closed or has one, and reports
// whether it did.
func (c *Claim) HandOver(to *Claim) bool {
	if c == nil || to == nil || c == to {
		return false
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.passing <= Small || to.closed || to.passing > Small {
		return false
	}
	to.passing, c.passing = c.passing, 0
	to.buffers.reply, to.buffers.answered, c.buffers.reply = c.buffers.reply, false, nil
	if b.overdrawn == c {
		b.overdrawn = to
	}
	return true
}

// Release gives back the memory of a request whose answer is in a spool. It still counts as under way.
func (c *Claim) Release() {
	if c == nil {
		return
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.release()
}

func (c *Claim) release() {
	c.leaveQuota()
	c.budget.addHeld(-c.held)
	c.held, c.buffers.request = 0, nil
	c.budget.settle(c)
}

// Close gives everything back.
func (c *Claim) Close() {
	if c == nil {
		return
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	if c.admitted {
		c.budget.requests--
	}
	c.admitted, c.closed = false, true
	c.release()
}
