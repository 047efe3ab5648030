package reach

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/internal/console"
	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/router"
)

// ForConsole starts a router in this process that follows a profile, and returns a client of it with the function
// that ends it. Whoever may read the profile's Secret holds its servers' credentials, and so has the console's rights.
func ForConsole(ctx context.Context, c *cluster.Cluster, profile string) (*httpdoor.ResumingClient, func(), error) {
	a, err := newAccess(ctx, c, profile)
	if err != nil {
		return nil, nil, err
	}
	current := func(ctx context.Context) (setup, error) { return a.ownSetup(ctx, nil) }
	first, err := current(ctx)
	if err != nil {
		a.close()
		return nil, nil, err
	}
	opts := a.options(first)
	// The page shows each server's state, and which of them have screens, before any command.
	opts.OnDemand = false
	opts.Console, opts.ConsoleUser = true, c.User(ctx)
	// A gate in the cluster records a takeover too, but a remote server may have none.
	audit := console.NewAudit(os.Stderr)
	opts.Observer = audit
	rt := router.New(first.file, opts)

	var problem atomic.Pointer[error]
	problem.Store(new(error))
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	var following sync.WaitGroup
	following.Go(func() { a.follow(life, rt, current, func(err error) { problem.Store(&err) }) })
	return console.Following(rt, func() error { return *problem.Load() }), func() {
		stop()
		following.Wait()
		rt.Close()
		audit.Close()
		a.close()
	}, nil
}
