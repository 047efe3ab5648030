package short

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

const (
	// patience is how long the rest of a request may take to come, before that is left to net/http.
	patience = 200 * time.Millisecond
	// lookDelay is the most by which a hang-up is noticed late.
	lookDelay = 20 * time.Millisecond
)

// conn is a connection for as long as its requests are short.
type conn struct {
	server *Server
	socket net.Conn
	// received has the bytes that no request has taken yet.
	received []byte

	mu sync.Mutex
	// busy is true from a request's first byte to its response's last. After retired, no other begins.
	busy, retired bool
	// timed is true while the socket has a deadline for reading, and due while timer is to call look.
	timed, due bool
	timer      *time.Timer
	// cancel is that of the running handler's context. watch, if set, gets what was read while that ran.
	cancel context.CancelFunc
	watch  chan []byte
}

func (c *conn) serve(base context.Context) {
	general := c.server.general
	c.limitReading(general.ReadHeaderTimeout)
	state, speaksHTTP1 := c.shakeHands()
	if !speaksHTTP1 {
		c.handOver()
		return
	}
	base = context.WithValue(general.ConnContext(base, c.socket), http.LocalAddrContextKey, c.socket.LocalAddr())
	remote := c.socket.RemoteAddr().String()
	for c.awaitRequest() {
		r := c.readShort()
		if r == nil {
			c.handOver()
			return
		}
		r.RemoteAddr, r.TLS = remote, state
		if !c.answer(base, r) {
			break
		}
	}
	_ = c.socket.Close()
}

// shakeHands returns a nil state without TLS. net/http gets a failure again, and reports it.
func (c *conn) shakeHands() (state *tls.ConnectionState, speaksHTTP1 bool) {
	secured, ok := c.socket.(*tls.Conn)
	if !ok {
		return nil, true
	}
	err := secured.Handshake()
	state = new(secured.ConnectionState())
	return state, err == nil && state.NegotiatedProtocol != "h2"
}

func (c *conn) handOver() {
	c.mu.Lock()
	c.busy = true
	c.mu.Unlock()
	c.limitReading(0)
	c.server.rest.give(c.socket, c.received)
}

func (c *conn) limitReading(limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limitReadingLocked(limit)
}

func (c *conn) limitReadingLocked(limit time.Duration) {
	if limit > 0 {
		_ = c.socket.SetReadDeadline(time.Now().Add(limit))
	} else if c.timed {
		_ = c.socket.SetReadDeadline(time.Time{})
	}
	c.timed = limit > 0
}

// receive reads once, with room for at least so many bytes in all.
func (c *conn) receive(room int) bool {
	have := len(c.received)
	c.received = slices.Grow(c.received, room-have)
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
	for len(c.received) < end {
		if !c.receive(end) {
			return nil
		}
	}
	r.Body = bodyOf(c.received[head:end])
	c.received = slices.Delete(c.received, 0, end)
	return r
}

// answer reports whether the connection can carry another request.
func (c *conn) answer(base context.Context, r *http.Request) bool {
	ctx, cancel := context.WithCancel(base)
	c.begin(cancel)
	w := newResponse(c, cancel)
	reusable := c.handle(w, r.WithContext(ctx)) && w.finish()
	w.release()
	cancel()
	return c.end() && reusable
}

func (c *conn) handle(w *response, r *http.Request) (returned bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // It is net/http's sentinel.
			c.server.general.ErrorLog.Printf("panic serving %s: %v\n%s", r.RemoteAddr, cause, debug.Stack())
		}
	}()
	c.server.general.Handler.ServeHTTP(w, r)
	return true
}

func (c *conn) begin(cancel context.CancelFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limitReadingLocked(0)
	c.cancel = cancel
	c.lookSoon()
}

// end reports whether the server takes more requests.
func (c *conn) end() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watch != nil {
		c.limitReadingLocked(time.Nanosecond)
		c.received = append(c.received, <-c.watch...)
		c.limitReadingLocked(0)
	}
	c.cancel, c.watch, c.busy = nil, nil, false
	c.lookSoon()
	return !c.retired
}

// lookSoon sets one timer for all the requests of the next moment.
func (c *conn) lookSoon() {
	switch {
	case c.due:
	case c.timer == nil:
		c.timer = time.AfterFunc(lookDelay, c.look)
	default:
		c.timer.Reset(lookDelay)
	}
	c.due = true
}

// look watches for a hang-up while a handler runs, and starts the timeout of an idle connection.
func (c *conn) look() {
	c.mu.Lock()
	c.due = false
	if !c.busy {
		c.limitReadingLocked(c.server.general.IdleTimeout)
	}
	cancel, watch := c.cancel, make(chan []byte, 1)
	if cancel == nil {
		c.mu.Unlock()
		return
	}
	c.watch = watch
	c.mu.Unlock()

	early := make([]byte, 1)
	n, err := c.socket.Read(early)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		cancel()
	}
	watch <- early[:n]
}

func (c *conn) isRetired() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.retired
}

// retire lets a request under way end.
func (c *conn) retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = true
	if !c.busy {
		c.cut()
	}
}

// cut says no goodbye in TLS, which could wait for a peer that does not read.
func (c *conn) cut() {
	socket := c.socket
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn()
	}
	_ = socket.Close()
}
