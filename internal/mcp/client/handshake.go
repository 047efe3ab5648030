package client

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/version"
)

var (
	noCapabilities = json.RawMessage("{}")
	latestRevision = rawjson.String(mcp.LATEST_PROTOCOL_VERSION)
)

// Hello is what a server says of itself.
type Hello struct {
	Name, Version string
	// Protocol is the MCP revision in use.
	Protocol     string
	Capabilities json.RawMessage
	// Result is the whole result of initialize or server/discover.
	Result json.RawMessage
}

// Hello returns what the handshake found.
func (c *Conn) Hello() Hello { return c.hello }

// HasTools reports whether the server says that it has tools.
func (h Hello) HasTools() bool { return rawjson.View(h.Capabilities).Get("tools").IsObject() }

// StateScope is a server's word on where it keeps state: "none", "server" for all its clients together,
// or "" where it does not say.
func (h Hello) StateScope() string {
	return rawjson.ParseObject(h.experimental(frame.StateCapability)).Text("scope")
}

func (h Hello) experimental(capability string) json.RawMessage {
	return rawjson.ParseObject(rawjson.ParseObject(h.Capabilities).Get("experimental")).Get(capability)
}

// Stateless reports whether the connection speaks a revision without initialize.
func (c *Conn) Stateless() bool { return mcp.IsModernProtocol(c.hello.Protocol) }

// StatelessMeta returns what each request of the stateless revision has in its _meta.
func StatelessMeta(capabilities json.RawMessage) rawjson.Object {
	if capabilities == nil {
		capabilities = noCapabilities
	}
	return rawjson.Object{
		{Key: mcp.MetaKeyProtocolVersion, Value: latestRevision},
		{Key: mcp.MetaKeyClientCapabilities, Value: capabilities},
		{Key: mcp.MetaKeyClientInfo, Value: version.Implementation()},
	}
}

// Offer is what initialize says of the client. Its zero value is the latest revision that has
// initialize, and no capabilities.
type Offer struct {
	Protocol     string
	Capabilities json.RawMessage
	// Info names the client, where that is not Saucer.
	Info json.RawMessage
}

// Connect is Dial and then Handshake.
func Connect(ctx context.Context, def mcpfile.Server, opts Options, offer Offer) (*Conn, error) {
	conn, err := Dial(ctx, def, opts)
	if err != nil {
		return nil, err
	}
	if err := conn.Handshake(ctx, offer); err != nil {
		return nil, err
	}
	return conn, nil
}

// Handshake finds the server's era and revision. If it fails, it closes the connection.
//
// Over HTTP it tries the stateless revision first and the SSE transport last, as the specification asks. On a
// single stream it starts with initialize: some older servers answer nothing before that, or exit, whereas a
// server that is only stateless must refuse it with an error.
func (c *Conn) Handshake(ctx context.Context, offer Offer) error {
	err := c.greet(ctx, offer)
	if err != nil {
		c.Close()
	}
	return err
}

// AssumeStateless takes the place of Handshake, for a server that is known to speak the stateless revision.
func (c *Conn) AssumeStateless() { c.greeted(mcp.LATEST_PROTOCOL_VERSION, nil, nil) }

func (c *Conn) greet(ctx context.Context, offer Offer) error {
	if overHTTP, ok := c.carrier.(*streamable); ok {
		return overHTTP.greet(ctx, offer)
	}
	result, err := c.initialize(ctx, offer)
	if _, exited := errors.AsType[*exitError](err); exited {
		return &fault{err, Refused}
	}
	if _, declined := errors.AsType[*jsonrpc.Error](err); declined {
		probe, cancel := context.WithTimeout(ctx, fallbackPatience)
		defer cancel()
		if found, err := c.discover(probe); err == nil {
			c.discovered(found)
			return nil
		}
	}
	if err != nil {
		return err
	}
	return c.initialized(ctx, result)
}

func (c *Conn) greeted(revision string, result, info json.RawMessage) {
	server := rawjson.ParseObject(info)
	c.hello = Hello{
		Name:         server.Text("name"),
		Version:      server.Text("version"),
		Protocol:     revision,
		Capabilities: rawjson.ParseObject(result).Get("capabilities"),
		Result:       result,
	}
	switch carrier := c.carrier.(type) {
	case *streamable:
		carrier.setRevision(revision)
	case *sse:
		carrier.revision.Store(&revision)
	}
}
