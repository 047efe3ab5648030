package reach

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

const (
	// refreshEvery is well within the time for which pods accept a token that was rotated out.
	refreshEvery = 5 * time.Second
	drainTimeout = 25 * time.Second

	// A router's pod applies the profile's own bounds, and these stay out of their way.
	noTimeout, noConcurrencyLimit = 365 * 24 * time.Hour, 4096
)

// Connect serves one computer of a profile as an MCP server on in and out, until in or ctx ends.
// It follows changes of the profile and of its tokens.
func Connect(
	ctx context.Context, c *cluster.Cluster, profile string, computer router.Computer, listing mcpdoor.Listing,
	in io.Reader, out io.Writer,
) error {
	a, err := newAccess(ctx, c, profile)
	if err != nil {
		return err
	}
	defer a.close()
	if computer, err = a.settle(computer); err != nil {
		return err
	}
	first, err := a.setupFor(ctx, computer)
	if err != nil {
		return err
	}
	if a.profile.Spec.Router == nil {
		warnOfUnavailable(first.file, computer)
	} else if _, err := a.routers().Pod(ctx); err != nil {
		return err
	}
	rt := a.newRouter(first)
	defer rt.Close()

	var following sync.WaitGroup
	defer following.Wait()
	plan, stop := drain.After(ctx, drainTimeout)
	defer stop()
	current := func(ctx context.Context) (setup, error) { return a.setupFor(ctx, computer) }
	following.Go(func() { a.follow(plan.Accepting, rt, current, func(error) {}) })
	return blameCaller(listing.ServeStdio(rt, plan, computer, in, out))
}

func blameCaller(err error) error {
	if errors.Is(err, router.ErrNoComputer) {
		return terminal.Usage(err)
	}
	return err
}

// settle picks the only agent where none is named, and refuses a computer that the profile lacks.
func (a *access) settle(computer router.Computer) (_ router.Computer, err error) {
	var names []string
	outline := mcpfile.File{Origin: &mcpfile.Origin{Profile: a.profile.Name}}
	for _, declared := range a.profile.Spec.Agents {
		agent := mcpfile.Agent{Name: declared.Name}
		for _, root := range declared.Roots {
			agent.Roots = append(agent.Roots, mcpfile.Root{Name: root.Name})
		}
		names, outline.Agents = append(names, agent.Name), append(outline.Agents, agent)
	}
	if computer.Agent == "" {
		if computer.Agent, err = terminal.OnlyAgent(names); err != nil {
			return computer, err
		}
	}
	rt := a.newRouter(setup{file: &outline})
	defer rt.Close()
	return computer, blameCaller(rt.Check(computer))
}

// warnOfUnavailable is for the person: an MCP client sees only that some tools are not there.
func warnOfUnavailable(file *mcpfile.File, computer router.Computer) {
	agent, found := file.Agent(computer.Agent)
	if !found {
		return
	}
	if root, found := agent.Root(computer.Root); found {
		for _, entry := range slices.Concat(root.DataCollection, root.Action) {
			if entry.Unavailable != "" {
				slog.Warn("a server is unavailable", "server", entry.Namespace, "cause", entry.Unavailable)
			}
		}
	}
}

// setupFor has, for a profile with routers, one server: their MCP door for the computer.
func (a *access) setupFor(ctx context.Context, computer router.Computer) (setup, error) {
	if a.profile.Spec.Router == nil {
		return a.ownSetup(ctx, nil)
	}
	token, err := a.routerToken(ctx)
	if err != nil {
		return setup{}, err
	}
	address, err := a.relay(ctx, a.routers())
	if err != nil {
		return setup{}, err
	}
	address += "/mcp/" + url.PathEscape(computer.Agent) + "/" + url.PathEscape(cmp.Or(computer.Root, mcpfile.DefaultRoot))
	query := url.Values{"process": {computer.Process}, "lease": {computer.Lease}}
	door := mcpfile.Server{
		Namespace: a.profile.Name, Type: mcpfile.HTTP, URL: address + "?" + query.Encode(), Auth: token,
		// With reset, this client is a computer of its own to the pod, as one that connects directly is.
		Reset:   true,
		Relays:  true,
		Timeout: noTimeout, ConnectTimeout: render.WaitForServers, MaxConcurrency: noConcurrencyLimit,
		Origin: &mcpfile.Origin{Profile: a.profile.Name},
	}
	root := mcpfile.Root{Name: mcpfile.DefaultRoot, Action: []mcpfile.Server{door}}
	agent := mcpfile.Agent{Name: computer.Agent, Roots: []mcpfile.Root{root}}
	return setup{file: &mcpfile.File{Agents: []mcpfile.Agent{agent}}}, nil
}

// follow asks again and again, where a watch would need the right to list Secrets. It reports each outcome.
func (a *access) follow(
	ctx context.Context, rt *router.Router, current func(context.Context) (setup, error), report func(error),
) {
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(refreshEvery):
		}
		err := a.refresh(ctx, rt, current)
		report(err)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("cannot follow the profile, so its last state stays in force", "cause", err)
		}
		failing = err != nil
	}
}

func (a *access) refresh(ctx context.Context, rt *router.Router, current func(context.Context) (setup, error)) error {
	profile, err := a.cluster.Profile(ctx, a.profile.Name)
	if err != nil {
		return err
	}
	a.profile = profile
	next, err := current(ctx)
	if err != nil {
		return err
	}
	// A new policy makes the client list its tools again.
	if !samePolicy(rt.Policy(), next.rules) {
		rt.ApplyPolicy(next.rules)
	}
	rt.Apply(next.file)
	return nil
}

func samePolicy(a, b *policy.Policy) bool {
	return a == b || a != nil && b != nil && reflect.DeepEqual(a.File, b.File)
}
