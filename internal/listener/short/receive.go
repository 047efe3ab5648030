package short

import (
	"bytes"
	"net/http"
	"slices"
	"time"
)

// patience is how long the rest of a request may take to come, before that is left to net/http.
const patience = 200 * time.Millisecond

// receive reads once, with room for at least so many bytes in all.
func (c *conn) receive(room int) bool {
	have := len(c.received)
	if cap(c.received) < room {
		c.received = append(make([]byte, 0, room), c.received...)
	}
	n, _ := c.socket.Read(c.received[have:cap(c.received)])
	c.received = c.received[:have+n]
	return n > 0
}

func (c *conn) awaitRequest() bool {
	for c.skipLineBreaks(); len(c.received) == 0; c.skipLineBreaks() {
		if !c.receive(maxHead) {
			return false
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy = true
	return !c.retired
}

// skipLineBreaks is for the clients that send one after a body.
func (c *conn) skipLineBreaks() {
	breaks := len(c.received) - len(bytes.TrimLeft(c.received, "\r\n"))
	c.received = slices.Delete(c.received, 0, breaks)
}

// readShort returns a whole request, or else nil, and has then taken nothing.
func (c *conn) readShort() *http.Request {
	r, head, v := parseHead(c.received)
	if v == incomplete || v == isShort && len(c.received) < head+int(r.ContentLength) {
		c.limitReading(patience)
	}
	for v == incomplete && c.receive(maxHead) {
		r, head, v = parseHead(c.received)
	}
	if v != isShort {
		return nil
	}
	end := head + int(r.ContentLength)
	if !c.receiveUpTo(end) && c.isRetired() {
		c.limitReading(0) // net/http takes no more requests, and this one has begun.
		c.receiveUpTo(end)
	}
	if len(c.received) < end {
		return nil
	}
	r.Body = bodyOf(c.received[head:end])
	if cap(c.received) > maxHead {
		c.received = bytes.Clone(c.received[end:]) // An idle connection is not to keep the room.
	} else {
		c.received = slices.Delete(c.received, 0, end)
	}
	return r
}

func (c *conn) receiveUpTo(end int) bool {
	for len(c.received) < end {
		if !c.receive(end) {
			return false
		}
	}
	return true
}
