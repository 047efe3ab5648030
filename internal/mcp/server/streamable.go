package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// maxInstanceBytes bounds the name that a stateless client gives its instance.
const maxInstanceBytes = 128

var (
	errNoSession    = jsonrpc.Errorf(mcp.INVALID_REQUEST, "the request has no header %s: send initialize first", mcp.HeaderSessionID)
	errLongInstance = &problem.Document{Status: http.StatusBadRequest, Detail: "the header " + frame.InstanceHeader + " is too long"}
)

// ServeStreamable is the streamable HTTP transport, in both eras.
func (s *Server) ServeStreamable(w http.ResponseWriter, r *http.Request) {
	switch session, instance := r.Header.Get(mcp.HeaderSessionID), r.Header.Get(frame.InstanceHeader); {
	case !s.admitOrigin(w, r):
	case r.Method == http.MethodPost:
		s.post(w, r)
	case r.Method == http.MethodGet && session != "" && s.opts.Resumable && r.Header.Get(mcp.HeaderLastEventID) != "":
		s.inSession(w, r, jsonrpc.Message{}, func(t *tenant) { s.resume(w, r, t.Value) })
	case r.Method == http.MethodGet && session != "":
		s.inSession(w, r, jsonrpc.Message{}, func(t *tenant) {
			stream := frame.NewStream(w, s.opts.Budget)
			defer stream.Close()
			stream.Ping()
			t.Value.listen(r.Context(), events{stream})
		})
	case r.Method == http.MethodDelete && session != "":
		s.inSession(w, r, jsonrpc.Message{}, (*tenant).Remove)
	case r.Method == http.MethodDelete && instance != "":
		if t := s.sessions.Use(s.instanceKey(r, instance)); t != nil {
			t.Remove()
			t.Release()
		}
	default:
		refuseMethod(w, r, http.MethodPost)
	}
}

// inSession runs serve on the request's session, or says that there is none.
func (s *Server) inSession(w http.ResponseWriter, r *http.Request, m jsonrpc.Message, serve func(*tenant)) {
	id := r.Header.Get(mcp.HeaderSessionID)
	switch t := s.sessions.Use(s.sessionKey(r, id)); {
	case t != nil:
		defer t.Release()
		serve(t)
	case id == "":
		s.turnAway(w, r, http.StatusBadRequest, m, errNoSession)
	default:
		s.opts.Refused.noteRequest(r, m, ErrUnknownSession)
		refuseEnded(w, r.Header, m, ErrUnknownSession)
	}
}

// refuseEnded answers a message to a session or an instance that is no more.
func refuseEnded(w http.ResponseWriter, asked http.Header, m jsonrpc.Message, cause error) {
	// Older sidecars keep their session for as long as their listing is refused with this header.
	if m.Method != mcp.MethodToolsList || asked.Get(mcp.HeaderSessionID) == "" {
		w.Header().Set(frame.UndeliveredHeader, "true")
	}
	refuse(w, http.StatusNotFound, m, cause)
}

// endingIfLost returns what follows a request in a session, which ends if it has lost its state.
func endingIfLost(t *tenant, done func()) func(error) {
	return func(err error) {
		done()
		if errors.Is(err, ErrStateLost) {
			t.Remove()
		}
	}
}

func (s *Server) post(w http.ResponseWriter, r *http.Request) {
	m, claim := s.readMessage(w, r)
	if claim == nil {
		return
	}
	defer claim.Close()
	if !m.IsRequest() {
		if r.Header.Get(mcp.HeaderProtocolVersion) == mcp.LATEST_PROTOCOL_VERSION {
			w.WriteHeader(http.StatusAccepted) // That revision has nothing for a notification to do.
			return
		}
		s.inSession(w, r, jsonrpc.Message{}, func(t *tenant) {
			t.Value.take(m)
			w.WriteHeader(http.StatusAccepted)
		})
		return
	}

	switch request, err := newRequest(m, r, r.Header, claim); {
	case err != nil:
		s.turnAway(w, r, http.StatusBadRequest, m, err)
	case request.Stateless:
		s.serveStateless(w, r, request)
	case m.Method == mcp.MethodInitialize:
		s.initialize(w, r, request)
	default:
		s.inSession(w, r, m, func(t *tenant) {
			// In this era a client that hangs up has not cancelled.
			ctx, done, err := t.Value.begin(m.ID)
			if err != nil {
				s.turnAway(w, r, http.StatusBadRequest, m, err)
				return
			}
			request.Connected = func() bool { return r.Context().Err() == nil }
			// A listing that is cut can be asked for again, so a slow one stays plain JSON.
			if s.opts.Resumable && takesEvents(r) && !strings.HasSuffix(string(m.Method), "/list") {
				s.answerResumably(ctx, w, t.Value, request, endingIfLost(t, done))
			} else {
				t.Value.answer(ctx, w, request, endingIfLost(t, done))
			}
		})
	}
}

func (s *Server) initialize(w http.ResponseWriter, r *http.Request, request *Request) {
	t, err := s.open(s.sessionKey(r, rand.Text()), r)
	if err != nil {
		s.refuseSession(w, r, request.Message(), err)
		return
	}
	defer t.Release()
	w.Header().Set(mcp.HeaderSessionID, t.Key.id)
	if !t.Value.answer(r.Context(), w, request, func(error) {}) {
		t.Remove()
	}
}

func (s *Server) serveStateless(w http.ResponseWriter, r *http.Request, request *Request) {
	instance := r.Header.Get(frame.InstanceHeader)
	if instance == "" {
		service, err := s.opts.Open("", r)
		if err != nil {
			s.refuseSession(w, r, request.Message(), err)
			return
		}
		defer service.Close()
		(&session{service: service, plan: s.opts.Plan}).answer(r.Context(), w, request, func(error) {})
		return
	}
	if len(instance) > maxInstanceBytes {
		s.refuseSession(w, r, request.Message(), errLongInstance)
		return
	}
	t, err := s.open(s.instanceKey(r, instance), r)
	if err != nil {
		s.refuseSession(w, r, request.Message(), err)
		return
	}
	defer t.Release()
	w.Header().Set(frame.InstanceHeader, instance)
	ctx, stop := either(r.Context(), t.Value.life)
	t.Value.answer(ctx, w, request, endingIfLost(t, stop))
}

// answer serves a request on its own response, and reports whether it succeeded. It calls done
// before the client can know that the request is over.
func (s *session) answer(ctx context.Context, w http.ResponseWriter, request *Request, done func(error)) bool {
	if accepts(request.Carrier, frame.EventStream) == unwanted {
		result, err := s.serve(ctx, request, noEvents{request.Carrier})
		done(err)
		return conclude(ctx, w, frame.NewStream(w, request.claim.Budget()), request, result, err)
	}
	stream := frame.NewStream(w, request.claim.Budget())
	result, err := s.serve(ctx, request, events{stream})
	done(err)
	return conclude(ctx, w, stream, request, result, err)
}

// conclude sends the outcome of a request, and reports whether it succeeded.
func conclude(
	ctx context.Context, w http.ResponseWriter, stream *frame.Stream, request *Request, result json.RawMessage, err error,
) bool {
	if withdrawn(ctx) {
		request.claim.Release()
		stream.Ping()
		stream.Close()
		return false
	}
	if refusal, ok := errors.AsType[*UndeliveredError](err); ok {
		if reclaim(w, stream, request, err) {
			w.Header().Set(frame.UndeliveredHeader, "true")
			problem.Write(w, cmp.Or(refusal.Status, http.StatusServiceUnavailable), refusal.Cause)
		}
		return false
	}
	if errors.Is(err, budget.ErrQuota) {
		if reclaim(w, stream, request, err) {
			w.Header().Set(frame.UndeliveredHeader, "true")
			frame.RefuseForNow(w, err.Error())
		}
		return false
	}
	// A stateless client that does not say that it has state would take 404 as a cue to send the request again.
	if errors.Is(err, ErrStateLost) && (!request.Stateless || request.Header.Get(frame.InstanceUsedHeader) != "") {
		if reclaim(w, stream, request, err) {
			refuseEnded(w, request.Header, request.Message(), err)
		}
		return false
	}
	status, succeeded := statusOf(request, err), err == nil
	response := park(jsonrpc.Response(request.ID, result, err), request.claim)
	defer response.Close()
	if status == http.StatusOK && takesOnlyEvents(request.Carrier) {
		stream.Ping()
	}
	defer frame.Cork(request.Carrier, response.Len())()
	stream.Finish(messageEvent, status, response)
	return succeeded
}

// reclaim frees w for a refusal with proof in its headers. If keeping the client waiting has used those
// up, it sends the refusal as an event, and returns false.
func reclaim(w http.ResponseWriter, stream *frame.Stream, request *Request, refusal error) bool {
	request.claim.Release()
	started := stream.Close()
	if started {
		stream = frame.NewStream(w, nil)
		defer stream.Close()
		_ = events{stream}.post(jsonrpc.Response(request.ID, nil, refusal))
	}
	return !started
}
