package toolkit

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/listener/loopback"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// KeyArgument is the argument in which UFO's client passes a server's token.
const KeyArgument = "api_key"

// keyedServer offers the tools of s behind KeyArgument. It is a server of its own, so that a caller
// who has proved nothing can reach neither the sessions and calls of s nor anything else that s offers.
func keyedServer(s *server.MCPServer, scope Scope, tokens *token.Set) *server.MCPServer {
	keyed := NewServer("saucer", fmt.Sprintf("Each tool takes the server's key as %q.", KeyArgument))
	if scope != "" {
		Keeps(scope)(keyed)
	}
	for _, offered := range s.ListTools() {
		tool := offered.Tool
		tool.RawInputSchema = requiringKey(tool.RawInputSchema)
		keyed.AddTool(tool, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var given map[string]json.RawMessage
			if request.BindArguments(&given) != nil || !tokens.Accepts(rawjson.View(given[KeyArgument]).Str) {
				return mcp.NewToolResultErrorf(
					`%s: the argument %q is missing or wrong: pass the server's token in it, or as a bearer token ("auth" in mcp.yaml)`,
					tool.Name, KeyArgument), nil
			}
			return offered.Handler(ctx, request)
		})
	}
	return keyed
}

func requiringKey(inputSchema json.RawMessage) json.RawMessage {
	schema := rawjson.ParseObject(inputSchema)
	properties := rawjson.ParseObject(schema.Get("properties")).
		With(KeyArgument, json.RawMessage(`{"type":"string","description":"The key that the server was started with."}`))
	var required []json.RawMessage
	for _, name := range rawjson.View(schema.Get("required")).Array() {
		required = append(required, rawjson.Of(name))
	}
	required = append(required, rawjson.String(KeyArgument))
	return schema.With("properties", properties.JSON()).With("required", rawjson.List(required)).JSON()
}

// byCaller sends the requests that may use KeyArgument to keyed, and all others to guarded.
// A transfer or a watch request has no arguments, so it always needs a bearer token.
func byCaller(guarded, keyed http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hasNoArguments := r.Header[transfer.PathHeader] != nil || r.Header[watch.Header] != nil
		switch origin := r.Header.Get("Origin"); {
		case r.Header["Authorization"] != nil || hasNoArguments || !fromLoopback(r):
			guarded.ServeHTTP(w, r)
		case !namesLoopback(r.Host):
			// A web page can have its own name resolve to 127.0.0.1, but cannot change Host.
			problem.Write(w, http.StatusForbidden, "without a bearer token, Host must be localhost or a loopback address")
		case origin != "" && !strings.EqualFold(origin, "http://"+r.Host):
			problem.Write(w, http.StatusForbidden, "web pages may not call this server: send no Origin")
		default:
			keyed.ServeHTTP(w, r)
		}
	})
}

// fromLoopback is false also for a proxy on this machine that says that it speaks for another.
func fromLoopback(r *http.Request) bool {
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"} {
		if r.Header[name] != nil {
			return false
		}
	}
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && peer.Addr().IsLoopback()
}

func namesLoopback(host string) bool { return loopback.Names((&url.URL{Host: host}).Hostname()) }
