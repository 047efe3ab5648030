package activity

import (
	"slices"
	"time"
)

// Grace is how long contents outlast their recording, so that a page which is loaded again still has them.
const Grace = 10 * time.Second

// Scope names the computer that a viewer records. Lease is as that viewer sees it on commands.
type Scope struct {
	Viewer
	Agent, Root, Lease string
}

type recording struct {
	Scope
	ended bool
}

func (r *recording) covers(e *entry) bool {
	return e.Agent == r.Agent && e.Root == r.Root && r.sees(&e.Command) && r.LeaseName(e.Lease, e.Owner) == r.Lease
}

// Record has a computer's contents kept until stop is called, once. They are erased after Grace, unless another
// recording has them too.
func (h *History) Record(scope Scope) (stop func()) {
	r := &recording{Scope: scope}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recordings = append(h.recordings, r)
	h.open.Add(1)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		r.ended = true
		h.open.Add(-1)
		time.AfterFunc(Grace, func() { h.forget(r) })
	}
}

func (h *History) forget(r *recording) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recordings = slices.DeleteFunc(h.recordings, func(other *recording) bool { return other == r })
	h.erase()
}

// Audit says whether a full audit is in force. At its end, only recordings keep contents.
func (h *History) Audit(full bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.audited = full
	h.erase()
}

func (h *History) erase() {
	for e := range h.all {
		if e.contents != nil && !h.audited && !h.isHeld(e) {
			h.fill(e, nil)
		}
	}
}

func (h *History) isRecorded(e *entry) bool {
	return h.open.Load() > 0 && slices.ContainsFunc(h.recordings, func(r *recording) bool { return !r.ended && r.covers(e) })
}

// isHeld also counts the recordings that have just ended.
func (h *History) isHeld(e *entry) bool {
	return slices.ContainsFunc(h.recordings, func(r *recording) bool { return r.covers(e) })
}
