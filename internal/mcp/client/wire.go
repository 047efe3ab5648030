package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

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
	moved   atomic.Pointer[url.URL]
	gates   gates
	cookies cookies
	// background is the connection's, where there can be a gate.
	background func(func(context.Context)) bool
	// leftCalls is true once a call was left running at the gate.
	leftCalls atomic.Bool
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
			decode(resp)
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
		r.url, err = w.follow(resp, r, redirects)
		if err != nil {
			return nil, err
		}
	}
}

func (w *wire) roundTrip(ctx context.Context, r request) (*http.Response, error) {
	via, err := w.transport()
	if err != nil {
		return nil, err
	}
	if r.url.Scheme == w.url.Scheme {
		r.url = w.opts.Credentials.load().withScheme(r.url)
	}
	receipts := w.gates.enclose(r.header)
	r.header = w.cookies.addTo(r.header, r.url)
	resp, left, err := w.sendAuthorized(ctx, r, via)
	w.gates.requeue(receipts, resp)
	switch {
	case err != nil && !left:
		return nil, w.cannotConnect(err)
	case err != nil:
		r.ex.markSent()
		return nil, w.lost(err)
	}
	w.cookies.take(resp, r)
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
