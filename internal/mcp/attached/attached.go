// Package attached keeps values with MCP servers, which have no field for them.
package attached

import (
	"runtime"
	"sync"
	"weak"

	"github.com/mark3labs/mcp-go/server"
)

// Values holds one value for each server, for as long as that server lives.
type Values[T any] struct{ byServer sync.Map }

// Set gives s its value, which must not refer to s, or neither is ever freed.
func (v *Values[T]) Set(s *server.MCPServer, value T) {
	key := weak.Make(s)
	if _, known := v.byServer.Swap(key, value); !known {
		runtime.AddCleanup(s, func(key weak.Pointer[server.MCPServer]) { v.byServer.Delete(key) }, key)
	}
}

// Of returns the value of s, or the zero value.
func (v *Values[T]) Of(s *server.MCPServer) T {
	stored, _ := v.byServer.Load(weak.Make(s))
	value, _ := stored.(T)
	return value
}
