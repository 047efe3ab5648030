// Command bench measures what the router adds to a call, beside a direct call, a bare reverse proxy
// and any other gateway. docs/internals/performance.md has the method. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

type settings struct {
	saucer, echo   string
	rounds, calls  int
	burst, warming time.Duration
	gateways       []string
	fileMiB        int64
	tools          int
}

func main() {
	var s settings
	flag.StringVar(&s.saucer, "saucer", "bin/saucer", "the router's `binary`")
	flag.StringVar(&s.echo, "echo", "127.0.0.1:0", "the echo server's `address`, for other gateways to be pointed at")
	flag.IntVar(&s.rounds, "rounds", 45, "how many rounds to take the median of")
	flag.DurationVar(&s.burst, "burst", 200*time.Millisecond, "how long each target is called, in each round and each way")
	flag.IntVar(&s.calls, "calls", 1_000_000, "how many calls to watch the memory over; 0 leaves that out")
	flag.DurationVar(&s.warming, "wait", time.Minute, "how long a target may take to answer its first call")
	flag.Func("gateway", "another running gateway, as `name=N,url=U[,tool=T][,token=K][,pid=P]`; may be repeated", func(text string) error {
		s.gateways = append(s.gateways, text)
		return nil
	})
	flag.Int64Var(&s.fileMiB, "file", 0, "measure transfers of a file of this many `MiB`, and nothing else")
	flag.IntVar(&s.tools, "tools", 0, "measure listings of this `many` tools, and nothing else")
	lister := flag.String("print-tools", "", "be the benchmark's own process that lists the tools at this `URL`")
	role := flag.String("serve", "", "be one of the benchmark's own processes: echo, or the `URL` to be a proxy for")
	tuned := flag.Bool("tuned", false, "with -serve, be the tuned proxy")
	flag.Parse()

	var err error
	switch {
	case *lister != "":
		err = printTools(*lister)
	case *role == "echo":
		err = serve(s.echo, echoServer())
	case strings.HasPrefix(*role, "http://"), strings.HasPrefix(*role, "unix://"):
		err = serveProxy(*role, *tuned)
	case *role != "" || flag.NArg() > 0 || s.rounds < 1 || s.burst <= 0:
		err = errors.New("wrong arguments: see -help")
	default:
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, s)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	dir, err := os.MkdirTemp("", "saucer-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	r := &rig{settings: s, dir: dir, ready: map[int][]float64{}}
	defer r.stop()
	if s.fileMiB > 0 {
		return r.compareTransfers(ctx)
	}
	if s.tools > 0 {
		return r.compareListings(ctx)
	}
	if err := r.start(ctx); err != nil {
		return err
	}

	order := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // Each run is to have the same order.
	for round := range s.rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\r", round+1, s.rounds)
		for _, measure := range []func(*target, context.Context, time.Duration) error{(*target).alone, (*target).crowded, (*target).large} {
			// Shuffled, so that what one target leaves running does not always fall on the same other.
			for _, i := range order.Perm(len(r.targets)) {
				t := r.targets[i]
				if err := measure(t, ctx, s.burst); err != nil {
					return fmt.Errorf("%s: %w", t.name, err)
				}
			}
		}
	}
	for _, t := range r.targets {
		t.peak = t.process.memory("VmHWM")
	}
	if err := r.checkRuled(ctx); err != nil {
		return err
	}
	if err := r.timeStarts(ctx); err != nil {
		return err
	}
	if err := r.soak(ctx); err != nil {
		return err
	}
	r.report()
	return nil
}
