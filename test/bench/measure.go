package main

import (
	"context"
	"fmt"
	"math/rand/v2"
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
	// process takes the calls, and behind is the second hop, if there is one.
	process, behind process
	// plain is the same door with one server and no policy.
	plain *target

	// These have a value for each round: seconds, but for the rate.
	p50, rate, cpu, largeP50, largeCPU []float64
	// These are in MiB. own is the part of idle that is not the program's file, which processes share.
	idle, own, peak, peakBehind float64
}

// spent is the CPU time of the hops, in seconds.
func (t *target) spent() float64 {
	if t.behind == 0 {
		return t.process.cpu()
	}
	return t.process.cpu() + t.behind.cpu()
}

// measure connects to the targets, and calls each in three ways in every round.
func (r *rig) measure(ctx context.Context) error {
	for _, t := range r.targets {
		if err := r.await(ctx, 100*time.Millisecond, t.connect); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	time.Sleep(time.Second)
	for _, t := range r.targets {
		t.idle, t.own = t.process.memory("VmRSS"), t.process.memory("RssAnon")
	}
	ways := []func(*target, context.Context, time.Duration) error{(*target).alone, (*target).crowded, (*target).large}
	order := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // Each run is to have the same order.
	for round := range r.rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\r", round+1, r.rounds)
		for _, way := range ways {
			// Shuffled, so that what one target leaves running does not always fall on the same other.
			for _, i := range order.Perm(len(r.targets)) {
				t := r.targets[i]
				if err := way(t, ctx, r.burst); err != nil {
					return fmt.Errorf("%s: %w", t.name, err)
				}
			}
		}
	}
	for _, t := range r.targets {
		t.peak, t.peakBehind = t.process.memory("VmHWM"), t.behind.memory("VmHWM")
	}
	return nil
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
	before := t.spent()
	times, err := t.inTurn(ctx, burst, largeBytes)
	if err == nil {
		t.largeP50, t.largeCPU = append(t.largeP50, median(times)), append(t.largeCPU, (t.spent()-before)/float64(len(times)))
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
	// Saucer has closed its idle sockets since the last round. Under steady load it opens none.
	if _, err := t.together(ctx, func(call int64) bool { return call <= 4*callers }); err != nil {
		return err
	}
	before, began := t.spent(), time.Now()
	calls, err := t.together(ctx, func(int64) bool { return time.Since(began) < burst })
	t.rate, t.cpu = append(t.rate, calls/time.Since(began).Seconds()), append(t.cpu, (t.spent()-before)/calls)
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
