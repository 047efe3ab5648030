package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/door/watchdoor"
	"github.com/saucer-mcp/saucer/internal/router/batches"
)

// httpFlags configure the router's listener.
type httpFlags struct {
	listen         string
	tokenFiles     []string
	generateToken  string
	certificate    certificateFlags
	podTLS         string
	waitForServers time.Duration
}

var listenerFlagNames = []string{"listen", "token-file", "generate-token", "tls-cert", "tls-key", "pod-tls"}

func (f *httpFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8700", "`address` to listen on")
	flags.StringArrayVar(&f.tokenFiles, "token-file", nil, "`file` that holds the token; repeat it to accept several")
	flags.StringVar(&f.generateToken, "generate-token", "", "keep a generated token in this `file`, readable by all who can reach it")
	flags.StringVar(&f.certificate.cert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`, reloaded when it changes")
	flags.StringVar(&f.certificate.key, "tls-key", "", "PEM `file` with that certificate's key")
	flags.StringVar(&f.podTLS, "pod-tls", "", "`directory` with a certificate from the operator, which sets this")
	flags.DurationVar(&f.waitForServers, "wait-for-servers", 0, "stay unready for up to this long, until every server answers")
	cmd.MarkFlagsMutuallyExclusive("token-file", "generate-token")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

func (f *httpFlags) credentials() []string {
	files := append([]string{f.generateToken, f.certificate.key}, f.tokenFiles...)
	if f.podTLS != "" {
		files = append(files, podCertificate(f.podTLS).key)
	}
	return files
}

// open takes the port, and returns the function that serves on it.
func (f *httpFlags) open(ctx context.Context) (func(running) error, error) {
	tokens, err := routerTokens(f.tokenFiles, f.generateToken)
	if err != nil {
		return nil, terminal.Usage(err)
	}
	secured, err := newRouterTLS(f.certificate, f.podTLS)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	listener = secured.listener(listener)
	return func(r running) error {
		mcp := mcpdoor.New(r.router, r.plan)
		mcp.Tokens = tokens.Current
		defer mcp.Close()
		keyed := batches.Open(r.plan.Working, r.router, batches.Options{
			StateDir: r.stateDir,
			Config:   r.config,
			Address:  listener.Addr().String(),
			Tokens:   tokens.Current,
		})
		defer keyed.Close()
		watching := watchdoor.Options{
			Accepting:   r.plan.Accepting,
			FileProblem: r.fileProblem,
			Profile:     os.Getenv("SAUCER_PROFILE"),
		}
		opts := httpdoor.Options{
			Batches:        keyed,
			KeyScope:       os.Getenv("SAUCER_KEY_SCOPE"),
			Tokens:         tokens,
			WaitForServers: f.waitForServers,
			FileProblem:    r.fileProblem,
			Routes:         mcp.Routes(),
			Watch:          watchdoor.Routes(r.router, watching),
			Metrics:        r.metrics,
		}
		if r.device != nil {
			opts.AgentServer = r.device.Status
		}
		slog.Info("router is listening", "address", listener.Addr().String(), "tls", secured.own != nil)
		if err := r.plan.Serve(listener, secured.guard(httpdoor.New(r.router, opts))); err != nil {
			return err
		}
		keyed.Drain() // No request waits for a batch that is asynchronous, or whose caller has left.
		return nil
	}, nil
}
