package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httputil"

	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// maxRefusedBytes is how much of a request the gate reads in order to refuse it: the router's
// limit on a request, and room for the envelope.
const maxRefusedBytes = 33 << 20

// proxy forwards authorised requests to the server, once each.
type proxy struct {
	streams context.Context // ends the exchanges that would never end by themselves
	calls   *calls
	probe   *probe
	reverse httputil.ReverseProxy
}

func newProxy(streams context.Context, probe *probe, errorLog *log.Logger) *proxy {
	return &proxy{streams: streams, calls: probe.calls, probe: probe, reverse: httputil.ReverseProxy{
		Transport: probe.upstream,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Header.Del("Authorization")
			// MCP has no upgrades, and an upgraded connection would escape the drain.
			r.Out.Header.Del("Upgrade")
			r.Out.Header.Del("Connection")
			if r.In.GetBody != nil {
				// net/http sends a body that it knows to be in memory in one write with the header.
				r.Out.Body, _ = r.In.GetBody()
			}
		},
		ModifyResponse: probe.calls.followPolls,
		ErrorLog:       errorLog,
		BufferPool:     frame.Buffers,
	}}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	// The body stays open until the end, so that it can be read out after a failure to connect.
	body := r.Body
	if !isTransfer(r) {
		defer func() { _ = body.Close() }()
	}
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(body)

	outage := p.probe.refusal(ctx)
	if outage != "" && !p.calls.isPoll(r) && !continuesCall(r) {
		refuse(w, r, outage+": the request did not run")
		return
	}
	switch admitted := p.calls.begin(cancel); {
	case admitted == nil && !p.calls.isPoll(r) && !continuesCall(r):
		w.Header().Set(DrainingHeader, "true")
		refuse(w, r, "the gate is shutting down and did not run the request: send it again")
		return
	case admitted == nil:
	case drain.IsStream(r) && !isTransfer(r):
		p.calls.end(admitted)
		defer context.AfterFunc(p.streams, func() { cancel(nil) })()
	default:
		defer p.calls.end(admitted)
	}

	// Otherwise net/http takes the request's body away at the first byte of the reply, and a
	// server that is quick to open its event stream has that stream cut.
	_ = http.NewResponseController(w).EnableFullDuplex()
	reverse := p.reverse
	// The request that the handler is given has lost its body.
	reverse.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		if errors.Is(err, errUndelivered) && !p.probe.upstream.answered.Load() {
			// For these words, a router's first listing of tools waits a while.
			err = fmt.Errorf("%w; it has never answered, and may be starting", err)
		}
		fail(w, r, err)
	}
	if isTransfer(r) {
		defer followTransfer(w, r, &reverse, cancel)()
	}
	reverse.ServeHTTP(w, r)
}

// continuesCall recognises what a call under way may be waiting for: a notification, such as its
// cancellation, or the client's answer to the server. It leaves the body ready to be read.
func continuesCall(r *http.Request) bool {
	const maxMessageBytes = 4 << 20
	if isTransfer(r) || isWatch(r) {
		return false
	}
	start, err := peek(r, maxMessageBytes)

	var message struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
	}
	if err != nil || json.Unmarshal(start, &message) != nil {
		return false
	}
	return (message.Method == "") != (message.ID == nil)
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, errUndelivered) {
		refuse(w, r, fmt.Sprintf("%v: the request did not run; send it again", err))
		return
	}
	if r.Context().Err() == nil {
		slog.Warn("the server failed a request", "error", err)
	}
	problem.Write(w, http.StatusBadGateway, fmt.Sprintf("the server gave no answer, and the request may have run: %v", err))
}

func refuse(w http.ResponseWriter, r *http.Request, detail string) {
	refuseWith(http.StatusServiceUnavailable, w, r, detail)
}

func refuseWith(status int, w http.ResponseWriter, r *http.Request, detail string) {
	if !isTransfer(r) {
		// A client that is still sending would see a reset connection instead of the proof.
		_, _ = io.CopyN(io.Discard, r.Body, maxRefusedBytes)
	}
	w.Header().Set(UndeliveredHeader, "true")
	problem.Write(w, status, detail)
}
