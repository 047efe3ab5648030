package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

// part is a piece of the benchmark, which prints its own tables. Its file adds it to parts in an init function.
type part struct {
	name string
	// place orders the parts of a run.
	place int
	// extra parts run only where -parts names them.
	extra bool
	// run gets a rig of its own, whose processes are ended afterwards.
	run func(*rig, context.Context) error
}

var parts []part

func partNames() (names []string) {
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.place, b.place) })
	for _, p := range parts {
		names = append(names, p.name)
	}
	return names
}

func run(ctx context.Context, s settings) error {
	known := partNames()
	for _, name := range s.parts {
		if !slices.Contains(known, name) {
			return fmt.Errorf("-parts has no %q: choose among %s", name, strings.Join(known, ", "))
		}
	}
	for _, p := range parts {
		if !slices.Contains(s.parts, p.name) && (s.parts != nil || p.extra) {
			continue
		}
		fmt.Printf("\n## %s\n\n", p.name)
		if err := p.runAlone(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func (p part) runAlone(ctx context.Context, s settings) error {
	dir, err := os.MkdirTemp("", "saucer-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	r := &rig{settings: s, dir: dir, ready: map[int][]float64{}}
	defer r.stop()
	return p.run(r, ctx)
}

// wants reports whether -only lets a part measure the target of this name. A baseline is always measured.
func (s settings) wants(name string) bool { return s.only == nil || s.only.MatchString(name) }
