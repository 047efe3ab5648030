package activity

import (
	"cmp"
	"slices"
)

// Reader follows a history at its own pace. It has no queue: it gets each command that has changed as that is now.
type Reader struct {
	history *History
	viewer  Viewer
	news    chan struct{}

	// read is the clock at the last reading. The history's lock guards it and the rest.
	read   uint64
	missed int
	// parted are the last states of commands that the reader knows, and that have left the history.
	parted []Command
}

// Follow returns a reader, whose first reading has the whole history. Its caller closes it.
func (h *History) Follow(v Viewer) *Reader {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := &Reader{history: h, viewer: v, news: make(chan struct{}, 1)}
	h.readers = append(h.readers, r)
	return r
}

// News has a value when there may be something to read.
func (r *Reader) News() <-chan struct{} { return r.news }

// Read returns the commands that have changed, the oldest first, and how many came and went unread.
func (r *Reader) Read() (changed []Command, missed int) {
	h := r.history
	h.mu.Lock()
	changed, missed = r.parted, r.missed
	for e := range h.all {
		if e.changed > r.read && r.viewer.sees(&e.Command) {
			changed = append(changed, r.viewer.view(&e.Command))
		}
	}
	r.read, r.parted, r.missed = h.clock, nil, 0
	h.mu.Unlock()
	slices.SortFunc(changed, func(a, b Command) int { return cmp.Compare(a.Seq, b.Seq) })
	return changed, missed
}

// Close ends the reader.
func (r *Reader) Close() {
	h := r.history
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readers = slices.DeleteFunc(h.readers, func(other *Reader) bool { return other == r })
}

func (r *Reader) wake() {
	select {
	case r.news <- struct{}{}:
	default:
	}
}

func (r *Reader) lose(e *entry) {
	switch {
	case e.changed <= r.read || !r.viewer.sees(&e.Command):
	case e.Seq <= r.read:
		// Otherwise it would seem to run for ever.
		r.parted = append(r.parted, r.viewer.view(&e.Command))
	default:
		r.missed++
	}
}
