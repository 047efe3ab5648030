package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/oauth"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/reload"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

type loginFlags struct {
	oauth.LoginOptions
	config, clientID string
	port             uint16
	noBrowser        bool
}

func newLoginCommand() *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use:   "login [NAMESPACE|URL]",
		Short: "Log in to a server that wants OAuth",
		Long: `Log in to a server that wants OAuth, in a browser. Every router of this user, also one that runs
already, then uses the login for that server's URL and keeps it fresh.

If the browser is on another machine, paste the address at which it ends up.`,
		Example: "  saucer login Linear --config mcp.yaml\n  saucer login https://mcp.example.com/mcp",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.login,
	}
	f.addConfig(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Scopes, "scope", nil, "further `scopes` to ask for, separated by commas")
	flags.StringVar(&f.clientID, "client-id", "", "`ID` of a client that was registered beforehand")
	flags.StringVar(&f.DocumentURL, "client-metadata-url", "", "`URL` of a client ID metadata document")
	flags.Uint16Var(&f.port, "port", 0,
		"`port` of the redirect URL, http://127.0.0.1:PORT/callback (default 8976, or any if that is taken)")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "only print the link")
	return cmd
}

func newLogoutCommand() *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use:   "logout [NAMESPACE|URL]",
		Short: "Remove the login to a server",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			entry, err := f.entry(cmd.Context(), args)
			if err != nil {
				return err
			}
			removed, err := oauth.Logout(cmd.Context(), entry.URL)
			if err != nil {
				return fmt.Errorf("log out of %s: %w", entry.Namespace, err)
			}
			message := "There is no login to %s.\n"
			if removed {
				message = "Logged out of %s.\n"
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), message, entry.Namespace)
			return err
		},
	}
	f.addConfig(cmd)
	return cmd
}

func (f *loginFlags) addConfig(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config", "", "`file` that has the server (default mcp.yaml, unless a URL is given)")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml", "json")
}

func (f *loginFlags) login(cmd *cobra.Command, args []string) error {
	entry, err := f.entry(cmd.Context(), args)
	switch {
	case err != nil:
		return err
	case entry.Unavailable != "":
		return usageErrorf("server %s: %s", entry.Namespace, entry.Unavailable)
	case entry.Authorized():
		return usageErrorf(`server %s would not use a login: remove its "auth" or its header Authorization`, entry.Namespace)
	case entry.OAuth.ClientCredentials():
		return usageErrorf(`server %s has client credentials, and needs no login: to log in with that client, `+
			`add "login: true" to its "oauth"`, entry.Namespace)
	case f.DocumentURL != "" && !strings.HasPrefix(f.DocumentURL, "https://"):
		return usageErrorf("--client-metadata-url must start with https://")
	}
	if f.clientID != "" {
		named := *cmp.Or(entry.OAuth, &mcpfile.OAuth{})
		entry.OAuth = &mcpfile.OAuth{ClientID: f.clientID, Scopes: named.Scopes, Issuer: named.Issuer}
	}
	if err := f.authorize(cmd, entry); err != nil {
		return fmt.Errorf("log in to %s: %w", entry.Namespace, err)
	}
	// The next command of a script is to find the routers logged in.
	_ = idle.Sleep(cmd.Context(), oauth.NoticedWithin)
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Logged in to %s.\n", entry.Namespace)
	return err
}

// entry finds the server that the command line means.
func (f *loginFlags) entry(ctx context.Context, args []string) (mcpfile.Server, error) {
	name := strings.Join(args, "")
	isURL := strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://")
	if isURL && f.config == "" {
		shown, _, _ := strings.Cut(name, "?")
		return mcpfile.Server{Namespace: shown, Type: mcpfile.HTTP, URL: name}, nil
	}
	path := cmp.Or(f.config, "mcp.yaml")
	file, err := reload.Load(ctx, path)
	if err != nil && f.config == "" {
		err = fmt.Errorf("%w: name the file with --config, or give the server's URL", err)
	}
	if err != nil {
		return mcpfile.Server{}, terminal.Usage(err)
	}
	var names []string
	var found []mcpfile.Server
	for _, entry := range remoteEntries(file) {
		names = append(names, entry.Namespace)
		meant := name == "" && !entry.Authorized() || name == entry.Namespace || name == entry.URL
		if meant && !slices.ContainsFunc(found, func(other mcpfile.Server) bool { return other.URL == entry.URL }) {
			found = append(found, entry)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(names) == 0:
		err = fmt.Errorf("%s has no http or sse server, and only those take a login", path)
	case name == "":
		slices.Sort(names)
		err = fmt.Errorf("name one of the http or sse servers in %s: %q", path, slices.Compact(names))
	case len(found) == 0:
		err = fmt.Errorf("%s has no http or sse server %q%s", path, name, suggest.DidYouMean(name, names))
	default:
		err = errors.New("several servers have that namespace: give the URL of one")
	}
	return mcpfile.Server{}, terminal.Usage(err)
}

func remoteEntries(file *mcpfile.File) (entries []mcpfile.Server) {
	for _, agent := range file.Agents {
		for _, root := range agent.Roots {
			entries = slices.Concat(entries, root.DataCollection, root.Action)
		}
	}
	return slices.DeleteFunc(entries, func(entry mcpfile.Server) bool { return entry.URL == "" })
}
