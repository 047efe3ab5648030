package client

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// maxAsking bounds the server's requests that wait for an answer.
const maxAsking = 256

// receiveAll takes a message or a batch of them, and reports whether data was either.
func (c *Conn) receiveAll(data []byte, via *Exchange, from *budget.Claim) bool {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	m, err := jsonrpc.ParseMended(data)
	if err == nil {
		c.receive(m, via, from)
		return true
	}
	if rawjson.IsObject(data) || !rawjson.Valid(data) {
		return false
	}
	received := false
	for item := range rawjson.Items(data) {
		if m, err := jsonrpc.ParseMended(item); err == nil {
			c.receive(m, via, from)
			received = true
		}
	}
	return received
}

// receive takes a message from the server, and never blocks. via is the exchange on whose response
// stream it came, where the transport has those. from is the claim of a stream that exchanges share.
func (c *Conn) receive(m jsonrpc.Message, via *Exchange, from *budget.Claim) {
	c.heard.Add(1)
	switch {
	case via != nil && via.foreign.Load():
		via.overhear(m)
	case via == nil && lacksID(m):
		c.adoptOrphan(m.Error)
	case m.IsResponse():
		c.notified.Store(false)
		c.abandonedUntil.Store(0)
		ex := c.find(rawjson.View(m.ID).String())
		if m.ID == nil || lacksID(m) {
			ex = via // An error about a request that the server could not read.
		} else if stream, ok := c.carrier.(*sse); ok && ex == nil {
			ex = stream.findAstray(rawjson.View(m.ID).String())
		}
		if ex != nil {
			ex.adopt(from, via == nil)
			ex.answer(m)
		}
	case m.IsRequest():
		c.asked(m, via)
	case m.Method == mcp.MethodNotificationCancelled:
		c.stopAsking(rawjson.ParseObject(m.Params).Get("requestId"))
	default:
		if ex := c.concerned(m, via); ex != nil {
			ex.notify(m)
		} else if c.opts.Unrelated != nil && m.Method != mcp.MethodNotificationProgress {
			c.opts.Unrelated.Notify(m.Method, m.Params)
		}
	}
}

// overhear takes a message on the stream of another connection's request, which stands in for ex.
func (ex *Exchange) overhear(m jsonrpc.Message) {
	switch {
	case m.IsResponse():
		ex.answer(m)
	case m.Method == mcp.MethodNotificationProgress:
		ex.notify(m)
	}
}

// receiveMalformed fails the exchange that a malformed response names, which would else wait for all
// of its timeout. Python, for one, writes NaN into JSON.
func (c *Conn) receiveMalformed(data []byte, via *Exchange) {
	fields := gjson.GetManyBytes(data, "jsonrpc", "method", "id")
	if fields[0].Str != mcp.JSONRPC_VERSION || fields[1].Exists() {
		return
	}
	ex := via
	if via == nil || !via.foreign.Load() {
		ex = c.find(fields[2].String())
	}
	if ex != nil {
		ex.answer(jsonrpc.Message{Error: jsonrpc.Errorf(mcp.PARSE_ERROR, "its response is not valid JSON-RPC; the command may have run")})
	}
}

// concerned returns the exchange that a notification is about, or nil.
func (c *Conn) concerned(m jsonrpc.Message, via *Exchange) *Exchange {
	params := rawjson.ParseObject(m.Params)
	switch subscription := rawjson.ParseObject(params.Get("_meta")).Get(mcp.MetaKeySubscriptionID); {
	case m.Method == mcp.MethodNotificationProgress:
		return c.find(rawjson.View(params.Get("progressToken")).String())
	case subscription != nil:
		return c.find(rawjson.View(subscription).String())
	case m.Method == mcp.MethodNotificationMessage:
		return c.origin(via)
	}
	return nil
}

// origin returns the exchange that led to a log message or a request. Where the transport does not
// say, it is known only while all work under way is one client's.
func (c *Conn) origin(via *Exchange) *Exchange {
	if via != nil {
		return via
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var newest *Exchange
	for _, ex := range c.pending {
		switch {
		case ex.isHousekeeping():
		case newest != nil && (ex.Owner == "" || ex.Owner != newest.Owner):
			return nil
		case newest == nil || ex.id > newest.id:
			newest = ex
		}
	}
	return newest
}

func (ex *Exchange) isHousekeeping() bool {
	return strings.HasSuffix(string(ex.method), "/list") || ex.method == mcp.MethodSubscriptionsListen || ex.method == mcp.MethodPing
}

// asked answers a request of the server, in the background.
func (c *Conn) asked(m jsonrpc.Message, via *Exchange) {
	parent, handler, leave := c.life, c.opts.Unrelated, func() {}
	if ex := c.origin(via); ex != nil && ex.join() {
		parent, handler, leave = ex.ctx, ex.Handler, ex.workers.Done
	}
	ctx, cancel := context.WithCancel(parent)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil || len(c.asking) >= maxAsking || c.asking[string(m.ID)] != nil {
		cancel()
		leave()
		return
	}
	c.asking[string(m.ID)] = cancel
	c.workers.Go(func() {
		result, err := ask(ctx, handler, m)
		leave()
		if c.stopAsking(m.ID) {
			ctx, cancel := context.WithTimeout(c.life, 10*courtesyTimeout)
			defer cancel()
			// A server that misses its answer fails the call that asked.
			_ = c.carrier.send(ctx, jsonrpc.Response(m.ID, result, err), nil)
		}
	})
}

func ask(ctx context.Context, handler Handler, m jsonrpc.Message) (json.RawMessage, error) {
	switch {
	case m.Method == mcp.MethodPing:
		return json.RawMessage("{}"), nil
	case handler == nil:
		return nil, NobodyAnswers(m.Method)
	}
	return handler.Ask(ctx, m.Method, m.Params)
}

// NobodyAnswers is the answer to a server's request that no client can take.
func NobodyAnswers(method mcp.MCPMethod) error {
	return jsonrpc.Errorf(mcp.METHOD_NOT_FOUND, "there is no client here that answers %.100s", method)
}

// stopAsking reports whether the server was still waiting for the answer.
func (c *Conn) stopAsking(id json.RawMessage) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	cancel := c.asking[string(id)]
	if cancel != nil {
		cancel()
		delete(c.asking, string(id))
	}
	return cancel != nil
}
