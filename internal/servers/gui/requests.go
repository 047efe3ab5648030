package gui

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

const (
	// maxBodyBytes holds the largest burst.
	maxBodyBytes = 512 << 10
	maxNameBytes = 512
)

// ServeHTTP answers the requests of package watch.
func (s *Station) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isInput := r.Method == http.MethodPost && s.offer.Pointer != ""
	var err error
	switch what := watch.What(r.Header.Get(watch.Header)); {
	case what == watch.Screen && r.Method == http.MethodGet:
		err = s.serveScreen(w, r)
	case what == watch.Control && isInput:
		err = s.serveClaim(w, r)
	case what == watch.Input && isInput:
		err = s.serveInput(w, r)
	case what == watch.Jobs && s.jobs != nil:
		s.jobs.ServeHTTP(w, r)
	case toolkit.AsksHealth(r) && s.Check != nil:
		toolkit.AnswerHealth(w, r, s.Check)
	default:
		toolkit.RefuseWatch(w, r)
	}
	if known, ok := errors.AsType[*problem.Document](err); ok {
		problem.Write(w, known.Status, known.Detail)
	} else if err != nil {
		problem.Write(w, http.StatusConflict, err.Error())
	}
}

func (s *Station) serveScreen(w http.ResponseWriter, r *http.Request) (err error) {
	params := watch.ParamsOf(r)
	if err := s.admitViewer(params); err != nil {
		return err
	}
	var shown picture
	after := strings.Trim(params.Get("after"), `"`)
	if after == "" {
		shown, err = s.frames.current(r.Context())
	} else {
		shown, err = s.frames.after(r.Context(), after)
	}
	if err != nil {
		return refuse(http.StatusConflict, "the screen cannot be seen now: %v", err)
	}
	// A takeover may have begun while the request waited for its picture.
	if err := s.admitViewer(params); err != nil {
		return err
	}
	header := w.Header()
	header.Set("ETag", `"`+shown.tag+`"`)
	header.Set("Cache-Control", "no-store")
	if s.offer.Pointer != "" {
		header.Set(watch.PointerHeader, s.offer.Pointer)
	}
	if person, taken := s.control.holder(); taken {
		header.Set(watch.TakenByHeader, url.PathEscape(person))
	}
	if shown.tag == after {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	header.Set("Content-Type", shown.mediaType)
	header.Set("Content-Length", strconv.Itoa(len(shown.file)))
	_, _ = frame.Patient(w, len(shown.file)).Write(shown.file) // A viewer may leave at any time.
	return nil
}

func (s *Station) admitViewer(params url.Values) error {
	if params.Has("granted") {
		return nil
	}
	return s.control.mayShow(params.Get("viewer"))
}

func (s *Station) serveClaim(w http.ResponseWriter, r *http.Request) error {
	claim, err := decode[watch.Claim](w, r)
	if err != nil {
		return err
	}
	if claim.ID == "" || max(len(claim.ID), len(claim.Person)) > maxNameBytes {
		return refuse(http.StatusBadRequest, "a claim needs an id and a person of at most %d bytes", maxNameBytes)
	}
	if claim.Person == "" {
		claim.Person = "somebody"
	} else if strings.ContainsFunc(claim.Person, unicode.IsControl) {
		claim.Person = strconv.Quote(claim.Person)
	}
	var held watch.Held
	if claim.Release {
		err = s.control.release(r.Context(), claim.ID)
	} else {
		held, err = s.control.claim(r.Context(), claim)
	}
	if err == nil {
		toolkit.Answer(w, held)
	}
	return err
}

func (s *Station) serveInput(w http.ResponseWriter, r *http.Request) error {
	given, err := decode[watch.Burst](w, r)
	if err != nil {
		return err
	}
	if err := s.control.input(r.Context(), given); err != nil {
		return err
	}
	s.frames.stir()
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func decode[Body watch.Claim | watch.Burst](w http.ResponseWriter, r *http.Request) (body Body, err error) {
	// The decoder's own error may quote what was typed.
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&body) != nil {
		return body, refuse(http.StatusBadRequest, "the body must be this request's JSON, of at most %d KiB", maxBodyBytes>>10)
	}
	return body, nil
}
