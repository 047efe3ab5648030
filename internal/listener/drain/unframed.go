package drain

import (
	"context"
	"net"
	"net/http"

	"github.com/saucer-mcp/saucer/internal/listener/short"
)

type socketKey struct{}

func withSocket(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, socketKey{}, short.Beneath(conn))
}

// resetUnlessWhole is for HTTP/1.0, which nginx speaks to its servers by default. There a reply of unknown
// length ends with its connection, so one that is aborted, or whose process is killed, would pass for whole.
// Until its handler has returned, closing the socket therefore resets the connection.
func resetUnlessWhole(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoAtLeast(1, 1) {
			next.ServeHTTP(w, r)
			return
		}
		whole := false
		if socket, ok := r.Context().Value(socketKey{}).(*net.TCPConn); ok {
			_ = socket.SetLinger(0)
			defer func() {
				if whole {
					_ = socket.SetLinger(-1)
				} else {
					_ = socket.Close() // Before TLS can say goodbye in good order.
				}
			}()
		}
		next.ServeHTTP(w, r)
		whole = true
	})
}
