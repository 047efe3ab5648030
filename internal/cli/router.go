package cli

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/door/aip"
	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

type routerFlags struct {
	stateDir     string
	config       string
	policy       string
	http         httpFlags
	stdio        stdioFlags
	device       deviceFlags
	observe      observeFlags
	holder       holderFlags
	drainTimeout time.Duration
	maxComputers int
	computerIdle time.Duration
}

func newRouterCommand(own upstream.Locals) *cobra.Command {
	var f routerFlags
	cmd := &cobra.Command{
		Use:   "router --config FILE",
		Short: "Serve an mcp.yaml to agents",
		Long: `Serve an mcp.yaml to agents, and follow the file as it changes.

Callers need a bearer token: that of --token-file, or else SAUCER_TOKEN, or else one that the
router generates into a private file, where "saucer exec" finds it. --policy adds callers
with tokens of their own, and rules for what each may do.

With --stdio there is no listener and no token: the router is an MCP server for the client that
launched it. With --ws-server it also executes the tasks of a UFO Agent Server.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd, own) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", "the mcp.yaml `file`")
	flags.StringVar(&f.policy, "policy", "", "the `file` of callers and rules, followed as it changes")
	flags.StringVar(&f.stateDir, "state-dir", statedir.Default(), "`directory` for what outlasts a restart, and for large results")
	flags.DurationVar(&f.drainTimeout, "drain-timeout", 25*time.Second, "how long calls under way may go on at shutdown")
	flags.IntVar(&f.maxComputers, "max-computers", router.DefaultMaxComputers, "most computers that hold reset servers")
	flags.DurationVar(&f.computerIdle, "computer-idle", router.DefaultComputerIdle, "how long an idle computer keeps its reset servers")
	cmd.MarkFlagsOneRequired("config")
	f.http.add(cmd)
	f.stdio.add(cmd)
	f.device.add(cmd)
	f.observe.add(cmd)
	f.holder.add(cmd)
	terminal.CompleteComputer(cmd, func(ctx context.Context) (terminal.Router, func(), error) {
		return (&target{config: f.config, own: own}).open(ctx)
	})
	return cmd
}

// name is the same for this router after a restart, and tells it from others that share its state directory.
func (f *routerFlags) name() string { return f.http.listen + " " + f.configPath() }

func (f *routerFlags) configPath() string {
	config, _ := filepath.Abs(f.config)
	return config
}

// running is what the doors of one router share.
type running struct {
	router *router.Router
	// fileProblem says why the mcp.yaml or the policy on disk is not the one in force.
	fileProblem func() error
	plan        drain.Plan
	metrics     http.Handler
	// config is the absolute path of the file.
	stateDir, config string
	// device is nil where the router joins no Agent Server.
	device *aip.Device
}

func (f *routerFlags) run(cmd *cobra.Command, own upstream.Locals) error {
	defer runtime.KeepAlive(paceCollector())

	if f.maxComputers < 1 || f.computerIdle <= 0 {
		return usageErrorf("--max-computers and --computer-idle must be above zero")
	}
	if err := cmp.Or(f.stdio.check(cmd), f.holder.check()); err != nil {
		return err
	}
	if err := refuseNesting(f.config); err != nil {
		return err
	}
	if err := announceFile(f.config); err != nil {
		return err
	}
	device, err := f.device.options(cmd)
	if err != nil {
		return err
	}
	files, err := openFiles(cmd.Context(), f.config, f.policy)
	if err != nil {
		return terminal.Usage(err)
	}
	defer files.close()
	observer, err := f.observe.open(cmd)
	if err != nil {
		return err
	}
	defer observer.close()

	// The door opens first, so that a wrong flag or a busy port starts no server.
	var (
		serve func(running) error
		desk  *approvals.Desk
	)
	switch {
	case f.stdio.on:
		serve, err = f.stdio.open(cmd, files.file)
	case f.device.request != "":
		serve = func(r running) error {
			awaitServers(r.plan.Accepting, r.router, f.http.waitForServers)
			return f.device.runTask(cmd, r)
		}
	default:
		serve, err = f.http.open(cmd.Context())
		desk = new(approvals.Desk)
	}
	if err != nil {
		return err
	}

	private := []string{f.config, f.policy, f.observe.auditFile, f.stateDir}
	private = slices.Concat(f.http.credentials(), f.device.credentials(), private)
	rt := router.New(files.file, router.Options{
		Locals:         locals(own, routerCredentials(private...)),
		Policy:         files.policy,
		Approvals:      desk,
		StateDir:       f.stateDir,
		Name:           f.name(),
		KnownToolsFile: filepath.Join(filepath.Dir(f.config), mcpfile.KnownToolsFile),
		Pod:            f.holder.pod,
		Namespace:      os.Getenv("POD_NAMESPACE"),
		Sidecar:        f.holder.sidecar,
		MaxComputers:   f.maxComputers,
		ComputerIdle:   f.computerIdle,
		Observer:       observer.Observer,
		Contents:       f.observe.audit == auditFull,
	})
	defer rt.Close()

	var background sync.WaitGroup
	defer background.Wait()
	plan, stop := drain.After(cmd.Context(), f.drainTimeout)
	defer stop()
	background.Go(func() {
		files.follow(plan, func(file *mcpfile.File, rules *policy.Policy) {
			rt.ApplyTogether(file, rules)
			if file != nil {
				observer.Reloaded(rt)
			}
		})
	})
	r := running{router: rt, fileProblem: files.problem, plan: plan, stateDir: f.stateDir, config: f.configPath()}
	if device != nil {
		r.device = aip.New(rt, *device)
	}
	background.Go(func() { shedStartUp(plan.Accepting, rt) })
	r.metrics = observer.metrics(r)
	background.Go(func() { observer.serve(r) })
	if device != nil && f.device.request == "" {
		joined := make(chan struct{})
		background.Go(func() {
			defer close(joined)
			awaitServers(plan.Accepting, rt, f.http.waitForServers)
			r.device.Run(plan)
		})
		defer func() {
			// The device drains beside the listener, unless that has failed.
			if plan.Accepting.Err() != nil {
				<-joined
			}
		}()
	}
	return serve(r)
}
