package toolkit

import (
	"maps"
	"net/http"

	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/mcp/attached"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
)

// Scope is who shares the state that a server keeps.
type Scope string

const (
	// NoState is for a server that keeps none, so a new session loses nothing.
	NoState Scope = "none"
	// ServerState is shared by all sessions, so a session of its own gives a caller no state of its own.
	ServerState Scope = "server"
)

// Keeps declares the scope of a server's state in its handshake.
func Keeps(scope Scope) server.ServerOption {
	return func(s *server.MCPServer) { declare(s, frame.StateCapability, map[string]Scope{"scope": scope}) }
}

// KeepsFiles is Keeps for a server that also takes transfers of whole files, which go to handler.
func KeepsFiles(scope Scope, handler http.Handler) server.ServerOption {
	return func(s *server.MCPServer) {
		Keeps(scope)(s)
		declare(s, transfer.Capability, struct{}{})
		transfer.Attach(s, handler)
	}
}

// declared has each server's experimental capabilities, which the library can only replace as a whole.
var declared attached.Values[map[string]any]

// declare adds an experimental capability to a server that does not serve yet.
func declare(s *server.MCPServer, name string, value any) {
	capabilities := map[string]any{}
	maps.Copy(capabilities, declared.Of(s))
	capabilities[name] = value
	declared.Set(s, capabilities)
	server.WithExperimental(capabilities)(s)
}
