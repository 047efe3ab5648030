package httpdoor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

// Passage is a request that is made for somebody else. Route is escaped, and may have a query.
type Passage struct {
	Method, Route, Accept string
	Body                  []byte
	// Header, if set, is sent along.
	Header http.Header
	// Silence, if set, replaces the client's.
	Silence time.Duration
}

// Pass sends a request once, or again after a 401 if the token has changed. It returns the response whatever its
// status, follows no redirect, and cuts a connection that goes silent. Any number of goroutines may call it.
func (c *ResumingClient) Pass(ctx context.Context, p Passage) (*http.Response, error) {
	what := call{method: p.Method, route: p.Route, body: p.Body}
	what.header = http.Header{"Accept": {cmp.Or(p.Accept, jsonType)}}
	maps.Copy(what.header, p.Header)
	plain, silence := c.plain(), cmp.Or(p.Silence, c.Silence, defaultSilence)
	resp, err := plain.open(ctx, what, silence)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || c.Reread == nil {
		return resp, err
	}
	token, err := c.Reread(ctx)
	if err != nil || token == plain.Token {
		return resp, nil
	}
	_ = resp.Body.Close()
	c.mu.Lock()
	c.Client.Token = token
	c.mu.Unlock()
	plain.Token = token
	return plain.open(ctx, what, silence)
}

func (c *Client) open(ctx context.Context, what call, silence time.Duration) (*http.Response, error) {
	ctx, cut := context.WithCancelCause(ctx)
	w := newWatch(silence, cut)
	end := func() {
		w.stop()
		cut(nil)
	}
	request, err := c.newRequest(ctx, what, w)
	if err != nil {
		end()
		return nil, fmt.Errorf("make a request for %s: %w", c.URL, err)
	}
	direct := *c.HTTP
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := direct.Do(request)
	if err != nil {
		defer end()
		cause := cmp.Or(context.Cause(ctx), errors.Unwrap(err), err)
		return nil, c.whyBroken(trip{connected: w.connected.Load()}, cause)
	}
	w.feed()
	resp.Body = passedBody{ReadCloser: &watchedBody{ReadCloser: resp.Body, watch: w}, end: end}
	return resp, nil
}

// passedBody ends its request's watch when it is closed.
type passedBody struct {
	io.ReadCloser
	end func()
}

func (b passedBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}
