package watch

import (
	"net/http"
	"net/url"

	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/mcp/attached"
)

var handlers attached.Values[http.Handler]

// Attach makes handler answer the requests to s that have Header. It must not refer to s, or neither is ever freed.
func Attach(s *server.MCPServer, handler http.Handler) { handlers.Set(s, handler) }

// HandlerOf returns what answers the requests to s that have Header, or nil.
func HandlerOf(s *server.MCPServer) http.Handler { return handlers.Of(s) }

// ParamsOf returns those of a request's parameters that are well formed.
func ParamsOf(r *http.Request) url.Values {
	params, _ := url.ParseQuery(r.Header.Get(ParamsHeader))
	return params
}
