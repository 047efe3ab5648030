package client

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// The transports are tested through the router, in package router. This test runs on a
// simulated clock, which needs a pipe for a socket and a *testing.T.
func TestOnlyTheCallersDeadlineEndsACall(t *testing.T) {
	const timeout = 6000 * time.Second
	for takes, want := range map[time.Duration]OmegaMatcher{
		timeout - time.Second: Succeed(),
		timeout + time.Second: MatchError(context.DeadlineExceeded),
	} {
		synctest.Test(t, func(t *testing.T) {
			g := NewWithT(t)
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			conn, err := Dial(ctx, mcpfile.Server{Type: mcpfile.HTTP, URL: "http://localhost/mcp"}, Options{})
			g.Expect(err).NotTo(HaveOccurred())
			defer conn.Close()

			ours, theirs := net.Pipe()
			defer theirs.Close()
			conn.carrier.(*streamable).wire.pool.Load().General.DialContext = func(context.Context, string, string) (net.Conn, error) { return ours, nil }
			ex := conn.NewExchange(mcp.MethodToolsCall)
			go func() { _, _ = io.Copy(io.Discard, theirs) }()
			defer time.AfterFunc(takes, func() {
				fmt.Fprintf(theirs, "HTTP/1.0 %d OK\r\n\r\n"+`{"jsonrpc":"2.0","id":%s,"result":{}}`, http.StatusOK, ex.ID())
				_ = theirs.Close()
			}).Stop()

			began := time.Now()
			_, err = conn.Do(ctx, ex)
			g.Expect(err).To(want)
			g.Expect(time.Since(began)).To(Equal(min(takes, timeout)))
		})
	}
}
