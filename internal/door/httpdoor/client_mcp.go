package httpdoor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

// Ask makes a request that only reads, at the MCP route of the computer that on names. A refusal by the router
// or by a server is a *jsonrpc.Error.
func (c *ResumingClient) Ask(ctx context.Context, on Request, method mcp.MCPMethod, params rawjson.Object) (rawjson.Object, error) {
	query := url.Values{}
	for key, value := range map[string]string{"process": on.ProcessName, "lease": on.Lease} {
		if value != "" {
			query.Set(key, value)
		}
	}
	// With a token for progress, the router shows signs of life while the request waits.
	meta := client.StatelessMeta(nil).With("progressToken", json.RawMessage("1"))
	var reply jsonrpc.Message
	post := call{
		method: http.MethodPost,
		route:  "/mcp/" + pathStep(on.AgentName) + "/" + pathStep(cmp.Or(on.RootName, mcpfile.DefaultRoot)) + "?" + query.Encode(),
		header: http.Header{
			"Accept":                  {jsonType + ", " + frame.EventStream},
			mcp.HeaderProtocolVersion: {mcp.LATEST_PROTOCOL_VERSION},
			mcp.HeaderMethod:          {string(method)},
		},
		body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params.With("_meta", meta.JSON()).JSON()),
		read: func(resp *http.Response) (err error) {
			reply, err = readResponse(resp)
			return err
		},
	}
	if name := router.NameIn(method, params); name != "" {
		encoded, _ := mcp.EncodeHeaderValue(name)
		post.header.Set(mcp.HeaderName, encoded)
	}
	if err := c.insist(ctx, post).err; err != nil {
		return nil, err
	}
	result, err := reply.Outcome()
	return rawjson.ParseObject(result), err
}

func readResponse(resp *http.Response) (jsonrpc.Message, error) {
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), frame.EventStream) {
		body, err := io.ReadAll(resp.Body)
		if err != nil {
			return jsonrpc.Message{}, err
		}
		return jsonrpc.Parse(body)
	}
	for events := frame.NewReader(resp.Body, router.MaxSpooledBytes); ; {
		event, err := events.Event()
		if err != nil {
			return jsonrpc.Message{}, fmt.Errorf("it ended before the result: %w", err)
		}
		if m, err := jsonrpc.Parse(event.Data); err == nil && m.IsResponse() {
			return m, nil
		}
	}
}
