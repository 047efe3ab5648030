// Command bench measures what Saucer adds to a call, beside bare reverse proxies and any other gateway.
// docs/internals/performance.md has the method. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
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
	parts          []string
	only           *regexp.Regexp
}

func main() {
	var s settings
	flag.StringVar(&s.saucer, "saucer", "bin/saucer", "the router's `binary`")
	flag.StringVar(&s.echo, "echo", "127.0.0.1:0", "the echo server's `address`, for other gateways to be pointed at")
	flag.IntVar(&s.rounds, "rounds", 21, "how many rounds to take the median of")
	flag.DurationVar(&s.burst, "burst", 150*time.Millisecond, "how long each target is called, in each round and each way")
	flag.IntVar(&s.calls, "calls", 200_000, "how many calls to watch the memory over; 0 leaves that out")
	flag.DurationVar(&s.warming, "wait", time.Minute, "how long a target may take to answer its first call")
	flag.Func("gateway", "another running gateway, as `name=N,url=U[,tool=T][,token=K][,pid=P]`; may be repeated", func(text string) error {
		s.gateways = append(s.gateways, text)
		return nil
	})
	flag.Int64Var(&s.fileMiB, "file", 256, "the size of the part file's file, in `MiB`")
	flag.IntVar(&s.tools, "tools", 10_000, "how `many` tools the part tools lists")
	flag.Func("parts", "run only these `parts`, with commas between: "+strings.Join(partNames(), ", "), func(text string) error {
		s.parts = strings.Split(text, ",")
		return nil
	})
	flag.Func("only", "beside the baselines, measure only the targets whose names match this `regexp`", func(text string) (err error) {
		s.only, err = regexp.Compile(text)
		return err
	})
	lister := flag.String("print-tools", "", "be the benchmark's own process that lists the tools at this `URL`")
	role := flag.String("serve", "", "be one of the benchmark's own processes: echo, or the `URL` to be a proxy for")
	tuned := flag.Bool("tuned", false, "with -serve, be the tuned proxy")
	secret := flag.String("secret", "", "with -serve, use TLS between two proxies, with the files in this `directory`")
	flag.Parse()

	var err error
	switch {
	case *lister != "":
		err = printTools(*lister)
	case *role == "echo":
		err = serve(s.echo, echoServer(), nil)
	case strings.Contains(*role, "://"):
		err = serveProxy(*role, *tuned, *secret)
	case *role != "" || flag.NArg() > 0 || s.rounds < 1 || s.burst <= 0 || s.fileMiB < 1 || s.tools < 1:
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

func init() {
	parts = append(parts,
		part{name: "router", place: 20, run: (*rig).compareRouters},
		part{name: "tools", place: 80, extra: true, run: (*rig).compareListings},
		part{name: "file", place: 90, extra: true, run: (*rig).compareTransfers},
	)
}

func (r *rig) compareRouters(ctx context.Context) error {
	if err := r.start(ctx); err != nil {
		return err
	}

	if err := r.measure(ctx); err != nil {
		return err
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
