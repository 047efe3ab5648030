package activity

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

const (
	// maxNameBytes bounds each of a command's texts, and maxNames the table through which commands share them.
	maxNameBytes = 256
	maxNames     = 1024
)

// History has the commands under way and the latest that have ended. Its zero value is ready for use, and it is safe
// for concurrent use. Once it is full, a command without contents allocates nothing.
type History struct {
	mu sync.Mutex
	// clock counts the changes.
	clock uint64
	stock
	names      map[string]string
	readers    []*Reader
	recordings []*recording
	// open counts the recordings that have not ended.
	open atomic.Int32
	// audited is true under a full audit.
	audited bool
	// spare is an entry that has left the history, for the next command.
	spare *entry
}

type entry struct {
	Command
	// changed is the clock at its last change.
	changed  uint64
	contents *Contents
	weight   weight
	shelf    *shelf
	// next is the one that started after it, on its shelf.
	next *entry
}

// Handle stands for a command under way. The zero value, and that of a command which has ended, do nothing.
type Handle struct {
	history *History
	entry   *entry
	seq     uint64
}

// IsZero reports whether the handle is no command's.
func (h Handle) IsZero() bool { return h.entry == nil }

// Start adds a command, and reports whether its computer is being recorded. Of an asker's commands, those with one
// agent and session compete for room. It copies the texts that a caller chooses.
func (h *History) Start(c *Command, session string) (handle Handle, recorded bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e := h.spare
	if e == nil {
		e = new(entry)
	}
	h.spare = nil
	*e = entry{Command: *c}
	for _, text := range [...]*string{&e.Agent, &e.Root, &e.Process, &e.Lease, &e.Tool} {
		*text = h.keep(*text)
	}
	h.touch(e)
	e.Seq, e.State = h.clock, Running
	h.shelve(e, shelfKey{e.Asker, e.Agent, e.Lease, h.keep(session)})
	h.trim(e.shelf)
	return Handle{h, e, e.Seq}, h.isRecorded(e)
}

// keep returns a copy of a text, which may be a part of a large request.
func (h *History) keep(text string) string {
	if text == "" {
		return ""
	}
	text = cut(text, maxNameBytes)
	if kept, ok := h.names[text]; ok {
		return kept
	}
	if h.names == nil || len(h.names) >= maxNames {
		h.names = map[string]string{}
	}
	text = strings.Clone(text)
	h.names[text] = text
	return text
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// change applies f to a command under way, and reports whether its computer is being recorded.
func (h Handle) change(f func(*entry)) (recorded bool) {
	if h.IsZero() {
		return false
	}
	h.history.mu.Lock()
	defer h.history.mu.Unlock()
	if h.entry.Seq != h.seq || h.entry.State == Done {
		return false
	}
	f(h.entry)
	h.history.touch(h.entry)
	return h.history.isRecorded(h.entry)
}

// Place says where the command goes, and reports whether that computer is being recorded.
func (h Handle) Place(p Place) (recorded bool) {
	return h.change(func(e *entry) {
		p.Lease, p.Device = h.history.keep(p.Lease), h.history.keep(p.Device)
		e.Place = p
	})
}

// Wait says what the command waits for, or with "" that it goes on.
func (h Handle) Wait(why string) {
	h.change(func(e *entry) {
		e.State, e.WaitingFor = Running, strings.Clone(cut(why, 2*maxNameBytes))
		if why != "" {
			e.State = Waiting
		}
	})
}

// IsRecorded reports whether the command's computer is being recorded now.
func (h Handle) IsRecorded() bool {
	if h.IsZero() || h.history.open.Load() == 0 {
		return false
	}
	h.history.mu.Lock()
	defer h.history.mu.Unlock()
	return h.history.isRecorded(h.entry)
}

// Keep gives the command contents, which nobody changes afterwards. They stay under a full audit, or while a
// recording holds them.
func (h Handle) Keep(c *Contents) {
	h.change(func(e *entry) {
		if !h.history.audited && !h.history.isHeld(e) {
			c = nil
		}
		h.history.fill(e, c)
		h.history.trim(e.shelf)
	})
}

// End says what became of the command.
func (h Handle) End(ending Ending) {
	h.change(func(e *entry) {
		e.State, e.WaitingFor, e.Ending = Done, "", ending
		e.DurationMS = float64(time.Since(e.Started).Microseconds()) / 1000
	})
}

func (h *History) touch(e *entry) {
	h.clock++
	e.changed = h.clock
	for _, r := range h.readers {
		if r.viewer.sees(&e.Command) {
			r.wake()
		}
	}
}

// fill replaces an entry's contents, with nil to erase them.
func (h *History) fill(e *entry, c *Contents) {
	e.contents, e.Contents, e.Images, e.Name = c, c != nil, 0, ""
	w := weight{commands: 1}
	if c != nil {
		e.Images, e.Name = len(c.Pictures), c.Name
		w[texts], w[pictures] = c.size()
	}
	h.reweigh(e, w)
	h.touch(e)
}

// Find returns a command that the viewer may see, with its contents if they are kept.
func (h *History) Find(v Viewer, id string) (c Command, contents *Contents, found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for e := range h.all {
		if e.ID == id && v.sees(&e.Command) {
			return v.view(&e.Command), e.contents, true
		}
	}
	return Command{}, nil, false
}
