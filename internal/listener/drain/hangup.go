package drain

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/listener/short"
)

const hangUpLooks = 250 * time.Millisecond

// UntilHangUp returns a context for a request under Serve whose body is left unread for a while. net/http
// notices a hang-up only after the body. This one also ends at an earlier one, until reading reports true.
func UntilHangUp(r *http.Request, reading func() bool) (context.Context, func()) {
	ctx, cancel := context.WithCancel(r.Context())
	socket, ok := ctx.Value(socketKey{}).(*net.TCPConn)
	if !ok {
		return ctx, cancel
	}
	go func() {
		for idle.Sleep(ctx, hangUpLooks) == nil && !reading() {
			if short.HasHungUp(socket) {
				cancel()
			}
		}
	}()
	return ctx, cancel
}
