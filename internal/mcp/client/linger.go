package client

import (
	"context"
	"io"
	"net/http"
	"time"
)

// lingerTimeout is how long a response gets to end after all that matters of it has come. Its socket can be
// used again only then.
const lingerTimeout = 50 * time.Millisecond

// tether is the context of an HTTP request. It ends with its caller's, until the rest of the response is
// left to the connection.
type tether struct {
	context.Context //nolint:containedctx // It is one.
	deadline        time.Time
	cut             context.CancelCauseFunc
	untie           func() bool
	left            bool
}

func newTether(ctx context.Context) *tether {
	t := new(tether)
	t.deadline, _ = ctx.Deadline()
	t.Context, t.cut = context.WithCancelCause(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		t.cut(context.Cause(ctx))
	}
	t.untie = context.AfterFunc(ctx, func() { t.cut(context.Cause(ctx)) })
	return t
}

func (t *tether) Deadline() (time.Time, bool) { return t.deadline, !t.deadline.IsZero() }

func (t *tether) release() {
	t.untie()
	if !t.left {
		t.cut(nil)
	}
}

// linger reads out a response in the background, since a server may leave it open for as long as it likes.
func (c *Conn) linger(t *tether, resp *http.Response) {
	if resp.ContentLength == 0 {
		return
	}
	rest := resp.Body
	resp.Body = http.NoBody
	if compressed, ok := rest.(*decoded); ok {
		rest = compressed.raw
	}
	if fromGate, ok := rest.(*courier); ok {
		rest = fromGate.finish()
	}
	t.untie()
	t.left = c.background(func(context.Context) {
		impatience := time.AfterFunc(lingerTimeout, func() { t.cut(nil) })
		_, _ = io.Copy(io.Discard, rest)
		impatience.Stop()
		_ = rest.Close()
		t.cut(nil)
	})
	if !t.left {
		_ = rest.Close()
	}
}
