package gui

import (
	"context"
	"sync"
	"time"
)

// changes is a sync.Cond whose waits can end with a context. Its users hold the lock that guards their state.
type changes struct{ next chan struct{} }

func (c *changes) announce() {
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}

// await lets go of the lock until the next change, or until due, which may be nil. It is false once ctx has ended.
func (c *changes) await(ctx context.Context, lock *sync.Mutex, due <-chan time.Time) bool {
	if c.next == nil {
		c.next = make(chan struct{})
	}
	next := c.next
	lock.Unlock()
	select {
	case <-next:
	case <-due:
	case <-ctx.Done():
	}
	lock.Lock()
	return ctx.Err() == nil
}
