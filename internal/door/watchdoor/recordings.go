package watchdoor

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/router"
)

// maxBodyBytes has room for the ids of the largest batch.
const maxBodyBytes = 64 << 10

// decodeBody reports whether the request's body is one JSON object without unknown fields.
func decodeBody[Body any](r *http.Request, into *Body) bool {
	data, err := frame.Body(r.Body, r.ContentLength, maxBodyBytes)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return err == nil && json.Valid(data) && decoder.Decode(into) == nil
}

// record lasts while its stream is open, and its caller has the right with which it began.
func (d *door) record(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Agent string `json:"agent"`
		Root  string `json:"root"`
		Lease string `json:"lease"`
	}
	if !decodeBody(r, &asked) || asked.Agent == "" {
		problem.Write(w, http.StatusBadRequest, `a recording is {"agent": "…"}, with "root" and "lease" where needed`)
		return
	}
	caller := callerOf(r)
	scope, err := d.router.ScopeOf(caller, asked.Agent, asked.Root, asked.Lease)
	switch {
	case errors.Is(err, router.ErrForbidden):
		problem.Write(w, http.StatusForbidden, err.Error())
		return
	case err != nil:
		problem.Write(w, http.StatusNotFound, err.Error())
		return
	}
	s, end := d.openStream(w, r)
	defer end()
	defer d.router.Activity().Record(scope)()
	s.send("recording", struct{}{})
	alive := time.NewTicker(keepAlive)
	defer alive.Stop()
	for {
		changed := d.router.Changed()
		if scope.All && !d.router.RightsOf(caller).WatchAll {
			s.send("ended", map[string]string{"why": "the policy no longer grants this caller the right to watch"})
			return
		}
		select {
		case <-changed:
		case <-alive.C:
			s.comment()
		case <-s.ctx.Done():
			return
		}
	}
}
