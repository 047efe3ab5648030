package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// Do sends a request and returns its result. A server's refusal is a *jsonrpc.Error. When ctx ends
// first, the server is told to stop.
func (c *Conn) Do(ctx context.Context, ex *Exchange) (json.RawMessage, error) {
	ex.ctx, ex.cancel = context.WithCancelCause(ctx)
	defer ex.finish()
	if err := c.remember(ex); err != nil {
		return nil, err
	}
	defer c.forget(ex)

	overHTTP, ok := c.carrier.(*streamable)
	ex.gated = ok && ex.acts() && (ex.recovers || overHTTP.wire.gates.names() != nil)
	if !ex.gated {
		if err := ex.leaveWithoutGate(); err != nil {
			return nil, err
		}
	}
	result, err := c.await(ctx, ex)
	err = c.weighRefusal(ctx, ex, err)
	ex.noteUnsent()
	if ex.Once != nil {
		ex.Once.Repeated = ex.foreign.Load()
	}
	if KindOf(err) == Gone {
		c.retire(err)
	}
	return result, err
}

func (c *Conn) await(ctx context.Context, ex *Exchange) (json.RawMessage, error) {
	ex.sending.Store(true)
	m := jsonrpc.Message{ID: ex.ID(), Method: ex.method, Params: ex.Params, Fields: ex.Fields}
	err := c.carrier.send(ex.ctx, m, ex)
	ex.sending.Store(false)
	if err != nil {
		err = c.weigh(ctx, ex, err)
	}
	if err == nil && len(ex.reply) == 0 {
		select {
		case reply := <-ex.reply:
			return c.outcome(ex, reply)
		case <-ex.ctx.Done():
		}
	}
	switch {
	case len(ex.reply) > 0:
		return c.outcome(ex, <-ex.reply)
	case ctx.Err() != nil:
		c.abandon(ctx, ex)
		c.withdraw(ex, Ended(ctx))
		return nil, Ended(ctx)
	case c.life.Err() != nil:
		return nil, context.Cause(c.life)
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && !ex.acts() {
		return c.outcome(ex, jsonrpc.Message{Error: refusal})
	}
	return nil, err
}

// outcome redacts the refusals that become a server's last error, and so reach the log and every caller.
func (c *Conn) outcome(ex *Exchange, reply jsonrpc.Message) (json.RawMessage, error) {
	if reply.Error != nil && (ex.method == mcp.MethodInitialize || ex.method == mcp.MethodServerDiscover || ex.isHousekeeping()) {
		reply.Error.Message = c.opts.Credentials.redactor.Text(reply.Error.Message)
	}
	ex.Outline = reply.Outline
	return reply.Outcome()
}

func (c *Conn) remember(ex *Exchange) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.Err(); err != nil && (!ex.proves || c.life.Err() != nil) {
		return err
	}
	c.pending[ex.id] = ex
	if ex.method != mcp.MethodSubscriptionsListen {
		c.calls++
	}
	return nil
}

func (c *Conn) forget(ex *Exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, ex.id)
	c.ruleOut(ex)
	if ex.method != mcp.MethodSubscriptionsListen {
		c.calls--
		if c.calls == 0 && c.quiet != nil {
			close(c.quiet)
		}
	}
}

// withdraw tells the server to stop working on a request.
func (c *Conn) withdraw(ex *Exchange, reason error) {
	// In the stateless revision, closing the response stream was the cancellation. A gate sends its own.
	if !ex.Sent() || ex.gated || ex.greets || c.hello.Protocol == "" || c.Streamable() && c.Stateless() {
		return
	}
	ctx, cancel := context.WithTimeout(c.life, courtesyTimeout)
	defer cancel()
	// The caller is told that the request may have run, which holds whether or not this arrives.
	_ = c.Notify(ctx, mcp.MethodNotificationCancelled, fmt.Appendf(nil, `{"requestId":%d,"reason":%s}`, ex.id, rawjson.String(reason.Error())))
}

// Notify sends a notification.
func (c *Conn) Notify(ctx context.Context, method mcp.MCPMethod, params json.RawMessage) error {
	c.notified.Store(true)
	return c.carrier.send(ctx, jsonrpc.Message{Method: method, Params: params}, nil)
}

// find returns the exchange of a request id or a progress token, or nil.
func (c *Conn) find(id string) *Exchange {
	number, _ := strconv.ParseInt(id, 10, 64)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[number]
}
