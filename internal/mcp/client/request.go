package client

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/listener/http1"
)

// request is one HTTP request.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   pieces
	// stream, if set, takes the place of body. length is its size, or -1.
	stream io.ReadCloser
	length int64
	ex     *Exchange
	// last closes the connection afterwards.
	last bool
}

// send never sends a request twice. With an error, left is false only if no byte of it was written.
func (r request) send(ctx context.Context, via http.RoundTripper) (resp *http.Response, left bool, err error) {
	out, err := r.body.request(ctx, r.method)
	if err != nil {
		return nil, false, err
	}
	out.URL, out.Host, out.Header, out.Close = r.url, r.header.Get("Host"), r.header, r.last
	if r.stream != nil {
		out.Body, out.ContentLength, out.GetBody = r.stream, r.length, nil
	}
	http1.ForbidReplay(out)
	if sockets, ok := via.(*pool); ok && sockets.Takes(out) {
		return sockets.Send(out)
	}

	// net/http asks for another connection only if it wrote nothing on the one before.
	var connected, stale atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(got httptrace.GotConnInfo) {
			if got.Reused && closeIfHungUp(got.Conn) {
				stale.Store(true)
			} else {
				connected.Store(true)
			}
		},
	})
	resp, err = via.RoundTrip(out.WithContext(traced))
	if err != nil && !connected.Load() && stale.Load() && ctx.Err() == nil {
		return r.send(ctx, via)
	}
	return resp, connected.Load(), err
}

// closeIfHungUp closes a pooled connection whose server has hung up, so that nothing is written to it.
// net/http notices that only a moment later, and then cannot say whether the request got through.
func closeIfHungUp(conn net.Conn) bool {
	// TLS hangs up with a message, and between two requests of HTTP/1 no other is due.
	saysGoodbye := false
	if secured, ok := conn.(*tls.Conn); ok {
		conn, saysGoodbye = secured.NetConn(), secured.ConnectionState().NegotiatedProtocol != "h2"
	}
	dead := http1.HungUp(conn, saysGoodbye)
	if dead {
		_ = conn.Close()
	}
	return dead
}
