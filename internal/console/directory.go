package console

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// findPatience is how long a look for sources, or at the cluster, may take.
const findPatience = 30 * time.Second

// directory has the sources as they were last found.
type directory struct {
	find func(context.Context) ([]Source, []string, error)

	// finding lets one page look at a time. It guards found and notes.
	finding sync.Mutex
	found   time.Time
	notes   []string

	mu      sync.Mutex
	sources []Source
}

// list returns the sources, and looks for them if that was last done more than maxAge ago.
func (d *directory) list(ctx context.Context, maxAge time.Duration) ([]Source, []string) {
	d.finding.Lock()
	defer d.finding.Unlock()
	if time.Since(d.found) >= maxAge {
		d.look(ctx)
	}
	return d.known(), d.notes
}

func (d *directory) look(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, findPatience)
	defer cancel()
	sources, notes, err := d.find(limited)
	if ctx.Err() != nil {
		return // One page's leaving is no news for the others.
	}
	d.found, d.notes = time.Now(), slices.Clone(notes)
	if err != nil {
		d.notes = append(d.notes, err.Error())
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sources = sources
}

func (d *directory) known() []Source {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sources
}

// get does not wait for a look that is under way, unless the source is unknown.
func (d *directory) get(ctx context.Context, id string) (Source, error) {
	wanted := func(source Source) bool { return source.ID == id }
	sources := d.known()
	if !slices.ContainsFunc(sources, wanted) {
		sources, _ = d.list(ctx, time.Second)
	}
	if i := slices.IndexFunc(sources, wanted); i >= 0 {
		return sources[i], nil
	}
	return Source{}, fmt.Errorf("the router %.100q is no longer there: choose a computer on the overview", id)
}
