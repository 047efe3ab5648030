package router

import (
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// The bounds on what the router remembers of its listings. Forgetting one only makes it more careful.
const (
	maxShownComputers = 4096
	maxFoundTools     = 1024
	shownFor          = 24 * time.Hour
)

// shown is the tools that the router has listed to one computer, by the place of their entry.
type shown struct {
	mu       sync.Mutex
	catalogs map[string]*upstream.Catalog
	// found are the single tools that searches have given it.
	found map[foundTool]bool
}

type foundTool struct{ place, name string }

func shownKey(id Computer) string { return id.digest(id.Agent, id.Process, id.Root, id.Session) }

// noteShown records that a computer has been given the tools of these entries.
func (r *Router) noteShown(id Computer, entries view) {
	r.changeShown(id, func(s *shown) {
		for _, a := range entries {
			s.catalogs[a.place] = a.conn.State().Tools
		}
	})
}

// NoteFound records that a caller has been given some tools of a Survey. They count as listed to it.
func (r *Router) NoteFound(caller Caller, id Computer, tools []Definition) {
	id.Owner = caller.Owner()
	r.changeShown(id, func(s *shown) {
		if s.found == nil || len(s.found)+len(tools) > maxFoundTools {
			s.found = map[foundTool]bool{}
		}
		for _, d := range tools {
			// The name is a part of its definition, which need not be kept.
			s.found[foundTool{d.mount.place, strings.Clone(d.tool.Name)}] = true
		}
	})
}

func (r *Router) changeShown(id Computer, edit func(*shown)) {
	entry, err := r.shown.Open(shownKey(id), func() (*shown, error) {
		return &shown{catalogs: map[string]*upstream.Catalog{}}, nil
	})
	if err != nil {
		return
	}
	defer entry.Release()
	entry.Value.mu.Lock()
	defer entry.Value.mu.Unlock()
	edit(entry.Value)
}

// wasShown reports whether the router has listed a target's tool to a computer.
func (r *Router) wasShown(id Computer, to target) bool {
	entry := r.shown.Use(shownKey(id))
	if entry == nil {
		return false
	}
	defer entry.Release()
	entry.Value.mu.Lock()
	defer entry.Value.mu.Unlock()
	return entry.Value.catalogs[to.place].Find(to.tool.Name) != nil || entry.Value.found[foundTool{to.place, to.tool.Name}]
}
