package mcpdoor

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/version"
)

// A built-in server sends a screenshot as an image block, and again as a data URI in the structured content.
// Many clients would show that copy to their model as text, so they get neither it nor the output schema,
// which would make them insist on it.

// needsDataURI tells by its clientInfo a client that reads only the copy, or may have such a client itself.
func needsDataURI(info json.RawMessage) bool {
	client := rawjson.ParseObject(info)
	// UFO gives no name, so the Python SDK's default stands for it.
	isUFO := client.Text("name") == "mcp" && client.Text("version") == "0.1.0"
	return isUFO || client.Text("name") == rawjson.ParseObject(version.Implementation()).Text("name")
}

// do runs a call, and leaves of a screenshot what the client needs.
func (s *service) do(ctx context.Context, r *server.Request, call router.Request) (router.Outcome, error) {
	outcome := s.router.Do(ctx, call)
	if r.Method != mcp.MethodToolsCall {
		return contentReply(r, outcome)
	}
	if outcome.IsScreenshot() && outcome.Value != nil && !s.keepsDataURI(r) {
		outcome.Members = outcome.Members.Except("structuredContent")
		outcome.Value = outcome.Members.JSON()
	}
	return replyTo(outcome)
}

func (s *service) keepsDataURI(r *server.Request) bool {
	if r.Stateless {
		return needsDataURI(r.Meta.Get(mcp.MetaKeyClientInfo))
	}
	return s.needsDataURI.Load()
}
