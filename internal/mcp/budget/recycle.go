package budget

import (
	"context"
	"slices"
	"sync"
)

// A buffer that is used again while anything points into it would give one caller another's bytes. So a message's
// buffer is left to the collector, unless all of these hold:
//
//   - It is the claim's request, or its latest reply.
//   - The side that calls servers has said that a tool has given its result (Answered).
//   - For a request, nothing has it pinned. For a reply, it is that very result and has no other message.
//   - The door has copied its answer into a spool, and uses neither message again (Recycle).
//
// A door that recycles passes on copies of all that it takes from a large request, but for the arguments. The router
// copies whatever it keeps of arguments or of a result beyond the command's end.

// buffers are those of a claim's large messages. The budget's mu guards them.
type buffers struct {
	request, reply []byte
	answered       bool
	pins           int
}

// LoadRequest makes the contents of a spool the request that the claim was admitted for.
func (c *Claim) LoadRequest(s *Spool) ([]byte, error) {
	whole, err := s.unload()
	if err == nil && c.Budget().isReusable(len(whole)) {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		c.buffers.request = whole
	}
	return slices.Clip(whole), err
}

// Load makes the contents of a spool the reply, once there is room for that.
func (c *Claim) Load(ctx context.Context, s *Spool) ([]byte, error) {
	if s.Len() > Small {
		if err := c.Reply(ctx, s.Len()); err != nil {
			return nil, err
		}
	}
	whole, err := s.unload()
	if err == nil && c.Budget().isReusable(len(whole)) {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		c.buffers.reply, c.buffers.answered = whole, false
	}
	return slices.Clip(whole), err
}

// Pin keeps the request's buffer from being used again, unless unpin has been called by the time of Recycle.
func (c *Claim) Pin() (unpin func()) {
	if c == nil {
		return func() {}
	}
	add := func(pins int) {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		c.buffers.pins += pins
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

// Answered says that a tool has given its result, and holds until Settle. response is the message that has the
// result, or nil if that is not known.
func (c *Claim) Answered(response []byte) {
	if c == nil {
		return
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.buffers.answered = true
	if reply := c.buffers.reply; len(response) == 0 || reply != nil && &reply[0] != &response[0] {
		c.buffers.reply = nil
	}
}

// Recycle says that the caller reads no more of the request, or of the reply. Another message may be there at once.
func (c *Claim) Recycle() {
	if c == nil {
		return
	}
	c.budget.mu.Lock()
	had := c.buffers
	c.buffers = buffers{pins: had.pins}
	c.budget.mu.Unlock()
	if had.answered && had.reply != nil {
		c.budget.shelve(had.reply)
	}
	if had.answered && had.request != nil && had.pins == 0 {
		c.budget.shelve(had.request)
	}
}
