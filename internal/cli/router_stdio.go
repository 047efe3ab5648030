package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

// stdioFlags make the router an MCP server for the client that launched it.
type stdioFlags struct {
	on       bool
	computer router.Computer
	lease    terminal.LeaseFlag
	listing  mcpdoor.Listing
}

func (f *stdioFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "stdio", false, "speak MCP on standard input and output, instead of listening")
	flags.StringVar(&f.computer.Agent, "agent", "", "with --stdio, the agent's `name`; needed where there are several")
	flags.StringVar(&f.computer.Root, "root", "", "with --stdio, the root's `name` (default \"default\")")
	flags.StringVar(&f.computer.Process, "process", "", "with --stdio, the process `name` of the computer")
	flags.Var(&f.listing, "tools", "with --stdio and "+mcpdoor.ListingUsage)
	f.lease.Add(cmd, "with --stdio, the ")
}

// check refuses the flags of the door that is not in use.
func (f *stdioFlags) check(cmd *cobra.Command) error {
	unused, advice := []string{"agent", "root", "process", "lease"}, "needs --stdio: over HTTP each caller names its computer"
	if !f.on && cmd.Flags().Changed("tools") {
		return usageErrorf("--tools needs --stdio: over HTTP a client adds ?tools=search to its URL")
	}
	if f.on {
		unused, advice = append([]string{"wait-for-servers"}, listenerFlagNames...), "is for a listener: remove it, or --stdio"
	}
	for _, name := range unused {
		if cmd.Flags().Changed(name) {
			return usageErrorf("--%s %s", name, advice)
		}
	}
	return nil
}

// open settles the computer, and returns the function that serves it.
func (f *stdioFlags) open(cmd *cobra.Command, file *mcpfile.File) (func(running) error, error) {
	computer := f.computer
	var err error
	if computer.Lease, err = f.lease.Name(""); err != nil {
		return nil, err
	}
	if computer.Agent == "" {
		var names []string
		for _, agent := range file.Agents {
			names = append(names, agent.Name)
		}
		if computer.Agent, err = terminal.OnlyAgent(names); err != nil {
			return nil, err
		}
	}
	return func(r running) error {
		err := f.listing.ServeStdio(r.router, r.plan, computer, cmd.InOrStdin(), cmd.OutOrStdout())
		if errors.Is(err, router.ErrNoComputer) {
			return terminal.Usage(err)
		}
		return err
	}, nil
}
