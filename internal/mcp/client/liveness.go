package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// Heard counts the server's messages. While it grows, the server is alive.
func (c *Conn) Heard() uint64 { return c.heard.Load() }

// maxAbandoned bounds how long a call whose caller has left explains a server's silence.
const maxAbandoned = 10 * time.Minute

// abandon notes a call that its server may go on with: one with a single thread reads no cancellation.
func (c *Conn) abandon(ctx context.Context, ex *Exchange) {
	if !ex.acts() || !ex.Sent() {
		return
	}
	until := time.Now().Add(maxAbandoned)
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(until) {
		until = deadline
	}
	// The first counts, or callers that keep leaving would keep a dead server in use.
	c.abandonedUntil.CompareAndSwap(0, until.UnixNano())
}

// BusySince reports whether the server may be at work on a call that began before then.
func (c *Conn) BusySince(then time.Time) bool {
	if time.Now().UnixNano() < c.abandonedUntil.Load() {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ex := range c.pending {
		if ex.acts() && ex.began.Before(then) {
			return true
		}
	}
	return false
}

// Stopped reports whether the server is a child that a signal has stopped, itself or a process of its group.
func (c *Conn) Stopped() bool {
	process, ok := c.carrier.(*child)
	return ok && process.family.stopped()
}

// Kill fails the requests under way, and ends a child without asking it. Close must still follow.
func (c *Conn) Kill(cause error) {
	c.stop(&fault{cause, Gone})
	if process, ok := c.carrier.(*child); ok {
		select {
		case <-process.exited:
		default:
			process.family.kill()
		}
	}
}

// RenewSockets sends later requests on new sockets, in case those in use lead nowhere. It reports false
// for a connection that is one stream or process, and so has no others.
func (c *Conn) RenewSockets() bool {
	overHTTP, ok := c.carrier.(*streamable)
	if ok {
		if old := overHTTP.wire.pool.Swap(nil); old != nil {
			old.CloseIdleConnections()
		}
	}
	return ok
}

// pingPatience is how long a ping gets before the server is also asked for its tools.
const pingPatience = time.Second

// Ping reports whether the session still answers. Some servers never answer a method that they lack, and those
// are asked for their tools instead.
func (c *Conn) Ping(ctx context.Context) error {
	switch {
	case c.Stateless():
		return c.askAlive(ctx, mcp.MethodServerDiscover) // That revision has no ping.
	case c.ignoresPing.Load():
		return c.askAlive(ctx, mcp.MethodToolsList)
	}
	ctx, cancel := context.WithCancel(ctx)
	var (
		listing sync.WaitGroup
		listed  bool
	)
	listing.Go(func() {
		listed = idle.Sleep(ctx, pingPatience) == nil && c.askAlive(ctx, mcp.MethodToolsList) == nil
		if listed {
			_ = idle.Sleep(ctx, lingerTimeout) // A server that was only busy answers both.
			cancel()
		}
	})
	err := c.askAlive(ctx, mcp.MethodPing)
	cancel()
	listing.Wait()
	if err != nil && listed {
		c.ignoresPing.Store(true)
		return nil
	}
	return err
}

func (c *Conn) askAlive(ctx context.Context, method mcp.MCPMethod) error {
	_, err := c.Do(ctx, c.OwnExchange(method, nil))
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == mcp.METHOD_NOT_FOUND && !c.Stateless() {
		return nil // Servers that were written by hand often lack it, and that is an answer too.
	}
	return err
}
