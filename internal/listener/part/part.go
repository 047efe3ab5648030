// Package part says which of a built-in server's tools a request is for. A server has all its tools
// at /mcp, and each part at /mcp/NAME. A part may also have a port of its own, which serves it at /mcp
// and serves nothing else, because UFO's client tells servers apart by their ports.
package part

import "github.com/saucer-mcp/saucer/internal/lazy"

// All stands for the whole server, in place of a part's name.
const All = ""

var mcpPath = lazy.Regexp(`^/mcp(?:/(\w+))?/?$`)

// At returns the part at a path of a port that serves own. It is not found where the path is not MCP's.
func At(path, own string) (name string, found bool) {
	if path == "/mcp" {
		return own, true
	}
	match := mcpPath.FindStringSubmatch(path)
	switch {
	case match == nil:
		return "", false
	case match[1] == All:
		return own, true
	default:
		return match[1], own == All
	}
}
