package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// withPolicyFlag lets the export command print a profile's policy in place of its mcp.yaml.
func withPolicyFlag(flags *cluster.Flags, export *cobra.Command) *cobra.Command {
	asPolicy := export.Flags().Bool("policy", false, "print the policy in force instead, for a router's --policy")
	printFile := export.RunE
	export.RunE = func(cmd *cobra.Command, args []string) error {
		if *asPolicy {
			return printPolicy(cmd, flags, args[0])
		}
		return printFile(cmd, args)
	}
	return export
}

// printPolicy reads the profile's Secret, since only the operator has the digests, the CAs and the cluster's keys.
func printPolicy(cmd *cobra.Command, flags *cluster.Flags, name string) error {
	c, err := flags.Open()
	if err != nil {
		return err
	}
	profile, err := c.Profile(cmd.Context(), name)
	if err != nil {
		return err
	}
	files, err := c.SecretOf(cmd.Context(), profile, v1alpha1.ProfileSecretName(name))
	if err != nil {
		return err
	}
	text, found := files[v1alpha1.PolicySecretKey]
	if !found {
		return fmt.Errorf("the Secret of ComputerProfile %s has no %s: upgrade the operator", name, v1alpha1.PolicySecretKey)
	}
	// The Secret spells the console's rights so that older sidecars skip them. A person gets the plain key.
	if stored, err := render.ReadPolicy(files); err == nil && len(stored.Console.Watch)+len(stored.Console.TakeOver) > 0 {
		if text, err = policy.Marshal(stored.File); err != nil {
			return err
		}
	}
	return terminal.Print(cmd, string(text))
}
