package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"

	"github.com/saucer-mcp/saucer/internal/listener/inprocess"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// Watch returns what the server says that it has for a person.
func (h Hello) Watch() watch.Offer {
	var offer watch.Offer
	if json.Unmarshal(h.experimental(watch.Capability), &offer) != nil {
		return watch.Offer{}
	}
	return offer
}

// WatchRequest is one of package watch. It is a POST if it has a Body, which is JSON.
type WatchRequest struct {
	What   watch.What
	Params url.Values
	Body   []byte
}

// TurnedAwayError is a WatchRequest that did not get past a gate, or past the check of its token.
type TurnedAwayError struct{ problem.Document }

var errNoWatch = &problem.Document{Status: http.StatusNotImplemented,
	Detail: "it has nothing to show: only Saucer's servers do, over HTTP or as local ones, so upgrade it if it is one"}

// Watch makes a request beside MCP. Over HTTP it needs no handshake, and belongs to no session. The caller closes
// the response's body. The server's own refusal is a *problem.Document.
func (c *Conn) Watch(ctx context.Context, asked WatchRequest) (*http.Response, error) {
	r := request{method: http.MethodGet, header: http.Header{}, body: pieces{asked.Body}}
	r.header.Set(watch.Header, string(asked.What))
	r.header.Set(watch.ParamsHeader, asked.Params.Encode())
	if asked.Body != nil {
		r.method = http.MethodPost
		r.header.Set("Content-Type", "application/json")
	}
	resp, err := c.requestWatch(ctx, r)
	if err != nil {
		return nil, err
	}
	if answersWatch(asked.What, resp) {
		return resp, nil
	}
	defer resp.Body.Close()
	return nil, watchRefusal(resp)
}

func (c *Conn) requestWatch(ctx context.Context, r request) (*http.Response, error) {
	switch carrier := c.carrier.(type) {
	case *streamable:
		header := maps.Clone(c.opts.Credentials.load().header)
		header.Del("Accept")
		header.Del("Accept-Encoding")
		header.Del("Content-Type")
		maps.Copy(header, r.header)
		r.url, r.header = carrier.wire.postURL(), header
		return carrier.wire.roundTrip(ctx, r)
	case *local:
		if err := context.Cause(c.life); err != nil {
			return nil, err
		}
		if handler := watch.HandlerOf(carrier.server); handler != nil {
			r.url = &url.URL{Path: "/"}
			resp, _, err := r.send(ctx, inprocess.Transport{Handler: handler})
			return resp, err
		}
	}
	return nil, errNoWatch
}

// answersWatch keeps a login page, or the MCP stream of an older server, from passing for an answer.
func answersWatch(what watch.What, resp *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	switch status := resp.StatusCode; {
	case what == watch.Screen && status == http.StatusOK:
		return slices.Contains([]string{"image/png", "image/jpeg"}, kind)
	case what == watch.Screen:
		return status == http.StatusNotModified
	case status == http.StatusOK:
		return kind == "application/json"
	default:
		return status == http.StatusNoContent
	}
}

func watchRefusal(resp *http.Response) error {
	switch status := resp.StatusCode; {
	case resp.Header.Get(frame.UndeliveredHeader) != "", status == http.StatusUnauthorized:
		return &TurnedAwayError{*problem.Read(resp)}
	case status >= http.StatusBadRequest && resp.Header.Get("Content-Type") == problem.MediaType:
		return problem.Read(resp)
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("it answered %s", resp.Status)
	}
	return errNoWatch
}

// maxWatchBytes bounds an answer that is JSON.
const maxWatchBytes = 8 << 20

// ReadWatch is Watch for an answer that is JSON, or empty.
func ReadWatch[Answer any](ctx context.Context, c *Conn, asked WatchRequest) (answer Answer, err error) {
	resp, err := c.Watch(ctx, asked)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNoContent {
		return answer, nil
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxWatchBytes))
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("cannot read its answer: %w", err)
	}
	return answer, nil
}
