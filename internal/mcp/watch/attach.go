package watch

import (
	"net/http"
	"runtime"
	"sync"
	"weak"

	"github.com/mark3labs/mcp-go/server"
)

// handlers holds an http.Handler by a weak pointer to its server, which has no field for one.
var handlers sync.Map

// Attach makes handler answer the requests to s that have Header. It must not refer to s, or neither is ever freed.
func Attach(s *server.MCPServer, handler http.Handler) {
	key := weak.Make(s)
	handlers.Store(key, handler)
	runtime.AddCleanup(s, func(key weak.Pointer[server.MCPServer]) { handlers.Delete(key) }, key)
}

// HandlerOf returns what answers the requests to s that have Header, or nil.
func HandlerOf(s *server.MCPServer) http.Handler {
	stored, _ := handlers.Load(weak.Make(s))
	handler, _ := stored.(http.Handler)
	return handler
}
