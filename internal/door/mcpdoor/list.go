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

var errCursor = jsonrpc.Errorf(mcp.INVALID_PARAMS, "the cursor is not from this server, whose list has one page")

func (s *service) listTools(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	if r.Params.Text("cursor") != "" {
		return nil, errCursor
	}
	computer, _ := s.settings()
	definitions, err := s.router.Definitions(ctx, callerOf(r.Carrier, nil), computer)
	if err != nil {
		return nil, err
	}
	s.noteListed(r, definitions)
	tools, keepsDataURI := make([]rawjson.Object, len(definitions)), s.keepsDataURI(r)
	for i, definition := range definitions {
		tools[i] = definition.Members
		schema := definition.Members.Get("outputSchema")
		// Before the stateless revision a result was an object, and clients refuse the whole list otherwise.
		tooNew := schema != nil && !r.Stateless && rawjson.View(schema).Get("type").Str != "object"
		if tooNew || definition.IsScreenshot() && !keepsDataURI {
			tools[i] = definition.Members.Except("outputSchema")
		}
	}
	return toolList(r, tools), nil
}

// noteListed keeps what a session's list of tools was made from.
func (s *service) noteListed(r *server.Request, definitions []router.Definition) {
	if !r.Stateless {
		digest := router.DigestOf(definitions)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listed = &digest
	}
}

func toolList(r *server.Request, tools []rawjson.Object) json.RawMessage {
	result := rawjson.Object{{Key: "tools", Value: rawjson.Objects(tools)}}
	if r.Stateless {
		return cacheable(result)
	}
	return result.JSON()
}
