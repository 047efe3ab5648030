package gui

import (
	"context"
	"fmt"
	"net/http"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// release ends a takeover, if it has not ended yet, and waits until its keys are up.
func (c *control) release(ctx context.Context, id string) error {
	t := c.find(id)
	if t == nil {
		return nil
	}
	t.end(errHandedBack)
	select {
	case <-t.over:
		return t.stuck
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tidy ends a takeover, and waits for the actions that it held up, which must not meet the device's next holder.
func (c *control) tidy(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.current != nil || len(c.queue) > 0 || c.onScreen > 0 {
		if c.current != nil {
			c.current.end(errTidied)
		}
		if !c.changes.await(ctx, &c.mu, nil) {
			return fmt.Errorf("an action is still under way: %w", ctx.Err())
		}
	}
	return nil
}

// drain ends a takeover, lets no other begin, and waits until all keys are up.
func (c *control) drain() {
	c.mu.Lock()
	c.draining = true
	t := c.current
	c.mu.Unlock()
	if t != nil {
		t.end(errDraining)
		<-t.over
	}
}

// mayShow refuses the screen to all but the person who has control, if one has.
func (c *control) mayShow(viewer string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range []*takeover{c.current, c.seated} {
		if t != nil && t.Viewer != viewer {
			return refuse(http.StatusConflict, "%s, because %s has control of it: wait until they have handed back, "+
				"or use a token that console.watch names", watch.NotShown, t.Person)
		}
	}
	return nil
}

// holder names the person who has control, if one has.
func (c *control) holder() (person string, taken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		return "", false
	}
	return c.current.Person, true
}
