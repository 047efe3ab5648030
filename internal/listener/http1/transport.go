// Package http1 makes short HTTP/1.1 requests in the caller's goroutine. net/http's client passes each request to one
// goroutine and takes the response from another, and to wake those costs more than the rest of a small call.
package http1

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
)

const (
	// maxBody fits in a socket's buffers. So writing ends even if the peer answers early and reads no more.
	maxBody = 32 << 10
	// defaultHeaderLimit is net/http's.
	defaultHeaderLimit = 10 << 20
)

// Transport is an http.RoundTripper. It is safe for concurrent use.
type Transport struct {
	// General carries the requests for which Takes is false. Its dialers, proxy, limit on headers and limits on idle
	// connections hold for the others too. The dialers must return sockets, or TLS over sockets without HTTP/2.
	General *http.Transport

	idle pool
}

// Takes reports whether a request can do without net/http's goroutines. Those are needed to send a body while an
// answer may be coming, to speak HTTP/2 and to go through a proxy.
func (t *Transport) Takes(r *http.Request) bool {
	short := !hasBody(r) || r.GetBody != nil && r.ContentLength > 0 && r.ContentLength <= maxBody
	if !canPeek || !short || t.dialer(r) == nil || r.Header["Expect"] != nil || r.Header["Upgrade"] != nil {
		return false
	}
	if t.General.Proxy != nil {
		if proxy, err := t.General.Proxy(r); proxy != nil || err != nil {
			return false
		}
	}
	return isPlain(r)
}

func hasBody(r *http.Request) bool { return r.Body != nil && r.Body != http.NoBody }

// isPlain is false for a host or a header that net/http may have to translate, or to refuse.
func isPlain(r *http.Request) bool {
	for name, values := range r.Header {
		if name == "" || hasByte(name, isOddInName) || slices.ContainsFunc(values, hasControl) {
			return false
		}
	}
	return r.URL.Host != "" && !hasByte(r.URL.Host, func(b byte) bool { return b > '~' })
}

func isOddInName(b byte) bool {
	return b != '-' && b != '_' && (b < 'a' || b > 'z') && (b < 'A' || b > 'Z') && (b < '0' || b > '9')
}

func hasControl(text string) bool {
	return hasByte(text, func(b byte) bool { return b < ' ' || b == 0x7f })
}

func hasByte(text string, matches func(byte) bool) bool {
	for i := range len(text) {
		if matches(text[i]) {
			return true
		}
	}
	return false
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func (t *Transport) dialer(r *http.Request) dialFunc {
	switch r.URL.Scheme {
	case "http":
		return t.General.DialContext
	case "https":
		return t.General.DialTLSContext
	}
	return nil
}

// RoundTrip ends the exchange, and closes its socket, when the request's context ends.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !t.Takes(r) {
		return t.General.RoundTrip(r)
	}
	resp, _, err := t.Send(r)
	return resp, err
}

var messages = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Send is RoundTrip for a request that the transport Takes. With an error, left is false only if the peer got none of
// the request. Like net/http, it sends a GET or a HEAD again if a used socket ends without a byte of an answer.
// It sends nothing else twice.
func (t *Transport) Send(r *http.Request) (resp *http.Response, left bool, err error) {
	message := messages.Get().(*bytes.Buffer)
	defer messages.Put(message)
	message.Reset()
	if err := r.Write(message); err != nil {
		return nil, false, err
	}
	harmless := !hasBody(r) && (r.Method == http.MethodGet || r.Method == http.MethodHead)
	for {
		s, err := t.socketFor(r)
		if err != nil {
			return nil, left, causeOr(r.Context(), err)
		}
		reused := s.reused
		resp, wrote, err := s.exchange(r, message.Bytes())
		if err == nil {
			return resp, true, nil
		}
		left = left || wrote
		if !reused || wrote && (!harmless || s.heard) {
			return nil, left, causeOr(r.Context(), err)
		}
	}
}

// causeOr returns why a context has ended, since that is then what has closed the socket.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (t *Transport) socketFor(r *http.Request) (*socket, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	to := peer{r.URL.Scheme, r.URL.Host}
	for s := t.idle.take(to); s != nil; s = t.idle.take(to) {
		if !s.expired() && !HungUp(s.conn, true) {
			return s, nil
		}
		s.close()
	}

	// With the caller's deadline, dialling would fail by itself a moment before the caller's context says why.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	port := "80"
	if to.scheme == "https" {
		port = "443"
	}
	conn, err := t.dialer(r)(ctx, "tcp", net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), port)))
	if err != nil {
		return nil, err
	}
	return newSocket(t, to, conn), nil
}

// CloseIdleConnections closes the idle sockets, and until the next request those that become idle.
func (t *Transport) CloseIdleConnections() {
	t.idle.close()
	t.General.CloseIdleConnections()
}

// ForbidReplay keeps net/http from sending a request again that may have run, which it does where a header
// calls the request idempotent and the body can be had again.
func ForbidReplay(r *http.Request) {
	if r.Header["Idempotency-Key"] != nil || r.Header["X-Idempotency-Key"] != nil {
		r.GetBody = nil
	}
}
