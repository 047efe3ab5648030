package forward

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

const (
	// idleTimeout is short: a call on a tunnel that died unnoticed cannot be told from one that ran.
	idleTimeout = 4 * time.Second
	maxIdle     = 16
)

// Relay is a target at an address on loopback, for a router, which knows its servers by URL. It adds
// no credential, so another user of the machine gets no further than the pod's check of the token.
type Relay struct {
	// URL has no path.
	URL string

	server    *http.Server
	transport *gateTransport
	serving   sync.WaitGroup
}

// Listen starts a relay. It speaks HTTP rather than TCP, so that it can tell a router which requests
// never left the machine: only those are sent again.
func (t *Target) Listen(ctx context.Context) (*Relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{URL: "http://" + listener.Addr().String(), transport: newGateTransport(t)}
	quiet := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	r.server = &http.Server{ReadHeaderTimeout: 10 * time.Second, ErrorLog: quiet, Handler: drain.Linger(&httputil.ReverseProxy{
		Transport: r.transport, FlushInterval: -1, ErrorLog: quiet, ErrorHandler: fail,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "http", "localhost"
			// The router on this machine writes no audit lines, so the gate is to.
			p.Out.Header.Del(delivery.RouterHeader)
		},
	})}
	r.serving.Go(func() { _ = r.server.Serve(listener) })
	return r, nil
}

func fail(w http.ResponseWriter, _ *http.Request, err error) {
	if !errors.As(err, new(unreached)) {
		panic(http.ErrAbortHandler) // The router sees the lost connection that it was.
	}
	w.Header().Set(frame.UndeliveredHeader, "true")
	problem.Write(w, http.StatusServiceUnavailable, err.Error())
}

// Close ends the relay and its connections.
func (r *Relay) Close() {
	_ = r.server.Close()
	r.serving.Wait()
	r.transport.pooled.Load().CloseIdleConnections()
}
