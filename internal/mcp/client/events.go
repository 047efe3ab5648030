package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

const (
	firstRelisten = time.Second
	lastRelisten  = 30 * time.Second
	// leastReopenings is how often a stream is asked for again, however short the patience.
	leastReopenings = 3
)

var errSpeaksSSE = &fault{errors.New("it speaks the older SSE transport"), Refused}

func isEventStream(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), frame.EventStream)
}

// awaitOnStream reads up to the exchange's response. A server that numbers its events may hang up before
// that, and is then asked for the rest.
func (s *streamable) awaitOnStream(t *tether, resp *http.Response, ex *Exchange, claim *budget.Claim) error {
	var lastID string
	for pause := firstRelisten; ; {
		events := frame.NewReader(resp.Body, MaxMessageBytes)
		events.LastID = lastID
		events.Within(t, claim)
		err := s.conn.readEvents(events, ex, claim)
		if err == nil {
			s.conn.linger(t, resp)
		}
		_ = resp.Body.Close()
		if err == nil || errors.Is(err, errSpeaksSSE) {
			return err
		}

		err = s.wire.lost(err)
		lastID, pause = events.LastID, cmp.Or(events.Retry, pause)
		if lastID == "" || !s.resumes(ex) || errors.Is(err, ErrTooLarge) {
			return err
		}
		resp = s.reopen(t, lastID, pause, ex.Patience)
		if resp == nil {
			return err
		}
	}
}

// resumes reports whether the rest of an exchange's stream can be asked for, which the stateless revision lacks.
func (s *streamable) resumes(ex *Exchange) bool {
	if ex.greets {
		return ex.method == mcp.MethodInitialize
	}
	return !ex.foreign.Load() && !s.conn.Stateless()
}

// reopen asks for the events after one, and returns nil if the server refuses, or stays away beyond patience.
func (s *streamable) reopen(ctx context.Context, lastID string, pause, patience time.Duration) *http.Response {
	began := time.Now()
	for tries := 1; idle.Sleep(ctx, pause) == nil; tries++ {
		resp, err := s.openAfter(ctx, lastID)
		if !mayPass(err) || tries >= leastReopenings && time.Since(began) > patience {
			return resp
		}
		pause = max(pause, lastFetchPause, RetryAfter(err))
	}
	return nil
}

// mayPass reports whether a failure is that of a server, or of a proxy, that may be back in a moment.
func mayPass(err error) bool {
	switch code := StatusOf(err); code {
	case 0:
		return KindOf(err) == Unreachable || errors.As(err, new(lostError))
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	default:
		return code >= http.StatusInternalServerError && code != http.StatusNotImplemented
	}
}

func (s *streamable) openAfter(ctx context.Context, lastID string) (*http.Response, error) {
	header := s.header()
	if lastID != "" {
		header.Set(mcp.HeaderLastEventID, lastID)
	}
	return s.wire.openStream(ctx, header)
}

// readShared receives the messages of a stream that is no one exchange's, until it ends.
func (c *Conn) readShared(events *frame.Reader) error {
	claim := c.opts.Budget.Open()
	defer claim.Close()
	events.Within(c.life, claim)
	return c.readEvents(events, nil, claim)
}

// readEvents receives a stream's messages until it ends, or until via has its response.
func (c *Conn) readEvents(events *frame.Reader, via *Exchange, claim *budget.Claim) error {
	for via == nil || len(via.reply) == 0 {
		claim.Settle()
		event, err := events.Event()
		if err != nil {
			claim.Settle()
			return err
		}
		if via != nil && via.greets && event.Name == "endpoint" {
			return errSpeaksSSE
		}
		if !c.receiveAll(event.Data, via, claim) {
			c.receiveMalformed(event.Data, via)
		}
	}
	return nil
}

// openStream makes the GET of either HTTP transport.
func (w *wire) openStream(ctx context.Context, header http.Header) (*http.Response, error) {
	header.Del("Content-Type")
	header.Set("Accept", frame.EventStream)
	resp, err := w.do(ctx, request{method: http.MethodGet, url: w.url, header: header})
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode >= http.StatusBadRequest:
		err = w.judge(resp, nil, false)
	case !isEventStream(resp) && (resp.Header["Content-Type"] != nil || resp.ContentLength >= 0):
		err = quoting(fmt.Errorf("%s answered with %.40q and not with an event stream", w.address, resp.Header.Get("Content-Type")),
			w.address+" is no event stream: check the path and the transport")
	default:
		return resp, nil
	}
	_ = resp.Body.Close()
	return nil, err
}
