package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// A row has as many rounds as fit its time, within these bounds and -rounds.
	leastRounds, mostRounds = 3, 11
	rowTime                 = 2 * time.Second
	// turn is how long one door is used in a round, at least once.
	turn = 5 * time.Millisecond
)

func init() { parts = append(parts, part{name: "features", place: 40, run: (*rig).compareFeatures}) }

// compareFeatures prints a table of each feature through each door, as ratios to the feature's baseline.
func (r *rig) compareFeatures(ctx context.Context) error {
	life, stop := context.WithCancel(ctx)
	l := &lab{rig: r, life: life}
	defer func() {
		stop()
		for _, child := range l.running {
			_ = child.Wait() // One that has ended by itself has failed a call.
		}
	}()
	err := l.start(ctx)
	if err == nil {
		err = l.printTable(ctx)
	}
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(l.dir, "lab.log"))
		return fmt.Errorf("%w\nthe end of the processes' log:\n%s", err, log[max(len(log)-1000, 0):])
	}
	return nil
}

func (l *lab) printTable(ctx context.Context) error {
	fmt.Println("Times over the baseline's, as medians of rounds. The CLI's baseline adds the start of `uname`,")
	fmt.Println("and the plugin's a `kubectl get` of one object. `connect` is the plugin's door for MCP clients.")
	head(slices.Concat([]string{"Feature", "Size", "Baseline"}, doorNames)...)
	for _, f := range l.features() {
		for _, size := range f.sizes {
			if !l.wants(f.name) {
				continue
			}
			if err := l.printRow(ctx, f, size); err != nil {
				return fmt.Errorf("%s, %s: %w", f.name, f.label(size), err)
			}
		}
	}
	return l.judgeStart(ctx)
}

// runner is one of the things that a row times, with the seconds that it took in each round.
type runner struct {
	name  string
	run   func() error
	times []float64
}

func (l *lab) printRow(ctx context.Context, f feature, size int) error {
	doors := l.plain
	if f.ruled {
		doors = l.ruled
	}
	base := &runner{name: "baseline", run: func() error { return f.baseline.run(ctx, size) }}
	// A door that starts a program for each call is compared with one that does so too.
	starts := map[string]*runner{cli: l.smallProgram(ctx), plugin: l.smallKubectl(ctx)}
	runners, prepared := []*runner{base}, []door{l.direct[desktop]}
	for _, name := range doorNames {
		if f.doors == nil || slices.Contains(f.doors, name) {
			runners = append(runners, &runner{name: name, run: func() error { return f.use(ctx, doors[name], size) }})
			prepared = append(prepared, doors[name])
		}
	}
	if f.prepare != nil {
		for _, through := range prepared {
			if err := f.prepare(ctx, through, size); err != nil {
				return err
			}
		}
	}
	rounds, length := min(l.rounds, mostRounds), turn
	if f.spends {
		length = 0
	}
	if err := race(append(runners, starts[cli], starts[plugin]), rounds, length, rowTime); err != nil {
		return err
	}

	cells := make([]string, len(doorNames))
	for _, r := range runners[1:] {
		against := slices.Clone(base.times)
		if start := starts[r.name]; start != nil {
			for i := range against {
				against[i] += start.times[i]
			}
		}
		cells[slices.Index(doorNames, r.name)] = cell("%.1f", ratio(r.times, against))
	}
	took := cell(": %.2f ms", 1e3*median(base.times))
	row(slices.Concat([]string{f.name, f.label(size), f.baseline.name + took}, cells)...)
	return nil
}

// race has the runners take turns in a shuffled order, after a first use of each that does not count.
func race(runners []*runner, rounds int, length, limit time.Duration) error {
	for _, r := range runners {
		if _, err := r.takeTurn(0); err != nil {
			return err
		}
	}
	order, began := rand.New(rand.NewPCG(1, 1)), time.Now()
	for round := 0; round < rounds && (round < leastRounds || time.Since(began) < limit); round++ {
		for _, i := range order.Perm(len(runners)) {
			took, err := runners[i].takeTurn(length)
			if err != nil {
				return err
			}
			runners[i].times = append(runners[i].times, took)
		}
	}
	return nil
}

func (r *runner) takeTurn(length time.Duration) (seconds float64, err error) {
	var times []float64
	// After a pause a door may have to connect again, or to look at its pod. Of three uses, that is not the median.
	isShort := func(spent time.Duration) bool { return spent < length || len(times) < 3 && spent < 6*length }
	for began := time.Now(); times == nil || isShort(time.Since(began)); {
		sent := time.Now()
		if err := r.run(); err != nil {
			return 0, fmt.Errorf("%s: %w", r.name, err)
		}
		times = append(times, time.Since(sent).Seconds())
	}
	return median(times), nil
}
