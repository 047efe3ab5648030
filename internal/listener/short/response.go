package short

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

// maxHeld is how much of a body waits for its handler to return, so that it can go with its length.
const maxHeld = 4 << 10

// framing has the headers that a response writes by itself. It sends no trailers.
var framing = map[string]bool{"Content-Length": true, "Transfer-Encoding": true, "Connection": true, "Trailer": true}

type buffers struct {
	out  *bufio.Writer
	held []byte
}

var spareBuffers = sync.Pool{New: func() any { return &buffers{out: bufio.NewWriterSize(nil, 2*maxHeld)} }}

// response is the http.ResponseWriter of a short request. It has the methods that http.ResponseController looks
// for, except Hijack.
type response struct {
	conn   *conn
	cancel context.CancelFunc
	header http.Header
	// buffers is nil once the handler has returned.
	*buffers

	status int
	// length is -1 while it is unknown.
	length, written int64
	typed, closes   bool
	// body is set when the head is complete.
	body io.Writer
}

func newResponse(c *conn, cancel context.CancelFunc) *response {
	w := &response{conn: c, cancel: cancel, header: http.Header{}, buffers: spareBuffers.Get().(*buffers)}
	w.out.Reset(c.socket)
	w.held = w.held[:0]
	return w
}

func (w *response) release() {
	if w.body != nil {
		_ = w.out.Flush() // After a panic, the client gets what was written.
	}
	w.out.Reset(nil)
	spareBuffers.Put(w.buffers)
	w.buffers = nil
	_ = w.SetWriteDeadline(time.Time{})
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) {
	if w.status != 0 || w.buffers == nil {
		return
	}
	w.put("HTTP/1.1 ", strconv.Itoa(status), " ", http.StatusText(status), "\r\n")
	_ = w.header.WriteSubset(w.out, framing)
	if status < http.StatusOK {
		w.put("\r\n")
		_ = w.check(w.out.Flush())
		return
	}
	w.status = status
	_, w.typed = w.header["Content-Type"]
	w.typed = w.typed || w.header["Content-Encoding"] != nil
	w.closes = httpguts.HeaderValuesContainsToken(w.header["Connection"], "close")
	w.length = -1
	if declared := w.header["Content-Length"]; len(declared) > 0 {
		if length, err := strconv.ParseUint(declared[0], 10, 63); err == nil {
			w.length = int64(length)
		}
	}
	if _, dated := w.header["Date"]; !dated {
		w.put("Date: ", time.Now().UTC().Format(http.TimeFormat), "\r\n")
	}
}

// put leaves an error to the next flush.
func (w *response) put(texts ...string) {
	for _, text := range texts {
		_, _ = w.out.WriteString(text)
	}
}

// check tells the handler of a client that has gone.
func (w *response) check(err error) error {
	if err != nil {
		w.cancel()
	}
	return err
}

func (w *response) hasBody() bool {
	return w.status != http.StatusNoContent && w.status != http.StatusNotModified
}

func (w *response) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	switch {
	case w.buffers == nil:
		return 0, net.ErrClosed
	case len(p) == 0:
		return 0, nil
	case !w.hasBody():
		return 0, http.ErrBodyNotAllowed
	}
	w.written += int64(len(p))
	switch {
	case w.length >= 0 && w.written > w.length:
		return 0, http.ErrContentLength
	case w.body == nil && w.written <= maxHeld:
		w.held = append(w.held, p...)
		return len(p), nil
	}
	w.endHead(p)
	n, err := w.body.Write(p)
	return n, w.check(err)
}

// endHead writes the rest of the head, and what was held of the body. next is about to follow.
func (w *response) endHead(next []byte) {
	if w.body != nil {
		return
	}
	if !w.typed && w.written > 0 {
		const sniffed = 512
		start := append(w.held, next[:min(len(next), sniffed)]...) //nolint:gocritic // held stays as it is.
		w.put("Content-Type: ", http.DetectContentType(start), "\r\n")
	}
	w.closes = w.closes || w.conn.isRetired()
	if w.closes {
		w.put("Connection: close\r\n")
	}
	w.body = w.out
	switch {
	case !w.hasBody():
		w.length = 0
	case w.length >= 0:
		w.put("Content-Length: ", strconv.FormatInt(w.length, 10), "\r\n")
	default:
		w.put("Transfer-Encoding: chunked\r\n")
		w.body = httputil.NewChunkedWriter(w.out)
	}
	w.put("\r\n")
	_, _ = w.body.Write(w.held) // The next write or flush has the error too.
}

// finish reports whether the connection can carry another request.
func (w *response) finish() bool {
	w.WriteHeader(http.StatusOK)
	if w.body == nil && w.length < 0 {
		w.length = w.written
	}
	w.endHead(nil)
	if w.length < 0 {
		w.put("0\r\n\r\n")
	}
	whole := w.length < 0 || w.written == w.length
	return w.out.Flush() == nil && whole && !w.closes
}

func (w *response) Flush() { _ = w.FlushError() }

func (w *response) FlushError() error {
	if w.buffers == nil {
		return net.ErrClosed
	}
	w.WriteHeader(http.StatusOK)
	w.endHead(nil)
	return w.check(w.out.Flush())
}

func (w *response) SetWriteDeadline(deadline time.Time) error {
	return w.conn.socket.SetWriteDeadline(deadline)
}

// SetReadDeadline has nothing to do, and neither has EnableFullDuplex: the request has been read.
func (*response) SetReadDeadline(time.Time) error { return nil }

func (*response) EnableFullDuplex() error { return nil }
