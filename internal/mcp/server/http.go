package server

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// admitOrigin turns web pages away, unless this machine served them.
func (s *Server) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" || isLocalPage(origin) {
		return true
	}
	err := fmt.Errorf("the web page at %.100q may not use this server", origin)
	s.opts.Refused.note(r, jsonrpc.Message{}, err)
	problem.Write(w, http.StatusForbidden, err.Error())
	return false
}

// readMessage answers the request itself where it holds no message, or there is no room for it, and
// then returns no claim. Otherwise the caller closes that.
func (s *Server) readMessage(w http.ResponseWriter, r *http.Request) (jsonrpc.Message, *budget.Claim) {
	body, claim, err := frame.Admit(w, r, MaxMessageBytes, s.opts.Budget)
	m, malformed := jsonrpc.Parse(body)
	switch {
	case errors.Is(err, frame.ErrTooLarge):
		s.opts.Refused.note(r, m, err)
		w.Header().Set(frame.UndeliveredHeader, "true")
		problem.Write(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d MiB", MaxMessageBytes>>20))
	case errors.Is(err, budget.ErrOverloaded) && malformed == nil && !m.IsRequest():
		return m, s.opts.Budget.Open() // A cancellation or an answer makes room.
	case errors.Is(err, budget.ErrOverloaded):
		s.opts.Refused.note(r, m, err)
		w.Header().Set(frame.UndeliveredHeader, "true")
		frame.RefuseForNow(w, err.Error())
	case err != nil || malformed != nil:
		claim.Close()
		s.opts.Refused.note(r, m, errors.Join(malformed, err))
		refuse(w, http.StatusBadRequest, m, errors.Join(malformed, err))
	default:
		return m, claim
	}
	return m, nil
}

func refuseMethod(w http.ResponseWriter, r *http.Request, allowed string) {
	w.Header().Set("Allow", allowed)
	problem.Write(w, http.StatusMethodNotAllowed, fmt.Sprintf("%.100s takes %s", r.URL.Path, allowed))
}
