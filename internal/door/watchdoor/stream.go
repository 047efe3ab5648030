package watchdoor

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

const (
	// keepAlive is the time between two comments in a stream.
	keepAlive = 15 * time.Second
	// writePatience is how long a reader may take nothing before its stream ends.
	writePatience = 30 * time.Second
	// farewell is how long a stream that has ended may take for its last events.
	farewell = time.Second
)

// stream is a reply of server-sent events, for one goroutine. After a failed write it takes no more.
type stream struct {
	// ctx ends when the reader leaves or stalls, when its token is revoked, and when a drain begins.
	ctx     context.Context
	end     context.CancelFunc
	w       http.ResponseWriter
	control *http.ResponseController
	failed  bool
}

// openStream starts the reply. Its caller calls the function before it returns.
func (d *door) openStream(w http.ResponseWriter, r *http.Request) (*stream, func()) {
	s := &stream{w: w, control: http.NewResponseController(w)}
	s.ctx, s.end = context.WithCancel(r.Context())
	stopDrain := context.AfterFunc(d.opts.Accepting, s.end)
	hurried := make(chan struct{})
	context.AfterFunc(s.ctx, func() {
		defer close(hurried)
		_ = s.control.SetWriteDeadline(time.Now().Add(farewell))
	})
	private(w, frame.EventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
	return s, func() {
		stopDrain()
		s.end()
		<-hurried
		s.flush()
	}
}

// send writes an event at once.
func (s *stream) send(event string, data any) {
	s.add(event, data)
	s.flush()
}

// add writes an event, which may wait for the next flush.
func (s *stream) add(event string, data any) {
	encoded, err := json.Marshal(data)
	if err != nil {
		s.check(err)
		return
	}
	s.write("event: %s\ndata: %s\n\n", event, encoded)
}

// comment shows that the stream is alive. It is due every keepAlive.
func (s *stream) comment() {
	s.write(": alive\n\n")
	s.flush()
}

func (s *stream) write(format string, args ...any) {
	if s.failed {
		return
	}
	_ = s.control.SetWriteDeadline(time.Now().Add(writePatience))
	// This comes second, so that it cannot undo what the stream's end has set.
	if s.ctx.Err() != nil {
		_ = s.control.SetWriteDeadline(time.Now().Add(farewell))
	}
	_, err := fmt.Fprintf(s.w, format, args...)
	s.check(err)
}

func (s *stream) flush() {
	if !s.failed {
		s.check(s.control.Flush())
	}
}

func (s *stream) check(err error) {
	if err != nil {
		s.failed = true
		s.end()
	}
}
