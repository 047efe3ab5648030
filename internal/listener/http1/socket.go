package http1

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/short"
)

var errLongHeader = errors.New("the response's header is too long")

// socket is one connection. It belongs to the pool, or to one request.
type socket struct {
	transport *Transport
	to        peer
	conn      net.Conn
	in        *bufio.Reader
	// expires is zero where sockets may be idle for ever.
	expires time.Time
	// allowance is how many more bytes may be read.
	allowance int64
	// heard is true once the peer has said something to this request, and broken once reading has failed.
	reused, heard, broken bool
}

func newSocket(t *Transport, to peer, conn net.Conn) *socket {
	s := &socket{transport: t, to: to, conn: conn}
	s.in = bufio.NewReader(s)
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	if s.allowance <= 0 {
		return 0, errLongHeader
	}
	n, err := s.conn.Read(p[:min(int64(len(p)), s.allowance)])
	s.allowance -= int64(n)
	s.heard = s.heard || n > 0
	s.broken = s.broken || err != nil
	return n, err
}

func (s *socket) expired() bool { return !s.expires.IsZero() && time.Until(s.expires) <= 0 }

// close says no goodbye in TLS, which could wait for a peer that does not read.
func (s *socket) close() { _ = short.Beneath(s.conn).Close() }

// exchange closes the socket if it fails, and otherwise leaves it to the response's body.
func (s *socket) exchange(r *http.Request, message []byte) (resp *http.Response, wrote bool, err error) {
	trace := httptrace.ContextClientTrace(r.Context())
	if trace != nil && trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{Conn: s.conn, Reused: s.reused})
	}
	untie := context.AfterFunc(r.Context(), s.close)
	s.heard = false
	n, unwritten := s.conn.Write(message)
	if n > 0 {
		// Where writing has failed, the peer may have answered before it hung up.
		resp, err = s.readResponse(r, trace)
	}
	if resp == nil {
		untie()
		s.close()
		return nil, n > 0, cmp.Or(unwritten, err)
	}
	reusable := unwritten == nil && !resp.Close && !r.Close && resp.StatusCode >= http.StatusOK
	rest := &body{socket: s, ctx: r.Context(), from: resp.Body, untie: untie, reusable: reusable}
	if resp.Body == http.NoBody {
		rest.end(true)
	} else {
		resp.Body = rest
	}
	return resp, true, nil
}

// readResponse returns the final response. Those before it count towards the limit on its header.
func (s *socket) readResponse(r *http.Request, trace *httptrace.ClientTrace) (*http.Response, error) {
	s.allowance = cmp.Or(s.transport.General.MaxResponseHeaderBytes, defaultHeaderLimit)
	for {
		resp, err := http.ReadResponse(s.in, r)
		if err != nil && s.allowance <= 0 {
			return nil, errLongHeader
		}
		if err != nil {
			return nil, err
		}
		if resp.StatusCode/100 != 1 || resp.StatusCode == http.StatusSwitchingProtocols {
			s.allowance = math.MaxInt64
			return resp, nil
		}
		if trace != nil && trace.Got1xxResponse != nil {
			if err := trace.Got1xxResponse(resp.StatusCode, textproto.MIMEHeader(resp.Header)); err != nil {
				return nil, err
			}
		}
	}
}

// isDrained reports whether nothing that came behind a response has been taken from the kernel.
func (s *socket) isDrained() bool {
	if s.broken || s.in.Buffered() > 0 {
		return false
	}
	if _, secured := s.conn.(*tls.Conn); !secured {
		return true
	}
	// TLS has buffers of its own. Past its deadline, a read returns only what is in those.
	_ = s.conn.SetReadDeadline(time.Unix(1, 0)) // These fail on a closed socket, and so does the read.
	_, err := s.in.Peek(1)
	_ = s.conn.SetReadDeadline(time.Time{})
	s.broken = false
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// release hands a socket whose response has ended to the pool, if it can carry another request.
func (s *socket) release() {
	general := s.transport.General
	limit := cmp.Or(general.MaxIdleConnsPerHost, http.DefaultMaxIdleConnsPerHost)
	s.reused = true
	if !s.isDrained() || !s.transport.idle.put(s, limit, general.IdleConnTimeout) {
		s.close()
	}
}

// body is a response's. Close may be called while a Read waits, and ends that.
type body struct {
	socket   *socket
	ctx      context.Context
	from     io.Reader
	untie    func() bool
	reusable bool
	ended    atomic.Bool
	// err is what the last Read returned.
	err error
}

func (b *body) Read(p []byte) (n int, err error) {
	switch {
	case b.err != nil:
		return 0, b.err
	case b.ended.Load():
		return 0, http.ErrBodyReadAfterClose
	}
	n, b.err = b.from.Read(p)
	if b.err != nil {
		whole := errors.Is(b.err, io.EOF)
		if !whole {
			b.err = causeOr(b.ctx, b.err)
		}
		b.end(whole)
	}
	return n, b.err
}

func (b *body) Close() error {
	b.end(false)
	return nil
}

func (b *body) end(whole bool) {
	if b.ended.Swap(true) {
		return
	}
	if b.untie() && whole && b.reusable {
		b.socket.release()
	} else {
		b.socket.close()
	}
}

// HungUp reports whether the peer of an idle connection has hung up, without waiting. Where no word is due from
// the peer, any counts as its goodbye. It is false for a connection that cannot be looked at.
func HungUp(conn net.Conn, noWordDue bool) bool {
	socket, ok := short.Beneath(conn).(syscall.Conn)
	if !ok {
		return false
	}
	gone := true // Unless the socket is still open for a look.
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { gone = hungUp(fd, noWordDue) })
	}
	return gone
}
