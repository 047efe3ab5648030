package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	wrongSession websocket.StatusCode = 4401

	// The first message comes from anybody, and the later ones may hold pasted text.
	maxOpeningBytes, maxMessageBytes = 16 << 10, 1 << 20
	openingPatience                  = 10 * time.Second
	// parting is how long a page gets to take its last message.
	parting = time.Second
)

var (
	errPageClosed = errors.New("the page has closed")
	errPageSilent = errors.New("the page has stopped answering")
)

// opening is a page's first message on a socket.
type opening struct {
	Session string `json:"session"`
	Source  string `json:"source"`
	// Target is for a takeover.
	Target string `json:"target"`
	recording
}

// message is what a page is sent. Data is a struct or a json.RawMessage.
type message struct {
	Source string `json:"source,omitempty"`
	Event  string `json:"event"`
	Data   any    `json:"data,omitempty"`
}

// socket is one WebSocket of a page that has the session.
type socket struct {
	opening
	conn *websocket.Conn
	// line cuts the connection when it ends. It outlasts the work, so that the page can be told why that has ended.
	line  context.Context
	input *inputQueue
}

// accept runs work, whose context ends when the page closes or has been silent for patience, or the console stops.
func (s *server) accept(
	w http.ResponseWriter, r *http.Request, patience time.Duration, work func(context.Context, *socket),
) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // It has answered.
	}
	defer func() { _ = conn.CloseNow() }()
	line, cut := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cut()
	ctx, end := context.WithCancelCause(r.Context())
	defer end(nil)
	context.AfterFunc(ctx, func() { time.AfterFunc(parting, cut) })

	page := &socket{conn: conn, line: line, input: newInputQueue()}
	if page.readOpening(ctx) != nil || !same(page.Session, s.access.session) {
		_ = conn.Close(wrongSession, newLink)
		return
	}
	var beside sync.WaitGroup
	defer beside.Wait()
	beside.Go(func() { end(page.read()) })
	beside.Go(func() { end(page.ping(ctx, s.pace.ping, patience)) })
	work(ctx, page)
	end(nil)
	_ = conn.Close(websocket.StatusNormalClosure, "")
}

func (s *socket) readOpening(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openingPatience)
	defer cancel()
	s.conn.SetReadLimit(maxOpeningBytes)
	_, data, err := s.conn.Read(ctx)
	if err != nil {
		return err
	}
	s.conn.SetReadLimit(maxMessageBytes)
	return json.Unmarshal(data, &s.opening)
}

// read never waits for a router, since the answers to pings come this way too.
func (s *socket) read() error {
	for {
		_, data, err := s.conn.Read(s.line)
		if err != nil {
			return errPageClosed
		}
		var burst watch.Burst
		if json.Unmarshal(data, &burst) != nil {
			// The decoder's error could quote what was typed.
			return errors.New("the page sent input that the console cannot read: reload it")
		}
		if err := s.input.add(burst.Events); err != nil {
			return err
		}
	}
}

func (s *socket) ping(ctx context.Context, every, patience time.Duration) error {
	for rest(ctx, every) {
		limited, cancel := context.WithTimeout(s.line, patience)
		// Any other failure is left to read, which first takes the input that came before it.
		silent := s.conn.Ping(limited) != nil && limited.Err() != nil
		cancel()
		if silent {
			return errPageSilent
		}
	}
	return nil
}

// send may be called from any goroutine. A failure ends the connection, and so the work.
func (s *socket) send(m message) {
	data, err := json.Marshal(m)
	if err != nil {
		return // A router's event that is no JSON.
	}
	// A browser closes a socket whose text is not UTF-8.
	_ = s.conn.Write(s.line, websocket.MessageText, bytes.ToValidUTF8(data, []byte("\uFFFD")))
}

func (s *socket) sendEnded(why error) {
	s.send(message{Event: "ended", Data: ending{Why: why.Error()}})
}

// ending is the data of the event "ended", from a router and for a page.
type ending struct {
	Why string `json:"why"`
}

// rest reports whether the pause has passed before ctx ended.
func rest(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
