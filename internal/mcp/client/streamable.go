package client

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// streamable is the streamable HTTP transport, in either era.
type streamable struct {
	conn *Conn
	wire *wire
	// sessionID and revision are set by the handshake, and read by every request.
	sessionID, revision atomic.Pointer[string]
	// stray is a session that the server opened for server/discover, as Python's SDK does even when it refuses that.
	stray atomic.Pointer[string]
	// deaf, if set, is closed when what the server says outside a response may no longer arrive.
	deaf atomic.Pointer[chan struct{}]
	// opening, if set, is closed when the stream for that has opened, or is no longer waited for.
	opening atomic.Pointer[<-chan struct{}]
}

func newStreamable(conn *Conn, def mcpfile.Server) (*streamable, error) {
	w, err := newWire(def, conn.opts)
	if err != nil {
		return nil, err
	}
	w.background = conn.background
	return &streamable{conn: conn, wire: w}, nil
}

func (s *streamable) hasSession() bool { return s.sessionID.Load() != nil }

func (s *streamable) setRevision(revision string) {
	s.revision.Store(&revision)
	if mcp.IsModernProtocol(revision) {
		s.sessionID.Store(nil)
	}
}

// header is the wire's, with the session and the revision once they are known.
func (s *streamable) header() http.Header {
	header := s.wire.header()
	if id := s.sessionID.Load(); id != nil {
		header.Set(mcp.HeaderSessionID, *id)
	}
	if revision := s.revision.Load(); revision != nil {
		header.Set(mcp.HeaderProtocolVersion, *revision)
	}
	return header
}

func (s *streamable) headerFor(m jsonrpc.Message, ex *Exchange) http.Header {
	header := s.header()
	if m.Method != "" && mcp.IsModernProtocol(header.Get(mcp.HeaderProtocolVersion)) {
		header.Set(mcp.HeaderMethod, string(m.Method))
	}
	if ex != nil && ex.greets && ex.method == mcp.MethodServerDiscover {
		header.Del(mcp.HeaderSessionID)
	}
	if ex != nil {
		maps.Copy(header, ex.Header)
	}
	return header
}

func (s *streamable) send(ctx context.Context, m jsonrpc.Message, ex *Exchange) error {
	if ex.acts() || m.Method == mcp.MethodResourcesSubscribe {
		s.awaitListening(ctx)
	}
	t := newTether(ctx)
	defer t.release()
	header := s.headerFor(m, ex)
	post := request{method: http.MethodPost, url: s.wire.url, header: header, body: pieces(m.Pieces()), ex: ex}
	resp, err := s.wire.do(t, post)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	s.noteSession(resp, header, ex)
	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		return s.wire.judge(resp, ex, header.Get(mcp.HeaderSessionID) != "")
	case ex == nil:
		s.conn.linger(t, resp)
		return nil
	}
	claim := ex.Claim
	if claim == nil {
		claim = s.conn.opts.Budget.Open()
		defer claim.Close()
	}
	if isEventStream(resp) && resp.ContentLength != 0 {
		return s.awaitOnStream(t, resp, ex, claim)
	}
	body, err := frame.BodyWithin(t, resp.Body, resp.ContentLength, MaxMessageBytes, claim)
	if err != nil {
		return s.wire.lost(err)
	}
	if !s.conn.receiveAll(body, ex, nil) {
		// They may be events under another type's name.
		_ = s.conn.readEvents(frame.NewReader(bytes.NewReader(body), MaxMessageBytes), ex, nil)
	}
	if resp.StatusCode == http.StatusAccepted && s.awaitElsewhere(ctx, ex) || len(ex.reply) > 0 {
		return nil
	}
	return fmt.Errorf("%s answered %d with %.40q, which is not the MCP response",
		s.wire.address, resp.StatusCode, resp.Header.Get("Content-Type"))
}

// noteSession takes a session's id from a response. Some servers name it only after initialize, or change it.
func (s *streamable) noteSession(resp *http.Response, sent http.Header, ex *Exchange) {
	id := resp.Header.Get(mcp.HeaderSessionID)
	greets := ex != nil && ex.greets
	switch {
	case id == "" || id == sent.Get(mcp.HeaderSessionID):
	case greets && ex.method == mcp.MethodServerDiscover:
		s.stray.Store(&id)
	case greets:
		s.sessionID.Store(&id)
	case ex != nil && ex.foreign.Load(), mcp.IsModernProtocol(sent.Get(mcp.HeaderProtocolVersion)):
	case resp.StatusCode < http.StatusMultipleChoices:
		s.sessionID.Store(&id)
	}
}

// endSession tells the server to forget our session, or our instance. One that misses this drops it
// when it has been idle for long enough.
func (s *streamable) endSession() {
	header := s.header()
	s.sessionID.Store(nil)
	s.revision.Store(nil)
	if header.Get(mcp.HeaderSessionID) == "" && !s.wire.honoursInstance.Swap(false) {
		return
	}
	s.sendDelete(header)
}

// endSessionOnly ends a session that the handshake has no use for, and leaves our instance alone.
func (s *streamable) endSessionOnly(id *string) {
	if id != nil {
		header := s.wire.header()
		header.Del(frame.InstanceHeader)
		header.Set(mcp.HeaderSessionID, *id)
		s.sendDelete(header)
	}
}

func (s *streamable) sendDelete(header http.Header) {
	ctx, cancel := context.WithTimeout(context.Background(), courtesyTimeout)
	defer cancel()
	if resp, err := s.wire.do(ctx, request{method: http.MethodDelete, url: s.wire.url, header: header}); err == nil {
		_ = resp.Body.Close()
	}
}

func (s *streamable) close() {
	s.conn.workers.Wait()
	if !s.wire.leftCalls.Load() {
		s.endSession()
	}
	s.wire.sendReceipts()
	s.wire.closeIdle()
}
