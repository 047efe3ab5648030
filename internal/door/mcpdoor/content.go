package mcpdoor

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
)

// MissingMeta is the key in a list's _meta that says why some servers' items are not in it.
const MissingMeta = "dev.saucer/missing"

var noCompletion = json.RawMessage(`{"completion":{"values":[]}}`)

// listedBy returns the kind of content that a method lists, or nil.
func listedBy(method mcp.MCPMethod) *router.Kind {
	for _, kind := range router.Kinds {
		if kind.List == method {
			return kind
		}
	}
	return nil
}

func (s *service) listContent(ctx context.Context, r *server.Request, kind *router.Kind) (json.RawMessage, error) {
	computer, _ := s.settings()
	s.noteContent(r, computer)
	// A server's cursor may spell a credential, or an item that the caller may not see, so it is sealed.
	holder := "cursor\x00" + computer.Owner
	var cursor json.RawMessage
	if sealed := r.Params.Text("cursor"); sealed != "" {
		var ours bool
		if cursor, ours = s.seal.open(sealed, holder); !ours {
			return nil, router.ErrForeignCursor
		}
	}
	page, err := s.router.List(ctx, callerOf(r.Carrier, nil), computer, kind, string(cursor))
	if err != nil {
		return nil, err
	}
	result := rawjson.Object{{Key: kind.Member, Value: rawjson.List(page.Items)}}
	if page.Next != "" {
		result = result.With("nextCursor", s.seal.close([]byte(page.Next), holder))
	}
	if page.Missing != nil {
		causes, _ := json.Marshal(page.Missing) // Strings always encode.
		result = result.With("_meta", rawjson.Object{{Key: MissingMeta, Value: causes}}.JSON())
	}
	if r.Stateless {
		return cacheable(result), nil
	}
	return result.JSON(), nil
}

// contentReply is replyTo for a request about a resource or a prompt, which fails only with a JSON-RPC error.
func contentReply(r *server.Request, outcome router.Outcome) (router.Outcome, error) {
	refusal := outcome.Refusal
	switch {
	case outcome.Overload != nil:
		return outcome, outcome.Overload
	case refusal != nil && r.Method == mcp.MethodCompletionComplete && refusal.Code == mcp.METHOD_NOT_FOUND:
		// The router has declared completions for all its servers.
		outcome.Value, outcome.Members = noCompletion, rawjson.ParseObject(noCompletion)
	case refusal != nil:
		return outcome, inClientsTerms(r, *refusal)
	case outcome.Reason == router.Invalid:
		return outcome, jsonrpc.Errorf(mcp.INVALID_PARAMS, "%s", outcome.Error)
	case outcome.Value == nil:
		return outcome, errors.New(outcome.Error)
	}
	return outcome, nil
}

// inClientsTerms gives the refusal of a resource the code of the client's revision, and the client's URI.
func inClientsTerms(r *server.Request, refusal jsonrpc.Error) error {
	absent := refusal.Code == mcp.RESOURCE_NOT_FOUND || refusal.Code == mcp.INVALID_PARAMS
	if uri := r.Params.Get("uri"); absent && rawjson.IsString(uri) {
		refusal.Data = rawjson.ParseObject(refusal.Data).With("uri", uri).JSON()
		if r.Stateless {
			refusal.Code = mcp.INVALID_PARAMS
		}
	}
	return &refusal
}

// withCacheHints completes the contents of a resource for a stateless client. What is public at a server is not
// at the router, whose callers differ in what they may read.
func withCacheHints(result rawjson.Object) rawjson.Object {
	if result.Get("ttlMs") == nil {
		result = result.With("ttlMs", json.RawMessage("0"))
	}
	return result.With("cacheScope", private)
}
