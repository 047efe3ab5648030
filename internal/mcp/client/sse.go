package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

// sse is the HTTP+SSE transport of the 2024 revision: one stream down, and a POST for each message up.
// The stream is the session, so the connection ends with it.
type sse struct {
	conn *Conn
	wire *wire
	// endpoint is where messages go, and stream where the events came from.
	endpoint atomic.Pointer[url.URL]
	stream   *url.URL
	revision atomic.Pointer[string]
}

// openStreams has each *sse as a key while its stream is read.
var openStreams sync.Map

func dialSSE(ctx context.Context, conn *Conn, w *wire) error {
	s := &sse{conn: conn, wire: w}
	conn.carrier = s // Before the server can ask for anything.
	defer context.AfterFunc(ctx, func() { conn.stop(Ended(ctx)) })()

	resp, err := w.openStream(conn.life, w.header())
	if err != nil {
		s.close()
		if status, ok := errors.AsType[*statusError](err); ok && status.code == http.StatusConflict {
			// It holds one stream at a time, and may not have seen the end of our last one yet.
			return &fault{status, Unreachable}
		}
		if KindOf(err) == Refused && !errors.Is(err, ErrUnauthorized) {
			err = advice.Errorf("%w: %s", err, advice.TryHTTP)
		}
		return err
	}
	events := frame.NewReader(resp.Body, MaxMessageBytes)
	s.stream = resp.Request.URL
	endpoint, err := s.awaitEndpoint(events, s.stream)
	if err != nil {
		_ = resp.Body.Close()
		s.close()
		return err
	}
	s.endpoint.Store(endpoint)
	openStreams.Store(s, nil)
	conn.workers.Go(func() {
		defer openStreams.Delete(s)
		defer resp.Body.Close()
		conn.stop(&fault{w.lost(conn.readShared(events)), Gone})
	})
	return nil
}

// findAstray returns the exchange of another connection to the same address, or nil. A server that
// holds one stream at a time sends every response down the newest.
func (s *sse) findAstray(id string) *Exchange {
	for key := range openStreams.Range {
		if other, ok := key.(*sse); ok && other.wire.url.String() == s.wire.url.String() {
			if ex := other.conn.find(id); ex != nil {
				return ex
			}
		}
	}
	return nil
}

func (s *sse) awaitEndpoint(events *frame.Reader, base *url.URL) (*url.URL, error) {
	for {
		event, err := events.Event()
		if err != nil {
			return nil, s.wire.lost(err)
		}
		if event.Name != "endpoint" {
			continue
		}
		endpoint, err := base.Parse(strings.TrimSpace(string(event.Data)))
		if err != nil {
			return nil, &fault{fmt.Errorf("%s names a malformed address for messages", s.wire.address), Refused}
		}
		// A server behind a Service or a proxy names itself by a host that means nothing here, and our
		// credentials go to no other host in any case.
		endpoint.Scheme, endpoint.Host, endpoint.User = base.Scheme, base.Host, nil
		return endpoint, nil
	}
}

func (s *sse) send(ctx context.Context, m jsonrpc.Message, ex *Exchange) error {
	err := s.post(ctx, m, ex)
	misses := func(err error) bool {
		return ctx.Err() == nil && (KindOf(err) == Gone || KindOf(err) == Refused) && !errors.Is(err, ErrUnauthorized)
	}
	if m.Method != mcp.MethodInitialize || !misses(err) {
		return err
	}
	// A server under a proxy's prefix does not know of that, and announces its path without it.
	announced := s.endpoint.Load()
	for prefix := path.Dir(s.stream.Path); len(prefix) > len("/"); prefix = path.Dir(prefix) {
		below := *announced
		below.Path, below.RawPath = prefix+announced.Path, ""
		s.endpoint.Store(&below)
		s.wire.moved.Store(nil)
		if err := s.post(ctx, m, ex); !misses(err) {
			return err
		}
	}
	if unproven, ok := errors.AsType[*unprovenError](err); ok {
		const cure = "check that the proxy before it passes that path on, and to the same replica"
		text := fmt.Errorf("%s announces %s for messages, which answers %d: %s",
			s.wire.address, withoutKeys(announced), unproven.status.code, cure)
		return &quotingError{&fault{text, KindOf(err)}, s.wire.address + " refuses messages at the path that it announces"}
	}
	return err
}

func (s *sse) post(ctx context.Context, m jsonrpc.Message, ex *Exchange) error {
	// When the stream ends, a POST gets a moment more: its outcome may yet prove that it did not run.
	t := newTether(context.WithoutCancel(ctx))
	defer t.release()
	defer context.AfterFunc(ctx, func() {
		if cause := context.Cause(ctx); KindOf(cause) == Gone && !errors.Is(cause, ErrClosed) {
			_ = idle.Sleep(t, courtesyTimeout)
		}
		t.cut(nil)
	})()
	header := s.wire.header()
	if revision := s.revision.Load(); revision != nil {
		header.Set(mcp.HeaderProtocolVersion, *revision)
	}
	post := request{method: http.MethodPost, url: s.endpoint.Load(), header: header, body: pieces(m.Pieces()), ex: ex}
	resp, err := s.wire.do(t, post)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode >= http.StatusBadRequest {
		return s.wire.judge(resp, ex, true)
	}
	s.conn.linger(t, resp)
	return nil
}

func (s *sse) close() {
	s.conn.workers.Wait()
	s.wire.closeIdle()
}
