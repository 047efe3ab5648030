package cli

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"sync"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/console"
	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// localRouter is where "saucer router" listens unless it is told otherwise.
const localRouter = "http://127.0.0.1:8700"

func newConsoleCommand(own upstream.Locals) *cobra.Command {
	t := &target{own: own}
	cmd := console.NewCommand(func(ctx context.Context, _ []string) (console.Options, func(), error) {
		open := t.watchRemote
		if t.config != "" {
			open = t.watchOwn
		}
		client, release, err := open(ctx)
		if err != nil {
			return console.Options{}, nil, terminal.Usage(err)
		}
		sources := func(context.Context) ([]console.Source, []string, error) {
			return []console.Source{{ID: "router", Client: client}}, nil, nil
		}
		return console.Options{Sources: sources}, release, nil
	})
	cmd.Long += `

The router is the one at --url or SAUCER_URL, or else this user's "saucer router" at
` + localRouter + `. With --config the console runs a router of its own, which shows the screens
and jobs of that file's servers, but not the commands that pass through other routers.`
	cmd.Example = `  saucer console
  saucer console --url https://router.example.com --token-file alice.token
  saucer console --config mcp.yaml --listen 127.0.0.1:8701 --no-browser`
	t.add(cmd)
	cmd.PersistentFlags().Lookup("config").Usage = "mcp.yaml `file` for a router of the console's own"
	return cmd
}

func (t *target) watchRemote(context.Context) (*httpdoor.ResumingClient, func(), error) {
	address := cmp.Or(t.url, os.Getenv(urlVariable))
	if address == "" {
		if !hasPrivateToken() {
			return nil, nil, usageErrorf(`no router to show: start "saucer router", name one with --url or %s, `+
				"or give an mcp.yaml with --config", urlVariable)
		}
		address = localRouter
	}
	remote, err := t.remote(address)
	if err != nil {
		return nil, nil, err
	}
	return remote, remote.Close, nil
}

func hasPrivateToken() bool {
	file, err := privateTokenFile()
	if err == nil {
		_, err = os.Stat(file)
	}
	return err == nil
}

func (t *target) watchOwn(ctx context.Context) (*httpdoor.ResumingClient, func(), error) {
	if t.caFile != "" {
		return nil, nil, errCAWithoutURL
	}
	if err := announceFile(t.config); err != nil {
		return nil, nil, err
	}
	files, err := openFiles(ctx, t.config, "")
	if err != nil {
		return nil, nil, err
	}
	audit := console.NewAudit(os.Stderr)
	opts := t.routerOptions(ctx)
	opts.Console, opts.ConsoleUser = true, systemUser()
	opts.AllLeases, opts.Observer = true, audit
	rt := router.New(files.file, opts)

	plan, stop := drain.After(ctx, 0)
	var following sync.WaitGroup
	following.Go(func() { files.follow(plan, rt.ApplyTogether) })
	return console.Following(rt, files.problem), func() {
		stop()
		following.Wait()
		rt.Close()
		audit.Close()
		files.close()
	}, nil
}

func systemUser() string {
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), "the console's user")
}
