package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/browser"
	"github.com/saucer-mcp/saucer/internal/listener/loopback"
)

// NewCommand returns the command that serves a console. open returns what to show, and the function that lets go of it.
func NewCommand(open func(ctx context.Context, args []string) (Options, func(), error)) *cobra.Command {
	// A port of its own gives each console an origin on which no earlier program has left a script.
	listen := address("127.0.0.1:0")
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Watch agents' computers in a browser, take over, and answer approvals",
		Long: `Serve a page that shows agents' screens and commands as they happen. On it you can take over a
computer, answer approvals, look back, and try a tool. It acts with your own rights.

The link works once. Press Enter for another.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", string(listen))
			if err != nil {
				return fmt.Errorf("%w: choose another address with --listen", err)
			}
			defer listener.Close()
			opts, release, err := open(ctx, args)
			if err != nil {
				return err
			}
			defer release()
			s := newServer(opts)
			announce(cmd, listener.Addr().String(), &s.access, !noBrowser)
			return s.serve(ctx, listener)
		},
	}
	cmd.Flags().Var(&listen, "listen", "loopback `address` to listen on; port 0 is any that is free")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return cmd
}

// announce prints the first link, and another for each line of input. Standard output has nothing but links.
func announce(cmd *cobra.Command, host string, access *access, openBrowser bool) {
	printLink := func() string {
		link := "http://" + host + "/#key=" + access.newKey()
		fmt.Fprintln(cmd.OutOrStdout(), link)
		return link
	}
	cmd.PrintErrln("The console is at this link, which works once. Enter prints another, and Ctrl-C stops the console.")
	link := printLink()
	opened := openBrowser && openLink(link, access)
	if !opened && os.Getenv("SSH_CONNECTION") != "" {
		cmd.PrintErrln("To open it on your own machine, first run there:", tunnel(host))
	}
	// A read of standard input cannot be cancelled, so this ends with the process.
	go eachLine(cmd.InOrStdin(), func() { printLink() })
}

// openLink reports whether a browser has started.
func openLink(link string, access *access) bool {
	access.reserveKey(new(os.Geteuid()))
	if browser.Open(link) != nil {
		access.reserveKey(nil)
		return false
	}
	return true
}

func eachLine(input io.Reader, do func()) {
	readInBackground()
	for lines := bufio.NewReader(input); ; {
		_, err := lines.ReadString('\n')
		switch {
		case err == nil:
			do()
		case errors.Is(err, syscall.EIO):
			time.Sleep(time.Second) // A job in the background, which may come to the foreground.
		default:
			return
		}
	}
}

func tunnel(host string) string {
	_, port, _ := net.SplitHostPort(host)
	return fmt.Sprintf("ssh -L %s:%s THIS_MACHINE", port, host)
}

// address is the value of --listen.
type address string

func (a *address) String() string { return string(*a) }

func (*address) Type() string { return "address" }

func (a *address) Set(value string) error {
	host, port, err := net.SplitHostPort(value)
	if err != nil {
		return errors.New("it must look like 127.0.0.1:8701")
	}
	if !loopback.Names(host) {
		if port == "" || port == "0" {
			port = "8701"
		}
		local := net.JoinHostPort("127.0.0.1", port)
		return fmt.Errorf("the console acts with your rights, so it listens on loopback only: use --listen %s, "+
			"and reach it from another machine with %q", local, tunnel(local))
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1" // Whatever a resolver makes of the name.
	}
	*a = address(net.JoinHostPort(host, port))
	return nil
}
