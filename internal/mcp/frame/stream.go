package frame

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
)

// EventStream is the media type of server-sent events.
const EventStream = "text/event-stream"

const (
	// keepAliveEvery is below the idle timeouts of common proxies and HTTP clients.
	keepAliveEvery = 15 * time.Second
	// Patience is how long a client gets to send a request, and to take each next part of a reply.
	Patience = 2 * time.Minute
	// tiny is the size of a body that needs no deadline: net/http measures and buffers it whole.
	tiny = 2 << 10
)

// Stream is an HTTP response that turns into server-sent events at its first event, or when it has
// been silent for so long that a proxy might cut it. It is safe for concurrent use.
type Stream struct {
	w   http.ResponseWriter
	out *Outbox
	// comment is what Ping sends.
	comment string

	mu              sync.Mutex
	keepAlive       *time.Timer
	started, closed bool
}

// NewStream takes over w until Close.
func NewStream(w http.ResponseWriter, memory *budget.Budget) *Stream {
	return newStream(w, memory, ":"+eventEnd)
}

// NewNumberedStream is NewStream for events with ids, which go through SendRaw. No blank line follows its
// comments, since the Python client would take that for an empty event once it has seen an id.
func NewNumberedStream(w http.ResponseWriter) *Stream { return newStream(w, nil, ":\n") }

func newStream(w http.ResponseWriter, memory *budget.Budget, comment string) *Stream {
	s := &Stream{w: w, out: NewOutbox(patientWriter{w}, memory), comment: comment}
	s.out.flush = s.flush
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepAlive = time.AfterFunc(keepAliveEvery, s.Ping)
	return s
}

// Context ends, with the cause, when nothing more can be sent.
func (s *Stream) Context() context.Context { return s.out.Context() }

// Ping sends a comment, which clients ignore.
func (s *Stream) Ping() { _ = s.SendRaw(strings.NewReader(s.comment)) }

// SendRaw returns when the client has taken some whole events, which are framed already.
func (s *Stream) SendRaw(events io.WriterTo) error {
	if !s.start() {
		return io.ErrClosedPipe
	}
	return s.out.Send(events)
}

const eventEnd = "\n\n"

func eventStart(name string) string { return "event: " + name + "\ndata: " }

// Post sends an event in the background. Its data, in any number of pieces, is one line.
func (s *Stream) Post(name string, data ...[]byte) error {
	if !s.start() {
		return io.ErrClosedPipe
	}
	return s.out.Post(slices.Concat([][]byte{[]byte(eventStart(name))}, data, [][]byte{[]byte(eventEnd)})...)
}

// Send returns when the client has taken an event, whose data is one line.
func (s *Stream) Send(name string, data io.WriterTo) error {
	if !s.start() {
		return io.ErrClosedPipe
	}
	return s.out.Send(strings.NewReader(eventStart(name)), data, strings.NewReader(eventEnd))
}

// start makes the response one of events, and reports whether it takes any.
func (s *Stream) start() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started && !s.closed {
		s.started = true
		s.w.Header().Set("Content-Type", EventStream)
		s.w.Header().Set("Cache-Control", "no-cache")
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	return !s.closed
}

func (s *Stream) flush() error {
	err := http.NewResponseController(s.w).Flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.keepAlive.Reset(keepAliveEvery)
	}
	return err
}

// stop takes no more events.
func (s *Stream) stop() (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepAlive.Stop()
	s.closed = true
	return s.started
}

// Close sends what was posted, and nothing more. If the stream has not started, w is still free for a
// plain response.
func (s *Stream) Close() (started bool) {
	defer s.out.Close()
	return s.stop()
}

// Finish closes the stream with a last message: an event if it has started, and else a JSON body.
func (s *Stream) Finish(name string, status int, body Sized) {
	defer s.out.Close()
	if s.stop() {
		_ = s.out.Send(strings.NewReader(eventStart(name)), body, strings.NewReader(eventEnd))
	} else {
		WriteSpool(s.w, status, body)
	}
}

// patientWriter gives up on a client that takes nothing, and never on one that is only slow.
type patientWriter struct{ w http.ResponseWriter }

func (p patientWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(p.w).SetWriteDeadline(time.Now().Add(Patience))
	return p.w.Write(data)
}

// Patient returns what takes a body of some size for a client, and gives up on one that takes nothing.
func Patient(w http.ResponseWriter, size int) io.Writer {
	if size <= tiny {
		return w
	}
	return patientWriter{w}
}

// Cork is drain.Cork for a body that takes several writes. Each of those would else end in a packet of a few bytes.
func Cork(r *http.Request, size int) (uncork func()) {
	if size <= budget.Small {
		return func() {}
	}
	return drain.Cork(r.Context())
}

var jsonType = []string{"application/json"}

// WriteJSON answers with a short body of JSON.
func WriteJSON(w http.ResponseWriter, status int, body []byte) {
	writeBody(w, status, bytes.NewReader(body), len(body))
}

// Sized is a body that may be too large for memory, such as a budget.Spool.
type Sized interface {
	io.WriterTo
	Len() int
}

// WriteSpool answers with a body of JSON, which may be large.
func WriteSpool(w http.ResponseWriter, status int, body Sized) {
	writeBody(w, status, body, body.Len())
}

func writeBody(w http.ResponseWriter, status int, body io.WriterTo, size int) {
	if size > tiny {
		w.Header().Set("Content-Length", strconv.Itoa(size))
	}
	w.Header()["Content-Type"] = jsonType
	w.WriteHeader(status)
	// A failed write means that the caller has left, and there is nobody else to tell.
	_, _ = body.WriteTo(Patient(w, size))
}
