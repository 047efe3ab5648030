// Package client is one connection to an MCP server, over any transport. It matches responses to
// requests and knows whether a request can have reached the server. Payloads stay raw JSON.
package client

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	// MaxMessageBytes bounds one message from a server.
	MaxMessageBytes = 100 << 20
	// courtesyTimeout bounds what is sent only for the server's sake: a cancellation, a goodbye.
	courtesyTimeout = 2 * time.Second
)

// Options are what a Conn needs beyond its server's entry.
type Options struct {
	// Credentials, if set, take the place of the entry's.
	Credentials *Credentials
	// Instance names the connection to servers that keep state without MCP sessions.
	Instance string
	// Unrelated takes the messages that belong to no exchange. Its Notify must not block.
	Unrelated Handler
	Log       *slog.Logger
	// Budget, if set, makes room for the messages on a stream that exchanges share.
	Budget *budget.Budget
	// Stderr, if set, takes a child's stderr as it is, and errors then quote none of it.
	Stderr io.Writer
	// Transport, if set, carries the HTTP requests.
	Transport http.RoundTripper
	// HeardRun, if set, takes the frame.RunHeader of each response that has one. It must not block.
	HeardRun func(string)
	// Interrupted, if set, is called after a gap in the stream on which the server speaks unasked. It must not block.
	Interrupted func()
	// Direct ignores the proxy that the environment names.
	Direct bool
	// NoGate says that the server is not behind a gate, so that a gate's word from it is only relayed.
	NoGate bool
}

// carrier is a transport.
type carrier interface {
	// send hands over a message. With a request comes its exchange, which send marks as sent as soon
	// as the server can have acted on it. What comes back goes to Conn.receive.
	send(ctx context.Context, m jsonrpc.Message, ex *Exchange) error
	// close returns when the carrier has let go of its sockets or its process.
	close()
}

// Conn is a connection to a server. It is safe for concurrent use once Handshake has returned.
type Conn struct {
	opts    Options
	carrier carrier
	hello   Hello

	// life ends, with the cause, when the connection is of no more use.
	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	// open ends no later than life, when the connection takes no more requests.
	open   context.Context
	retire context.CancelCauseFunc

	// heard counts the messages from the server.
	heard atomic.Uint64
	// Since the server's last response, notified says that we have sent a notification, and abandonedUntil,
	// in Unix nanoseconds, how long it may be at work on a call whose caller has left.
	notified       atomic.Bool
	abandonedUntil atomic.Int64
	// listed is true once the server has listed its tools, and ignoresPing once it has done so in a ping's place.
	listed, ignoresPing atomic.Bool

	mu      sync.Mutex
	pending map[int64]*Exchange
	// calls counts the pending exchanges that end by themselves, which a subscription does not.
	calls int
	// quiet is closed when a retired connection has no call left.
	quiet chan struct{}
	// orphans are the errors without an id whose request is not known yet.
	orphans []*orphan
	// asking holds the server's requests to us that are not answered yet.
	asking map[string]context.CancelFunc
}

func newConn(def mcpfile.Server, opts Options) *Conn {
	if opts.Credentials == nil {
		opts.Credentials = NewCredentials(def)
	}
	c := &Conn{opts: opts, pending: map[int64]*Exchange{}, asking: map[string]context.CancelFunc{}}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.open, c.retire = context.WithCancelCause(c.life)
	return c
}

// Dial connects to an http, sse or stdio server. ctx bounds only the connecting.
func Dial(ctx context.Context, def mcpfile.Server, opts Options) (*Conn, error) {
	c := newConn(def, opts)
	var err error
	switch def.Type {
	case mcpfile.Stdio:
		err = startChild(c, def)
	case mcpfile.SSE:
		var w *wire
		if w, err = newWire(def, c.opts); err == nil {
			err = dialSSE(ctx, c, w)
		}
	default:
		c.carrier, err = newStreamable(c, def)
	}
	if err != nil {
		c.stop(err)
		c.workers.Wait()
		return nil, err
	}
	return c, nil
}

// background starts work that ends with the connection, and reports false if that has ended.
func (c *Conn) background(work func(context.Context)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.workers.Go(func() { work(c.life) })
	return true
}

// Context ends, with the cause, when the connection takes no more requests.
func (c *Conn) Context() context.Context { return c.open }

// Err says why the connection takes no more requests, or returns nil.
func (c *Conn) Err() error { return context.Cause(c.open) }

// Retire takes no more requests, and lets those under way go on.
func (c *Conn) Retire() { c.retire(ErrClosed) }

// Busy reports whether a request is under way.
func (c *Conn) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls > 0
}

// stop fails the exchanges under way.
func (c *Conn) stop(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(cause)
	for _, ex := range c.pending {
		ex.cancel(cause)
	}
}

// drain returns when a retired connection has no request under way, or ctx has ended.
func (c *Conn) drain(ctx context.Context) {
	c.mu.Lock()
	if c.calls == 0 {
		c.mu.Unlock()
		return
	}
	c.quiet = make(chan struct{})
	c.mu.Unlock()
	select {
	case <-c.quiet:
	case <-ctx.Done():
	}
}

// Close fails the exchanges under way, and returns when nothing of the connection is left.
func (c *Conn) Close() {
	c.stop(ErrClosed)
	c.carrier.close()
	c.workers.Wait()
}

// Isolated reports whether the server keeps this connection's state apart from that of others.
func (c *Conn) Isolated() bool {
	overHTTP, ok := c.carrier.(*streamable)
	return !ok || !overHTTP.wire.shared.Load() && (overHTTP.hasSession() || overHTTP.wire.honoursInstance.Load())
}

// Streamable reports whether the transport is streamable HTTP, where a session outlives its sockets.
func (c *Conn) Streamable() bool {
	_, ok := c.carrier.(*streamable)
	return ok
}
