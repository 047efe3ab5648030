package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/approving"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
)

func newApprovalsCommand(flags *cluster.Flags) *cobra.Command {
	var opts approving.Options
	var approver *approving.Approver
	cmd := terminal.NewApprovalsCommand(func(ctx context.Context, args []string) ([]terminal.Desk, error) {
		if approver == nil {
			c, err := flags.Open()
			if err != nil {
				return nil, err
			}
			var profile string
			if len(args) > 0 {
				profile = args[0]
			}
			if approver, err = approving.New(ctx, c, profile, opts); err != nil {
				return nil, err
			}
		}
		return approver.Desks(ctx)
	}, "PROFILE")
	cmd.Long += `

Each router and sidecar of the profile is asked through a port-forward, with an approver's token:
that of --caller, --service-account or --token-file, or else SAUCER_TOKEN. PROFILE may be left
out where only one has a rule that asks.`
	cmd.Example = `  kubectl saucer approvals lab --caller alice
  kubectl saucer approvals approve lab k4tq2m7xw3ze5r6a --service-account ops/on-call
  kubectl saucer approvals deny lab k4tq2m7xw3ze5r6a --caller alice --reason "not on a Friday"`
	addCallerFlags(cmd, &opts, "ask only the pod of this `name`")
	return cmd
}

// addCallerFlags defines the flags that choose a caller's token, and the pods that get it.
func addCallerFlags(cmd *cobra.Command, opts *approving.Options, podUsage string) {
	shared := cmd.PersistentFlags()
	shared.StringVar(&opts.Caller, "caller", "", "use the token in the tokenSecretRef of the caller of this `name`")
	shared.StringVar(&opts.ServiceAccount, "service-account", "", "request a token of this ServiceAccount, as `[namespace/]name`")
	shared.StringVar(&opts.File, "token-file", "", "`file` that holds the caller's token")
	shared.StringVar(&opts.Pod, "pod", "", podUsage)
	shared.StringArrayVar(&opts.Trusted, "trust-pod", nil, "ask the pod of this `name` though its containers could read the token")
	cmd.MarkFlagsMutuallyExclusive("caller", "service-account", "token-file")
}
