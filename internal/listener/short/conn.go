package short

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"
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
	defer func() {
		if cause := recover(); cause != nil {
			c.logPanic(cause)
			_ = c.socket.Close()
		}
	}()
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

func (c *conn) logPanic(cause any) {
	if cause != http.ErrAbortHandler { //nolint:errorlint // It is net/http's sentinel.
		c.server.general.ErrorLog.Printf("panic serving %s: %v\n%s", c.socket.RemoteAddr(), cause, debug.Stack())
	}
}

// shakeHands returns a nil state without TLS. A failed handshake is left to net/http, which logs it.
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

// answer reports whether the connection can carry another request.
func (c *conn) answer(base context.Context, r *http.Request) (reusable bool) {
	ctx, cancel := context.WithCancel(base)
	w := newResponse(c, cancel)
	c.begin(cancel)
	defer func() {
		w.release()
		cancel()
		reusable = c.end() && reusable
	}()
	c.server.general.Handler.ServeHTTP(w, r.WithContext(ctx))
	return w.finish()
}

func (c *conn) begin(cancel context.CancelFunc) {
	// A request may have waited long, as for a process that was frozen, and its handler be over before look.
	if socket, ok := Beneath(c.socket).(*net.TCPConn); ok && HasHungUp(socket) {
		cancel()
	}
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
func (c *conn) cut() { _ = Beneath(c.socket).Close() }
