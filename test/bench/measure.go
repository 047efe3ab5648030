package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	callers    = 32
	largeBytes = 5 << 20
	soakSteps  = 10
	starts     = 9
)

// target is one way to the echo server, with what was measured on it.
type target struct {
	name string
	client
	process process

	// These have a value for each round: seconds, but for the rate.
	p50, rate, cpu, largeP50, largeCPU []float64
	// These are in MiB. own is the part of idle that is not the program's file, which processes share.
	idle, own, peak float64
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// inTurn makes one call after the other, and returns how long each took.
func (t *target) inTurn(ctx context.Context, burst time.Duration, pad int) ([]float64, error) {
	var times []float64
	for began := time.Now(); times == nil || time.Since(began) < burst; {
		sent := time.Now()
		if err := t.call(ctx, pad); err != nil {
			return nil, err
		}
		times = append(times, time.Since(sent).Seconds())
	}
	return times, nil
}

func (t *target) alone(ctx context.Context, burst time.Duration) error {
	times, err := t.inTurn(ctx, burst, 0)
	if err == nil {
		t.p50 = append(t.p50, median(times))
	}
	return err
}

func (t *target) large(ctx context.Context, burst time.Duration) error {
	before := t.process.cpu()
	times, err := t.inTurn(ctx, burst, largeBytes)
	if err == nil {
		t.largeP50, t.largeCPU = append(t.largeP50, median(times)), append(t.largeCPU, (t.process.cpu()-before)/float64(len(times)))
	}
	return err
}

// together has all callers call for as long as more says so, given the number of the next call.
func (t *target) together(ctx context.Context, more func(call int64) bool) (calls float64, err error) {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range callers {
		group.Go(func() (err error) {
			for err == nil && more(next.Add(1)) {
				err = t.call(ctx, 0)
			}
			return err
		})
	}
	err = group.Wait()
	return float64(next.Load() - callers), err
}

func (t *target) crowded(ctx context.Context, burst time.Duration) error {
	before, began := t.process.cpu(), time.Now()
	calls, err := t.together(ctx, func(int64) bool { return time.Since(began) < burst })
	t.rate, t.cpu = append(t.rate, calls/time.Since(began).Seconds()), append(t.cpu, (t.process.cpu()-before)/calls)
	return err
}

// timeStarts starts more routers, until there are enough for a median.
func (r *rig) timeStarts(ctx context.Context) error {
	for servers := range r.ready {
		for len(r.ready[servers]) < starts {
			if _, err := r.startRouter(ctx, "start", servers, true); err != nil {
				return err
			}
			end(r.children[len(r.children)-1])
		}
	}
	return nil
}

// soak watches a new router's memory, while the calls go through its two doors by turns.
func (r *rig) soak(ctx context.Context) error {
	if r.calls == 0 {
		return nil
	}
	t, err := r.startRouter(ctx, "soak", 1, true)
	if err != nil {
		return err
	}
	other := &target{client: client{url: mcpURL(t.url), token: t.token, tool: t.tool}}
	if err := other.connect(ctx); err != nil {
		return err
	}
	for step := range soakSteps {
		fmt.Fprintf(os.Stderr, "memory, step %d of %d\r", step+1, soakSteps)
		for _, door := range []*target{t, other} {
			if _, err := door.together(ctx, func(call int64) bool { return call <= int64(r.calls/soakSteps/2) }); err != nil {
				return err
			}
		}
		r.resident = append(r.resident, t.process.memory("VmRSS"))
	}
	return nil
}
