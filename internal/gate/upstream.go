package gate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/http1"
	"github.com/saucer-mcp/saucer/internal/listener/loopback"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

var (
	// errUndelivered is in the chain of an Upstream's error only if the server did not act on the request.
	errUndelivered = errors.New("no connection to the server")
	errMoved       = errors.New("it has named its exact path")
	errAddress     = errors.New("the server must be beside the gate, at unix:///PATH or http://localhost:PORT/PATH")
)

const (
	dialTimeout = 5 * time.Second
	// reuseWindow is below the keep-alive time of common servers (gunicorn 2 s, uvicorn and Node
	// 5 s). A call sent while the server closes the connection would have an unknown outcome.
	reuseWindow  = time.Second
	maxIdleConns = 64
)

// Upstream is the server behind a gate, whatever its transport, as a streamable HTTP endpoint.
type Upstream struct {
	endpoint  atomic.Pointer[url.URL]
	transport transport
	// address is the server's TCP address, if it has one.
	address string
	// reach connects to the server itself, past any bridge in this process.
	reach dialFunc
	// ours is true where Saucer itself answers, whose word counts that a request did not run.
	ours bool
	// vitals finds out what it can about a server that is silent.
	vitals func(context.Context) condition
	// heard is when a server that is not ours last began a response.
	heard atomic.Pointer[time.Time]
	// answered is true once any server has.
	answered atomic.Bool
	stop     func()
}

type transport interface {
	http.RoundTripper
	CloseIdleConnections()
}

// NewUpstream returns the server at unix:///PATH, which serves /mcp, or at http://LOOPBACK:PORT/PATH.
func NewUpstream(address string) (*Upstream, error) {
	if u, err := url.Parse(address); err == nil && u.Scheme == "unix" && u.Host == "" && u.Path != "" {
		return ourUpstream(dialer("unix", u.Path)), nil
	}
	endpoint, err := neighbour(address)
	if err != nil {
		return nil, err
	}
	dialed := endpoint.Host
	endpoint.Host = asLocalhost(endpoint)
	upstream := newUpstream(endpoint, dialer("tcp", dialed))
	upstream.listensAt(dialed)
	return upstream, nil
}

// listensAt notes the TCP address of a server that is not Saucer's.
func (u *Upstream) listensAt(address string) {
	u.address, u.reach = address, dialer("tcp", address)
	u.vitals = func(context.Context) condition { return conditionOfListener(address) }
}

func neighbour(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" || u.Port() == "" || u.User != nil || !loopback.Names(u.Hostname()) {
		return nil, errAddress
	}
	return u, nil
}

// asLocalhost is the only Host that a server takes if it guards against DNS rebinding.
func asLocalhost(u *url.URL) string { return net.JoinHostPort("localhost", u.Port()) }

type dialFunc func(context.Context) (net.Conn, error)

func dialer(network, address string) dialFunc {
	return func(ctx context.Context) (net.Conn, error) {
		return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	}
}

func ourUpstream(dial dialFunc) *Upstream {
	upstream := newUpstream(&url.URL{Scheme: "http", Host: "localhost", Path: "/mcp"}, dial)
	upstream.ours, upstream.vitals = true, upstream.conditionOfOurs
	return upstream
}

func newUpstream(endpoint *url.URL, dial dialFunc) *Upstream {
	upstream := &Upstream{reach: dial, stop: func() {}, transport: &http1.Transport{General: transportOver(dial)}}
	upstream.endpoint.Store(endpoint)
	return upstream
}

func transportOver(dial dialFunc) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dial(ctx)
			if err != nil {
				return nil, fmt.Errorf("%w: %w", errUndelivered, err)
			}
			return conn, nil
		},
		DisableCompression:    true,
		IdleConnTimeout:       reuseWindow,
		MaxIdleConnsPerHost:   maxIdleConns,
		ExpectContinueTimeout: dialTimeout,
	}
}

// RoundTrip delivers a request at most once, to the server's one endpoint whatever the request's
// host and path. The exchange ends with the request's context.
func (u *Upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	known := *u.endpoint.Load()
	endpoint := known
	endpoint.RawQuery = strings.Trim(endpoint.RawQuery+"&"+r.URL.RawQuery, "&")
	if part, ok := r.Context().Value(partKey{}).(string); ok {
		endpoint.Path += "/" + part
	}
	r = r.WithContext(r.Context())
	r.URL, r.Host = &endpoint, endpoint.Host
	http1.ForbidReplay(r)

	response, err := u.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	delivery.Strip(response.Header)
	u.answered.Store(true)
	if !u.ours {
		u.heard.Store(new(time.Now()))
		// A server that relays another gate's refusal has still run.
		response.Header.Del(UndeliveredHeader)
		response.Header.Del(DrainingHeader)
	}
	// The server's addresses mean something else to a client, which would take its token there.
	location, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 {
		return response, nil
	}
	_ = response.Body.Close()
	// Python's servers want /mcp or /mcp/ by their version. The probe finds out before a call does.
	resend := response.StatusCode == http.StatusTemporaryRedirect || response.StatusCode == http.StatusPermanentRedirect
	slash := location.Path != known.Path && strings.TrimSuffix(location.Path, "/") == strings.TrimSuffix(known.Path, "/")
	if !resend || !slash || !u.redirectsAll(r, response) {
		return nil, &redirectError{from: known.Path, to: location.Path}
	}
	known.Path, known.RawPath = location.Path, ""
	u.endpoint.Store(&known)
	return nil, fmt.Errorf("%w: %w", errUndelivered, errMoved)
}

// redirectsAll reports whether a ping in a request's place gets the same redirect. If it does not, the
// server has read the request, and may have run it.
func (u *Upstream) redirectsAll(r *http.Request, redirect *http.Response) bool {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	const ping = `{"jsonrpc":"2.0","id":"saucer-redirect","method":"ping"}`
	harmless, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL.String(), strings.NewReader(ping))
	if err != nil {
		return false
	}
	harmless.Header.Set("Content-Type", "application/json")
	harmless.Header.Set("Accept", "application/json, "+frame.EventStream)
	response, err := u.transport.RoundTrip(harmless)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == redirect.StatusCode && response.Header.Get("Location") == redirect.Header.Get("Location")
}

type redirectError struct{ from, to string }

func (e *redirectError) Error() string {
	return fmt.Sprintf("the server redirects %q to %.100q: give the gate the path at which it serves MCP", e.from, e.to)
}

func (u *Upstream) close() {
	u.transport.CloseIdleConnections()
	u.stop()
}
