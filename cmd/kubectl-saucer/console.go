package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/approving"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/watching"
	"github.com/saucer-mcp/saucer/internal/console"
)

func newConsoleCommand(flags *cluster.Flags) *cobra.Command {
	var opts approving.Options
	cmd := console.NewCommand(func(ctx context.Context, args []string) (console.Options, func(), error) {
		c, err := flags.Open()
		if err != nil {
			return console.Options{}, nil, err
		}
		var profile string
		if len(args) > 0 {
			profile = args[0]
		}
		w, err := watching.New(ctx, c, profile, opts)
		if err != nil {
			return console.Options{}, nil, err
		}
		return console.Options{Sources: w.Sources, Cluster: w.Cluster}, w.Close, nil
	})
	cmd.Use, cmd.Args = "console [PROFILE]", cobra.MaximumNArgs(1)
	cmd.Long += `

Without PROFILE, all of the namespace's are shown. Pods are reached through port-forwards: those of
spec.router with the routers' token, or with that of --caller, --service-account or --token-file,
which also reaches the agents' sidecars. Other callers' commands and computers are shown to a caller
in spec.console.watch. For a profile without spec.router, a router runs in this process.`
	cmd.Example = "  kubectl saucer console\n  kubectl saucer console lab --caller alice"
	addCallerFlags(cmd, &opts, "follow only the sidecar in the pod of this `name`")
	return cmd
}
