package drain

import (
	"context"
	"net"
)

// Cork has the kernel gather the writes of a response under Serve into full packets, until uncork sends the rest.
// TLS writes each record by itself, and each would otherwise wake the reader. ctx is the request's.
func Cork(ctx context.Context) (uncork func()) {
	socket, ok := ctx.Value(socketKey{}).(*net.TCPConn)
	if !ok {
		return func() {}
	}
	setCork(socket, 1)
	return func() { setCork(socket, 0) }
}
