package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// client calls the echo tool through one target. Like any real client, it decodes each reply.
type client struct {
	url, token, tool string
	// batches is true for /v1/execute. Every other target speaks MCP.
	batches bool
	session string
	// stateless is true for a client that lists tools in the revision without sessions.
	stateless bool
}

var (
	transport = &http.Transport{MaxIdleConnsPerHost: 2 * callers, DisableCompression: true}
	lastID    atomic.Int64
	buffers   = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// post decodes the response, unless reply is nil.
func (c *client) post(ctx context.Context, body string, reply any) (http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+c.token)
	if !c.batches {
		request.Header.Set("Accept", "application/json, text/event-stream")
		request.Header.Set("Mcp-Protocol-Version", revision)
	}
	c.addStatelessHeaders(request.Header)
	if c.session != "" {
		request.Header.Set("Mcp-Session-Id", c.session)
	}
	resp, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	_, err = buffer.ReadFrom(resp.Body)
	data := buffer.Bytes()
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("%s: %.200q", resp.Status, data)
	case reply == nil:
		return resp.Header, nil
	case strings.HasPrefix(resp.Header.Get("Content-Type"), frame.EventStream):
		events := frame.NewReader(buffer, len(data))
		for event, err := events.Event(); err == nil; event, err = events.Event() {
			data = event.Data
		}
	}
	return resp.Header, json.Unmarshal(data, reply)
}

func (c *client) connect(ctx context.Context) error {
	if !c.batches {
		if err := c.initialize(ctx); err != nil {
			return err
		}
	}
	return c.call(ctx, 0)
}

func (c *client) initialize(ctx context.Context) error {
	c.session = ""
	header, err := c.post(ctx, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"`+revision+
		`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`, nil)
	if err != nil {
		return err
	}
	c.session = header.Get("Mcp-Session-Id")
	_, err = c.post(ctx, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, nil)
	return err
}

// call fails unless the reply has this call's own text, and every byte of the padding.
func (c *client) call(ctx context.Context, pad int) error {
	id := strconv.FormatInt(lastID.Add(1), 10)
	want := "call " + id + "."
	got, err := c.send(ctx, id, fmt.Sprintf(`{"text":%q,"pad":%d}`, want, pad))
	if rest, ok := strings.CutPrefix(got, want); err == nil && (!ok || rest != padding[:pad]) {
		return fmt.Errorf("the reply to %q is wrong: %d bytes, %.100q", want, len(got), got)
	}
	return err
}

func (c *client) send(ctx context.Context, id, arguments string) (string, error) {
	if c.batches {
		return c.execute(ctx, id, arguments)
	}
	return c.callTool(ctx, id, arguments)
}

func (c *client) callTool(ctx context.Context, id, arguments string) (string, error) {
	var reply struct {
		response[toolResult]
		Error json.RawMessage
	}
	_, err := c.post(ctx, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, c.tool, arguments), &reply)
	if err != nil {
		return "", err
	}
	if string(reply.ID) != id || reply.Result.IsError || len(reply.Result.Content) != 1 {
		return "", fmt.Errorf("call %s failed: id %s, error %.200s, content %.200v", id, reply.ID, reply.Error, reply.Result.Content)
	}
	return reply.Result.Content[0].Text, nil
}

func (c *client) execute(ctx context.Context, id, arguments string) (string, error) {
	var reply struct {
		Results []struct {
			Status, Error, Result string
			CallID                string `json:"call_id"`
		}
	}
	_, err := c.post(ctx, fmt.Sprintf(`{"agent_name":"Bench","commands":[{"call_id":%q,"tool_name":%q,"parameters":%s}]}`, id, c.tool, arguments), &reply)
	if err != nil {
		return "", err
	}
	if len(reply.Results) != 1 || reply.Results[0].Status != "success" || reply.Results[0].CallID != id {
		return "", fmt.Errorf("call %s failed: %.200v", id, reply.Results)
	}
	return reply.Results[0].Result, nil
}
