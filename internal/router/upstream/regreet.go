package upstream

import (
	"bytes"
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// greetsOtherwise reports whether a broker now declares other capabilities or instructions than a connection has
// heard, as it does after a change of its server's spec. No session ends then, which would bring a new handshake.
func (s *Server) greetsOtherwise(ctx context.Context, conn *client.Conn) bool {
	if !s.isPooled() || !conn.Stateless() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, s.silence())
	defer cancel()
	result, err := conn.Do(ctx, conn.OwnExchange(mcp.MethodServerDiscover, nil))
	if err != nil {
		return false // The next check asks again.
	}
	heard, now := rawjson.ParseObject(conn.Hello().Result), rawjson.ParseObject(result)
	return !bytes.Equal(heard.Get("capabilities"), now.Get("capabilities")) ||
		heard.Text("instructions") != now.Text("instructions")
}
