package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/reload"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

var errCAWithoutURL = usageErrorf("--ca-file is for a running router: add --url")

// target is the flags that choose a router.
type target struct {
	url, tokenFile, caFile, config string
	own                            upstream.Locals
}

// withTarget makes one of the terminal's commands, with those flags.
func withTarget(own upstream.Locals, newCommand func(terminal.Open, string) *cobra.Command, example string) *cobra.Command {
	t := &target{own: own}
	cmd := newCommand(t.open, "namespace")
	cmd.Example = example
	cmd.Long += `

The router is the one at --url or SAUCER_URL, or one started for this call from --config. With
neither, the tools are those of a read-only Linux server on this machine.`
	t.add(cmd)
	return cmd
}

func newLeasesCommand(own upstream.Locals) *cobra.Command {
	t := &target{own: own}
	open := terminal.Open(func(ctx context.Context) (terminal.Router, func(), error) {
		// The built-in file has no pools, and an empty list would pass for that of the router that was meant.
		if cmp.Or(t.config, t.url, os.Getenv(urlVariable)) == "" {
			return nil, nil, usageErrorf("name a router with --url or %s, or an mcp.yaml with --config", urlVariable)
		}
		return t.open(ctx)
	})
	cmd := terminal.NewLeasesCommand(open.Leases)
	cmd.Example = "  saucer leases\n  saucer leases end run-17"
	cmd.Long += "\n\nThe router is the one at --url or SAUCER_URL, or one started for this call from --config."
	cmd.AddCommand(terminal.NewEndLeasesCommand(open))
	t.add(cmd)
	return cmd
}

// add gives the flags to a command and to those below it.
func (t *target) add(cmd *cobra.Command) {
	t.addRemote(cmd)
	cmd.PersistentFlags().StringVar(&t.config, "config", "", "mcp.yaml `file` for a router that runs for this call only")
	_ = cmd.MarkPersistentFlagFilename("config", "yaml", "yml")
	cmd.MarkFlagsMutuallyExclusive("url", "config")
}

// addRemote gives them only the flags for a running router.
func (t *target) addRemote(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&t.url, "url", "", "`URL` of a running router (default $"+urlVariable+")")
	flags.StringVar(&t.tokenFile, "token-file", "", "`file` that holds a token for that router")
	flags.StringVar(&t.caFile, "ca-file", "", "PEM `file` with the CA that signed that router's certificate")
}

func (t *target) open(ctx context.Context) (terminal.Router, func(), error) {
	address := cmp.Or(t.url, os.Getenv(urlVariable))
	if address != "" && t.config == "" {
		remote, err := t.remote(address)
		if err != nil {
			return nil, nil, terminal.Usage(err)
		}
		return remote, remote.Close, nil
	}
	if t.caFile != "" {
		return nil, nil, errCAWithoutURL
	}
	file, err := t.load(ctx)
	if err != nil {
		return nil, nil, terminal.Usage(err)
	}
	opts := t.routerOptions(ctx)
	opts.OnDemand = true
	rt := router.New(file, opts)
	return terminal.InProcess(rt), rt.Close, nil
}

// routerOptions are those of a router in this process.
func (t *target) routerOptions(ctx context.Context) router.Options {
	log := slog.Default()
	if !log.Enabled(ctx, slog.LevelDebug) {
		// What goes wrong with a server is in the result of the command that needed it, or on the console's page.
		log = slog.New(slog.DiscardHandler)
	}
	return router.Options{
		Locals:   locals(t.own, routerCredentials(t.config, t.tokenFile)),
		StateDir: statedir.Default(),
		LeaseDir: statedir.ForLeases("exec"),
		Log:      log,
	}
}

func (t *target) remote(address string) (*httpdoor.ResumingClient, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, usageErrorf("the router's URL %q must look like http://127.0.0.1:8700", address)
	}
	remote := &httpdoor.ResumingClient{
		Client: httpdoor.Client{URL: address, HTTP: &http.Client{}},
		Reread: func(context.Context) (string, error) { return callerToken(t.tokenFile, parsed) },
	}
	remote.Client.Token, err = callerToken(t.tokenFile, parsed)
	if err != nil || t.caFile == "" {
		return remote, err
	}
	if parsed.Scheme != "https" {
		return nil, usageErrorf("--ca-file needs an https:// URL, and %s is none", address)
	}
	roots, err := client.ReadRoots(t.caFile)
	trust := &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	remote.Client.HTTP.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust}
	return remote, err
}

func (t *target) load(ctx context.Context) (*mcpfile.File, error) {
	if t.config == "" {
		return mcpfile.Parse("the built-in file", []byte(builtinFile))
	}
	if err := announceFile(t.config); err != nil {
		return nil, err
	}
	return reload.Load(ctx, t.config)
}
