package gate

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// A server with sessions may end a call's event stream before the response, and go on working. Its client
// then polls for the rest, with GET and the id of the last event. All that while the call is under way.

const (
	// pollGrace is how long a client gets to come back, beyond the pause that the server asked for.
	pollGrace = 10 * time.Second
	maxPause  = time.Minute
	maxPolled = 4096
	// headBytes is how much is read of each line and each message: enough to tell a response.
	headBytes = 512
)

// position is where a call's stream stands.
type position struct{ session, lastID string }

// polled is a call whose client is to come back. Its timer is stopped while the client is here.
type polled struct {
	call   *call
	expiry *time.Timer
}

func positionOf(r *http.Request) position {
	return position{r.Header.Get(mcp.HeaderSessionID), r.Header.Get(mcp.HeaderLastEventID)}
}

// isPoll reports whether a request asks for the rest of a call under way.
func (c *calls) isPoll(r *http.Request) bool {
	if r.Method != http.MethodGet {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.polled[positionOf(r)] != nil
}

// awaitPoll counts a call as under way until its client has been back, or has had the time for that.
func (c *calls) awaitPoll(at position, pause time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.polled[at]; known != nil {
		known.expiry.Reset(pause + pollGrace)
		return
	}
	drained := c.draining && len(c.underWay) == 0
	if drained || len(c.polled) >= maxPolled {
		return
	}
	held := &call{began: time.Now(), cancel: func(error) {}}
	c.underWay[held] = true
	c.polled[at] = &polled{held, time.AfterFunc(pause+pollGrace, func() { c.endPoll(at) })}
}

// resume reports whether a call was waiting at a position. It then stays until awaitPoll or endPoll.
func (c *calls) resume(at position) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.polled[at]
	return known != nil && known.expiry.Stop()
}

func (c *calls) endPoll(at position) {
	c.mu.Lock()
	known := c.polled[at]
	delete(c.polled, at)
	c.mu.Unlock()
	if known != nil {
		c.end(known.call)
	}
}

// followPolls watches a response for a call that outlasts it. It is an httputil.ReverseProxy's ModifyResponse.
func (c *calls) followPolls(resp *http.Response) error {
	r, kind := resp.Request, strings.ToLower(resp.Header.Get("Content-Type"))
	if !strings.HasPrefix(kind, frame.EventStream) || resp.Header["Content-Encoding"] != nil {
		return nil
	}
	from := positionOf(r)
	resumed := r.Method == http.MethodGet && c.resume(from)
	if resumed || !drain.IsStream(r) {
		resp.Body = &callStream{ReadCloser: resp.Body, calls: c, from: from, at: from, resumed: resumed}
	}
	return nil
}

// callStream is the events of a call on their way to its client.
type callStream struct {
	io.ReadCloser
	calls    *calls
	from, at position
	// resumed is true while this stream holds the call that waited at from.
	resumed         bool
	answered, ended bool
	pause           time.Duration
	// line and data are the heads of the current line and the current event's message.
	line, data []byte
}

func (s *callStream) Read(p []byte) (int, error) {
	if s.answered {
		s.letGo() // The response has been passed on, and the server may keep the stream open.
		return s.ReadCloser.Read(p)
	}
	n, err := s.ReadCloser.Read(p)
	s.ended = errors.Is(err, io.EOF)
	for piece := range bytes.Lines(p[:n]) {
		s.line = appendHead(s.line, piece)
		if bytes.HasSuffix(piece, []byte("\n")) {
			s.takeLine(bytes.TrimRight(s.line, "\r\n"))
			s.line = s.line[:0]
		}
	}
	return n, err
}

func appendHead(head, more []byte) []byte {
	return append(head, more[:min(len(more), headBytes-len(head))]...)
}

func (s *callStream) takeLine(line []byte) {
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch {
	case len(line) == 0:
		for key := range rawjson.Members(s.data) {
			s.answered = s.answered || key == "result" || key == "error"
		}
		s.data = s.data[:0]
	case string(field) == "data":
		s.data = appendHead(s.data, value)
	case string(field) == "id":
		s.at.lastID = string(value)
	case string(field) == "retry":
		ms, _ := strconv.ParseUint(string(value), 10, 31)
		s.pause = min(time.Duration(ms)*time.Millisecond, maxPause)
	}
}

func (s *callStream) letGo() {
	if s.resumed {
		s.resumed = false
		s.calls.endPoll(s.from)
	}
}

func (s *callStream) Close() error {
	goesOn := !s.answered && s.at.lastID != "" && (s.ended || s.resumed)
	if goesOn {
		s.calls.awaitPoll(s.at, s.pause)
	}
	if !goesOn || s.at != s.from {
		s.letGo()
	}
	return s.ReadCloser.Close()
}
