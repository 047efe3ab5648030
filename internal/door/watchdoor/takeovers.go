package watchdoor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// maxBurstBytes leaves room for a long pasted text.
const maxBurstBytes = 256 << 10

func (d screenDoor) takeOver(w http.ResponseWriter, r *http.Request) {
	sight, _, ok := sightIn(w, r)
	if !ok {
		return
	}
	// net/http notices that a client has left only once the body has been read.
	if _, ok := readBody(w, r); !ok {
		return
	}
	ctx, handBack := d.untilDrain(r)
	defer handBack()
	takeover, err := d.screens().TakeOver(ctx, callerOf(r), sight)
	if err != nil {
		refuseSight(w, err)
		return
	}

	events, finish := d.openStream(w, r)
	defer finish()
	events.comment()
	alive := time.NewTicker(keepAlive)
	defer alive.Stop()
	for ready := takeover.Ready(); ; {
		select {
		case <-ready:
			ready = nil
			events.send("taken", map[string]string{"id": takeover.ID})
		case <-alive.C:
			events.comment()
		case <-takeover.Done():
			events.send("ended", map[string]string{"why": takeover.Why()})
			return
		}
		if events.failed {
			handBack()
		}
	}
}

func (d screenDoor) input(w http.ResponseWriter, r *http.Request) {
	body, ok := readBody(w, r)
	if !ok {
		return
	}
	var burst watch.Burst
	// The decoder's error is left out, since it may quote what was typed.
	if json.Unmarshal(body, &burst) != nil || burst.Events == nil {
		problem.Write(w, http.StatusBadRequest, `the body must be {"events": [...]}, with whole numbers as coordinates`)
		return
	}
	ctx, cancel := d.untilDrain(r)
	defer cancel()
	if err := d.screens().Input(ctx, callerOf(r), r.PathValue("id"), burst.Events); err != nil {
		refuseSight(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// readBody answers a request whose body it cannot take.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	if r.Body == nil {
		return nil, true
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBurstBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		problem.Write(w, http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the body is larger than %d KiB: send less at a time", maxBurstBytes>>10))
	} else if err != nil {
		problem.Write(w, http.StatusBadRequest, "the body broke off: send it again")
	}
	return body, err == nil
}
