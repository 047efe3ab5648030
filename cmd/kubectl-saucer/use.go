package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/reach"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/router"
)

const howReached = `

Commands go through a port-forward to a pod of the profile's spec.router. Without one, a router runs
in this process, with a port-forward to each server, and local servers are unavailable.`

// needsProfile checks the arguments after the profile with rest, if that is set.
func needsProfile(rest cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(`name a profile: "kubectl saucer tree" lists those there are`)
		}
		if rest == nil {
			return nil
		}
		return rest(cmd, args[1:])
	}
}

// withProfile makes one of the commands that use a profile's tools.
func withProfile(flags *cluster.Flags, newCommand func(terminal.Open, string) *cobra.Command, example string) *cobra.Command {
	cmd := forProfile(flags, reach.Open, func(open terminal.Open) *cobra.Command { return newCommand(open, "entry") })
	cmd.Long, cmd.Example = cmd.Long+howReached, example
	return cmd
}

// openProfile is a terminal.Open for one profile.
type openProfile func(ctx context.Context, c *cluster.Cluster, profile string) (terminal.Router, func(), error)

// forProfile makes one of the terminal's commands, with a profile as its first argument.
func forProfile(flags *cluster.Flags, open openProfile, newCommand func(terminal.Open) *cobra.Command) *cobra.Command {
	var cmd *cobra.Command
	cmd = newCommand(func(ctx context.Context) (terminal.Router, func(), error) {
		c, err := flags.Open()
		if err != nil {
			return nil, nil, err
		}
		return open(ctx, c, cmd.Flags().Arg(0))
	})
	cmd.Use = strings.Replace(cmd.Use, " ", " PROFILE ", 1)
	run, complete := cmd.RunE, cmd.ValidArgsFunction
	cmd.Args = needsProfile(cmd.Args)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd, args[1:]) }
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args[1:], typed)
	}
	return cmd
}

func newConnectCommand(flags *cluster.Flags) *cobra.Command {
	var computer router.Computer
	var lease terminal.LeaseFlag
	var listing mcpdoor.Listing
	cmd := &cobra.Command{
		Use:   "connect PROFILE",
		Short: "Serve a profile to a local MCP client, on standard input and output",
		Long:  "Serve one computer of a profile to the MCP client that launches this command." + howReached,
		Args:  needsProfile(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := flags.Open()
			if err != nil {
				return err
			}
			if computer.Lease, err = lease.Name(""); err != nil {
				return err
			}
			// A client that dies breaks the pipes. That must fail a write, so that its sessions are ended.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return reach.Connect(cmd.Context(), c, args[0], computer, listing, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&computer.Agent, "agent", "", "agent's `name`; needed where there are several")
	cmd.Flags().StringVar(&computer.Root, "root", "", "root's `name` (default \"default\")")
	cmd.Flags().StringVar(&computer.Process, "process", "", "process `name` of the computer")
	cmd.Flags().Var(&listing, "tools", mcpdoor.ListingUsage)
	lease.Add(cmd, "")
	return cmd
}
