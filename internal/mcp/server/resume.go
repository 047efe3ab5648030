package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

const (
	// A call becomes a stream after primeAfter, so that a quick one stays plain JSON, which costs less.
	// A client that is primed with a ping has to answer that, and gets pingAfter.
	primeAfter, pingAfter = 10 * time.Millisecond, 100 * time.Millisecond
	// refusableFor is how long the headers are kept for a request that may yet be refused with 503.
	refusableFor = time.Second
	// retryMillis is how long a client waits to reconnect. The official ones try twice.
	retryMillis = 2000
)

var errUnknownEvent = jsonrpc.Errorf(mcp.INVALID_REQUEST,
	"the header %s names no event of this session: send the id of the last event received", mcp.HeaderLastEventID)

// takesEmptyEvents is false for the revisions whose clients parse every event as JSON.
func takesEmptyEvents(r *http.Request) bool {
	return r.Header.Get(mcp.HeaderProtocolVersion) >= mcp.ProtocolVersion20251125
}

// resumable is the outlet of a request in a session. It has no log until it needs one.
type resumable struct {
	server  *Server
	session *session
	w       http.ResponseWriter
	request *Request
	began   time.Time
	copying sync.WaitGroup

	mu     sync.Mutex
	timer  *time.Timer
	record *record
	over   bool
}

// answerResumably is session.answer for a client that can come back for what it missed.
func (s *Server) answerResumably(ctx context.Context, w http.ResponseWriter, in *session, request *Request, done func(error)) {
	out := &resumable{server: s, session: in, w: w, request: request, began: time.Now()}
	request.Connected = out.connected
	delay := pingAfter
	if takesEmptyEvents(request.Carrier) {
		delay = primeAfter
	}
	out.mu.Lock()
	out.timer = time.AfterFunc(delay, out.startIfAdmitted)
	out.mu.Unlock()

	result, err := in.serve(ctx, request, out)
	done(err)
	log := out.end()
	var turn *reader
	if log == nil && len(result) > budget.Small {
		turn = s.archive.open(&in.folder, request)
		log = turn.record
	}
	if log == nil {
		conclude(ctx, w, frame.NewStream(w, request.claim.Budget()), request, result, err)
		return
	}
	if withdrawn(ctx) {
		log.finish(nil)
	} else {
		log.finish(new(jsonrpc.Response(request.ID, result, err)))
	}
	request.claim.Recycle()
	request.claim.Release()
	s.archive.finished(log)
	if turn != nil {
		s.follow(w, request.Carrier, turn, 0, 0)
	}
	out.copying.Wait()
}

func (o *resumable) connected() bool {
	o.mu.Lock()
	log := o.record
	o.mu.Unlock()
	if log == nil {
		return o.request.Carrier.Context().Err() == nil
	}
	return o.server.archive.isRead(log)
}

func (o *resumable) startIfAdmitted() {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.over:
	case o.request.claim.HasQuota() || time.Since(o.began) >= refusableFor:
		o.start()
	default:
		o.timer.Reset(primeAfter)
	}
}

// start turns the response into a stream, unless it is one. The caller has mu.
func (o *resumable) start() {
	if o.record != nil {
		return
	}
	o.timer.Stop()
	turn := o.server.archive.open(&o.session.folder, o.request)
	o.record = turn.record
	o.copying.Go(func() { o.server.follow(o.w, o.request.Carrier, turn, 0, 0) })
}

// end returns the log, or nil if the response is still free to be plain JSON.
func (o *resumable) end() *record {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.timer.Stop()
	o.over = true
	return o.record
}

// log returns nil where the request has ended without one.
func (o *resumable) log() *record {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.over {
		o.start()
	}
	return o.record
}

func (o *resumable) post(m jsonrpc.Message) error {
	if log := o.log(); log != nil {
		return log.post(m)
	}
	return errors.New("its request has been answered")
}

func (o *resumable) Context() context.Context {
	if log := o.log(); log != nil {
		return log.Context()
	}
	return o.session.life
}

// follow sends a log from an offset on, to a client whose last event has the place seen.
func (s *Server) follow(w http.ResponseWriter, r *http.Request, turn *reader, seen, offset int64) {
	unhook := context.AfterFunc(r.Context(), func() {
		// A call that a shutdown cuts off has yet to say so.
		if s.opts.Plan.Working.Err() == nil {
			turn.stop()
		}
	})
	defer unhook()
	stream := frame.NewNumberedStream(w)
	defer stream.Close()
	// Each connection is primed: the TypeScript client forgets its place if one breaks before any event.
	priming := primingEvent(r, turn, seen)
	if end, finished, _ := turn.state(); finished {
		// Without chunks, a large result takes half as many writes.
		w.Header().Set("Content-Length", strconv.FormatInt(priming.Size()+end-offset, 10))
		defer frame.Cork(r, int(end-offset))()
		s.archive.leave(turn, stream.SendRaw(section{io.MultiReader(priming, turn.between(offset, end))}) == nil)
		return
	}
	primed := stream.SendRaw(priming) == nil
	s.archive.leave(turn, primed && turn.copyTo(turn.ctx, stream, offset))
}

func primingEvent(r *http.Request, turn *reader, seen int64) *bytes.Reader {
	id := fmt.Sprintf("%s.%d", turn.id.at(seen), turn.number)
	var data []byte
	if !takesEmptyEvents(r) {
		data = jsonrpc.Message{ID: fmt.Appendf(nil, "%q", id), Method: mcp.MethodPing}.JSON()
	}
	return bytes.NewReader(fmt.Appendf(nil, "id: %s\nretry: %d\n%s%s\n\n", id, retryMillis, eventHead, data))
}

// resume answers a GET with Last-Event-ID.
func (s *Server) resume(w http.ResponseWriter, r *http.Request, in *session) {
	id, ok := parseEventID(r.Header.Get(mcp.HeaderLastEventID))
	if !ok || !s.archive.issued(&in.folder, id) {
		refuse(w, http.StatusBadRequest, jsonrpc.Message{}, errUnknownEvent)
		return
	}
	if id.offset == atEnd {
		w.WriteHeader(http.StatusNoContent) // This tells a client of server-sent events to stop asking.
		return
	}
	turn, offset, claim, err := s.archive.resume(&in.folder, id)
	defer claim.Close()
	switch {
	case errors.Is(err, errEventsGone):
		refuseGone(w, id)
	case err != nil:
		frame.RefuseForNow(w, err.Error())
	case turn.endsAt(offset):
		s.archive.leave(turn, true)
		w.WriteHeader(http.StatusNoContent)
	default:
		s.follow(w, r, turn, id.offset, offset)
	}
}

func (l *eventLog) endsAt(offset int64) bool {
	end, finished, _ := l.state()
	return finished && offset == end
}

// refuseGone fails the request whose events are gone.
func refuseGone(w http.ResponseWriter, id eventID) {
	gone := fmt.Errorf("the stream cannot be resumed, because %w. The request may have run: "+
		"check its effect before you send it again", errEventsGone)
	if len(id.request) == 0 {
		refuse(w, http.StatusGone, jsonrpc.Message{}, gone)
		return
	}
	stream := frame.NewNumberedStream(w)
	defer stream.Close()
	event := slices.Concat(lastEvent(id, jsonrpc.Response(id.request, nil, gone))...)
	_ = stream.SendRaw(bytes.NewReader(event)) // A client that misses this asks again.
}
