package upstream

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// Client is whom a call is made for. Every field is optional.
type Client struct {
	// Session is the same for all calls of one client.
	Session string
	// Meta goes into the request's _meta.
	Meta rawjson.Object
	// Trace goes into _meta, in place of the one in Meta, and into the header.
	Trace Trace

	// Progress receives the server's reports, and Log its log messages, one at a time.
	Progress func(Progress)
	Log      func(params json.RawMessage)
	// Waiting is told why an action waits for a person, and "" when it goes on.
	Waiting func(why string)
	// LogLevel is the least level that a stateless server is asked to send.
	LogLevel string

	// Ask answers a server with sessions that wants something from the client during the call.
	Ask func(ctx context.Context, method mcp.MCPMethod, params json.RawMessage) (json.RawMessage, error)
	// Capabilities tell a stateless server what it may want. It then ends the call early, and the
	// next one has the Answers: inputResponses and requestState.
	Capabilities json.RawMessage
	Answers      rawjson.Object
	Tasks        TaskSupport
}

// Progress is a server's report on a call under way.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

// meta returns the _meta of the client's request, whose id is token.
func (c *Client) meta(token json.RawMessage, stateless bool) rawjson.Object {
	var meta rawjson.Object
	if stateless {
		meta = client.StatelessMeta(c.Capabilities)
		if c.LogLevel != "" {
			meta = append(meta, rawjson.Member{Key: mcp.MetaKeyLogLevel, Value: rawjson.String(c.LogLevel)})
		}
	}
	if c.Progress != nil {
		meta = append(meta, rawjson.Member{Key: "progressToken", Value: token})
	}
	return c.Trace.addTo(append(meta, c.Meta...))
}

// handler passes on to a Client what its server says.
type handler struct{ client *Client }

func (c handler) Notify(method mcp.MCPMethod, params json.RawMessage) {
	var report Progress
	switch {
	case method == mcp.MethodNotificationMessage && c.client.Log != nil:
		c.client.Log(params)
	case method == mcp.MethodNotificationProgress && c.client.Progress != nil && json.Unmarshal(params, &report) == nil:
		c.client.Progress(report)
	}
}

func (c handler) Ask(ctx context.Context, method mcp.MCPMethod, params json.RawMessage) (json.RawMessage, error) {
	if c.client.Ask == nil {
		return nil, client.NobodyAnswers(method)
	}
	return c.client.Ask(ctx, method, params)
}
