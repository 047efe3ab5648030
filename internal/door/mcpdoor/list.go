package mcpdoor

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
)

func (s *service) listTools(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	if r.Params.Text("cursor") != "" {
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "the cursor is not from this server, whose list has one page")
	}
	computer, _ := s.settings()
	definitions, err := s.router.Definitions(ctx, callerOf(r.Carrier, nil), computer)
	if err != nil {
		return nil, err
	}
	if !r.Stateless {
		s.mu.Lock()
		s.listed = new(router.DigestOf(definitions))
		s.mu.Unlock()
	}
	if !s.keepsDataURI(r) {
		dropScreenshotSchemas(definitions)
	}
	if r.Stateless {
		return cacheable(rawjson.Object{{Key: "tools", Value: rawjson.List(definitions)}}), nil
	}

	for i, definition := range definitions {
		// Before the stateless revision a result was an object, and clients refuse the whole list otherwise.
		if schema := rawjson.View(definition).Get("outputSchema"); schema.Exists() && schema.Get("type").Str != "object" {
			definitions[i] = rawjson.ParseObject(definition).Except("outputSchema").JSON()
		}
	}
	return rawjson.Object{{Key: "tools", Value: rawjson.List(definitions)}}.JSON(), nil
}
