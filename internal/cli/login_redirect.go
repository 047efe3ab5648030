package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/browser"
	"github.com/saucer-mcp/saucer/internal/mcp/oauth"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	// loginPort is fixed so that a client can be registered beforehand with its redirect URL.
	loginPort    = 8976
	loginTimeout = 10 * time.Minute
	pageTimeout  = 2 * time.Second
)

// redirect is the query with which the browser came back, and a way to say what became of it.
type redirect struct {
	query   url.Values
	outcome chan error
}

type redirects chan redirect

// authorize leads a person through a login.
func (f *loginFlags) authorize(cmd *cobra.Command, entry mcpfile.Server) error {
	ctx, cancel := context.WithTimeoutCause(cmd.Context(), loginTimeout, fmt.Errorf("no answer within %s", loginTimeout))
	defer cancel()
	listener, err := f.listen(ctx)
	if err != nil {
		return fmt.Errorf("%w: choose another --port", err)
	}
	defer listener.Close()
	f.RedirectURL = "http://" + listener.Addr().String() + "/callback"
	login, err := oauth.StartLogin(ctx, entry, f.LoginOptions)
	if err != nil {
		return err
	}

	arrivals := make(redirects)
	server := &http.Server{
		Handler: arrivals, ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		// The browser is to get its page.
		grace, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		_ = server.Shutdown(grace)
	}()
	cmd.PrintErrf("Open this link to log in:\n\n  %s\n\n"+
		"If the browser is on another machine, its last page will not load. Paste that page's address here.\n", login.Link)
	go arrivals.readPasted(ctx, cmd.InOrStdin(), cmd.ErrOrStderr())
	if !f.noBrowser {
		_ = browser.Open(login.Link) // The link is on the screen.
	}
	for {
		select {
		case arrival := <-arrivals:
			err := login.Finish(ctx, arrival.query)
			arrival.outcome <- err
			if !errors.Is(err, oauth.ErrOtherLogin) {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (f *loginFlags) listen(ctx context.Context) (net.Listener, error) {
	var config net.ListenConfig
	listener, err := config.Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", cmp.Or(f.port, loginPort)))
	if err != nil && f.port == 0 {
		return config.Listen(ctx, "tcp", "127.0.0.1:0")
	}
	return listener, err
}

func (r redirects) offer(ctx context.Context, query url.Values) error {
	arrival := redirect{query, make(chan error, 1)}
	select {
	case r <- arrival:
		return <-arrival.outcome
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r redirects) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path != "/callback" {
		http.NotFound(w, request)
		return
	}
	if err := r.offer(request.Context(), request.URL.Query()); err != nil {
		http.Error(w, "Saucer is not logged in: "+err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, "Saucer is logged in. You can close this page.\n")
}

func (r redirects) readPasted(ctx context.Context, in io.Reader, out io.Writer) {
	for lines := bufio.NewScanner(in); lines.Scan(); {
		line := strings.Trim(lines.Text(), " \t\r\"'")
		if line == "" {
			continue
		}
		address, err := url.Parse(line)
		if err == nil && !errors.Is(r.offer(ctx, address.Query()), oauth.ErrOtherLogin) {
			return
		}
		_, _ = fmt.Fprintln(out, "That is not the answer to this login. Paste the whole address, with its code and state.")
	}
}
