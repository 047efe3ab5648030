package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

const (
	dialTimeout    = 5 * time.Second
	maxRedirects   = 5
	maxHeaderBytes = 1 << 20
	// maxIdleSockets is no limit in practice: max_concurrency bounds the sockets that get opened.
	maxIdleSockets = 4096
	// idleTimeout is below the 5 s after which Node and uvicorn hang up. A call that crosses their
	// hanging up, or goes to a host that has vanished, cannot be told from one that ran.
	idleTimeout = 4 * time.Second
)

// dialer's sockets notice within 35 s that the host for which they wait has vanished.
var dialer = &net.Dialer{
	Timeout:         dialTimeout,
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 4},
}

// wire is the HTTP under both HTTP transports. It adds the credentials, and it is the one place that
// decides whether a request may have reached the server. It has no timeout of its own.
type wire struct {
	url  *url.URL
	opts Options
	pool atomic.Pointer[pool]
	// address is the server's URL without the parts that can hold a key.
	address         string
	honoursInstance atomic.Bool
	instanceUsed    atomic.Bool
	shared          atomic.Bool
	// moved is where the server last redirected a harmless POST.
	moved atomic.Pointer[url.URL]
	gates gates
	// background is the connection's, where there can be a gate.
	background func(func(context.Context))
	// leftCalls is true once a call was left running at the gate.
	leftCalls atomic.Bool
}

// pool is the sockets that trust one CA.
type pool struct {
	*http.Transport
	caFile     string
	secureGate bool
}

func newWire(def mcpfile.Server, opts Options) (*wire, error) {
	target, err := url.Parse(def.URL)
	if err != nil {
		return nil, &fault{errors.New("its URL is malformed"), Refused}
	}
	w := &wire{url: target, opts: opts, address: withoutKeys(target)}
	_, err = w.transport()
	return w, err
}

// transport returns what carries the next request, by the CA that the entry names now.
func (w *wire) transport() (http.RoundTripper, error) {
	if w.opts.Transport != nil {
		return w.opts.Transport, nil
	}
	now, old := w.opts.Credentials.load(), w.pool.Load()
	if old != nil && old.caFile == now.caFile && old.secureGate == now.secureGate {
		return old, nil
	}
	next := &pool{caFile: now.caFile, secureGate: now.secureGate, Transport: &http.Transport{
		Proxy:                  proxyFor,
		DialContext:            dialer.DialContext,
		TLSHandshakeTimeout:    2 * dialTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    maxIdleSockets,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ExpectContinueTimeout:  dialTimeout,
		// A reply that waits for room is not to pile up in the transport.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 512 << 10},
	}}
	if w.opts.Direct {
		next.Proxy = nil
	}
	if now.secureGate {
		// A proxy for HTTPS is one for the internet, and cannot reach a pod.
		next.Proxy, next.DialTLSContext = nil, now.dialGate(w.url)
	} else if now.caFile != "" {
		roots, err := ReadRoots(now.caFile)
		if err != nil {
			return nil, &fault{advice.Errorf("%s: %w", advice.CAFile, err), Refused}
		}
		next.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	if !w.pool.CompareAndSwap(old, next) {
		return w.transport()
	}
	if old != nil {
		old.CloseIdleConnections()
	}
	return next, nil
}

// header returns a copy of what every request has.
func (w *wire) header() http.Header {
	header := maps.Clone(w.opts.Credentials.load().header)
	if w.opts.Instance != "" && header[frame.InstanceHeader] == nil {
		header[frame.InstanceHeader] = []string{w.opts.Instance}
	}
	if w.instanceUsed.Load() {
		header[frame.InstanceUsedHeader] = []string{"true"}
	}
	return header
}

func (w *wire) closeIdle() {
	if sockets := w.pool.Load(); sockets != nil {
		sockets.CloseIdleConnections()
	}
}

// ReadRoots reads the certificates of a private CA.
func ReadRoots(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

// sameOrigin reports whether u may have our credentials.
func (w *wire) sameOrigin(u *url.URL) bool { return u.Scheme == w.url.Scheme && u.Host == w.url.Host }

// request is one HTTP request.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	// stream, if set, takes the place of body. length is its size, or -1.
	stream io.ReadCloser
	length int64
	ex     *Exchange
	// last closes the connection afterwards.
	last bool
}

func (w *wire) postURL() *url.URL { return cmp.Or(w.moved.Load(), w.url) }

// do returns any response but a redirect. It marks the exchange as sent unless the status is an error.
// A request that acts follows no redirect, and goes where the harmless ones were led.
func (w *wire) do(ctx context.Context, r request) (*http.Response, error) {
	if moved := w.moved.Load(); moved != nil && r.method == http.MethodPost {
		r.url = moved
	}
	send := w.roundTrip
	if r.ex != nil && r.ex.gated {
		send = w.deliver
	}
	for redirects := 0; ; redirects++ {
		resp, err := send(ctx, r)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode < http.StatusMultipleChoices {
			r.ex.markSent()
		}
		if resp.StatusCode/100 != 3 {
			return resp, nil
		}
		_ = resp.Body.Close()
		if r.ex != nil {
			r.ex.redirected.Store(true)
		}
		if r.ex.acts() {
			status := w.statusError(resp, nil)
			return nil, &unprovenError{&fault{status, Unreachable}, status}
		}
		r.url, err = w.follow(resp, r.method, redirects)
		if err != nil {
			return nil, err
		}
	}
}

// follow returns where a redirect leads, if a request with our credentials may go there.
func (w *wire) follow(resp *http.Response, method string, earlier int) (*url.URL, error) {
	next, err := resp.Location()
	if err != nil {
		return nil, &fault{fmt.Errorf("%d from %s", resp.StatusCode, w.address), Refused}
	}
	// Other redirects turn a POST into a GET, which would lose the message.
	keepsMethod := method == http.MethodGet ||
		resp.StatusCode == http.StatusTemporaryRedirect || resp.StatusCode == http.StatusPermanentRedirect
	if earlier == maxRedirects || !keepsMethod || !w.sameOrigin(next) {
		return nil, quoting(advice.Errorf("%s redirects to %s: %s", w.address, withoutKeys(next), advice.RightAddress),
			w.address+" redirects elsewhere: check the path")
	}
	if method == http.MethodPost {
		w.moved.Store(next)
	}
	return next, nil
}

func (w *wire) roundTrip(ctx context.Context, r request) (*http.Response, error) {
	via, err := w.transport()
	if err != nil {
		return nil, err
	}
	r.url = w.opts.Credentials.load().withScheme(r.url)
	receipts := w.gates.enclose(r.header)
	resp, left, err := w.sendAuthorized(ctx, r, via)
	w.gates.requeue(receipts, resp)
	switch {
	case err != nil && !left:
		return nil, w.cannotConnect(err)
	case err != nil:
		r.ex.markSent()
		return nil, w.lost(err)
	}
	if w.opts.NoGate {
		resp.Header.Del(frame.UndeliveredHeader)
		delivery.Strip(resp.Header)
	}
	w.gates.hear(resp, false)
	if resp.Header[frame.InstanceHeader] != nil {
		w.honoursInstance.Store(true)
		if r.ex.acts() && resp.StatusCode < http.StatusMultipleChoices {
			w.instanceUsed.Store(true)
		}
	}
	if run := resp.Header.Get(frame.RunHeader); run != "" && w.opts.HeardRun != nil {
		w.opts.HeardRun(run)
	}
	if resp.Header[frame.SharedHeader] != nil {
		w.shared.Store(true)
	}
	return resp, nil
}

// send never sends a request twice. With an error, left is false only if no byte of it was written.
func (r request) send(ctx context.Context, via http.RoundTripper) (resp *http.Response, left bool, err error) {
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
	out, err := http.NewRequestWithContext(traced, r.method, "", bytes.NewReader(r.body))
	if err != nil {
		return nil, false, err
	}
	out.URL, out.Host, out.Header, out.Close = r.url, r.header.Get("Host"), r.header, r.last
	if r.stream != nil {
		out.Body, out.ContentLength, out.GetBody = r.stream, r.length, nil
	}
	if r.header["Idempotency-Key"] != nil || r.header["X-Idempotency-Key"] != nil {
		out.GetBody = nil // With these, net/http would send a call again that may have run.
	}

	resp, err = via.RoundTrip(out)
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
	socket, ok := conn.(*net.TCPConn)
	if !ok {
		return false
	}
	dead := true // Unless the socket is still open for a look.
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { dead = hungUp(fd, saysGoodbye) })
	}
	if dead {
		_ = socket.Close()
	}
	return dead
}

func (w *wire) lost(err error) error {
	if errors.Is(err, frame.ErrTooLarge) {
		return ErrTooLarge
	}
	if errors.Is(err, ErrDropped) || errors.As(err, new(lostError)) {
		return err
	}
	if errors.Is(err, budget.ErrNoRoom) {
		return fmt.Errorf("cannot take the reply of %s: %w", w.address, err)
	}
	return lostError{fmt.Errorf("lost the connection to %s: %w", w.address, err)}
}

type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

func (w *wire) cannotConnect(err error) error {
	if KindOf(err) != 0 {
		return err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		if w.opts.Credentials.load().secureGate {
			// One of the two may have yet to get its new files, or the address may be another pod's by now.
			return &fault{fmt.Errorf("cannot trust %s: %w", w.address, err), Unreachable}
		}
		return &fault{advice.Errorf("cannot trust %s: %w: %s", w.address, err, advice.SetCA), Refused}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		err = op.Err
	}
	return &fault{fmt.Errorf("cannot connect to %s: %w", w.address, err), Unreachable}
}
