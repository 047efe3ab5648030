package gate

import (
	"context"
	"sync"
	"time"
)

// calls counts the exchanges that a drain waits for.
type calls struct {
	mu       sync.Mutex
	underWay map[*call]bool
	polled   map[position]*polled
	draining bool
	finished chan struct{} // closed once draining with none under way
}

type call struct {
	began  time.Time
	cancel context.CancelCauseFunc
}

func newCalls() *calls {
	return &calls{underWay: map[*call]bool{}, polled: map[position]*polled{}, finished: make(chan struct{})}
}

// begin admits a call unless the drain has started. An admitted call must end.
func (c *calls) begin(cancel context.CancelCauseFunc) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.draining {
		return nil
	}
	admitted := &call{began: time.Now(), cancel: cancel}
	c.underWay[admitted] = true
	return admitted
}

func (c *calls) end(admitted *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.underWay, admitted); c.draining && len(c.underWay) == 0 {
		close(c.finished)
	}
}

// busySince reports whether a call that began before then is still under way.
func (c *calls) busySince(then time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for admitted := range c.underWay {
		if admitted.began.Before(then) {
			return true
		}
	}
	return false
}

// abort gives up on the calls under way.
func (c *calls) abort(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for admitted := range c.underWay {
		admitted.cancel(cause)
	}
}

// drain admits no more calls, waits for those under way, and returns how many outlasted the wait.
func (c *calls) drain(timeout time.Duration) int {
	c.mu.Lock()
	if c.draining = true; len(c.underWay) == 0 {
		close(c.finished)
	}
	c.mu.Unlock()

	select {
	case <-c.finished:
	case <-time.After(timeout):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.underWay)
}
