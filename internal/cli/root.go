// Package cli is the saucer command: its subcommands and their flags.
package cli

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/gcdelay"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/servers/pdf"
	"github.com/saucer-mcp/saucer/internal/version"
)

func usageErrorf(format string, args ...any) error { return terminal.Usagef(format, args...) }

// Main runs the command line and returns its exit status. own adds local namespaces.
func Main(own upstream.Locals) int {
	defer endLog()
	return terminal.Run(newRootCommand(own))
}

func newRootCommand(own upstream.Locals) *cobra.Command {
	var level slog.Level
	root := &cobra.Command{
		Use:              "saucer",
		Short:            "Route AI agents' commands to MCP servers",
		Version:          version.String(),
		PersistentPreRun: func(*cobra.Command, []string) { startLog(level) },
	}
	root.PersistentFlags().TextVar(&level, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn or error")
	root.AddCommand(
		withTarget(own, terminal.NewExecCommand, `  saucer exec execute_command command="uname -a"
  saucer exec --config mcp.yaml -f batch.json -o json`),
		withTarget(own, terminal.NewToolsCommand, "  saucer tools\n  saucer tools execute_command"),
		withTarget(own, terminal.NewResourcesCommand, "  saucer resources\n  saucer resources file:///notes.md"),
		withTarget(own, terminal.NewPromptsCommand, "  saucer prompts\n  saucer prompts review branch=main"),
		withTarget(own, terminal.NewCopyCommand, "  saucer cp ./project :\n  saucer cp :project/dist/app.tar.gz ."),
		newLeasesCommand(own),
		newApprovalsCommand(),
		service(newConsoleCommand(own)),
		newLoginCommand(),
		newLogoutCommand(),
		newValidateCommand(own),
		service(newRouterCommand(own)),
		service(newServeCommand()),
		service(newGateCommand()),
		service(newBrokerCommand()),
		service(newPodCommand()),
		newPDFChildCommand(),
		newVersionCommand(),
	)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// Left to itself it answers an unknown shell with its help and status 0, which "source" would then run.
		completion.Args = cobra.ArbitraryArgs
		completion.RunE = func(*cobra.Command, []string) error {
			return usageErrorf("name a shell: bash, zsh, fish or powershell")
		}
	}
	return root
}

func newVersionCommand() *cobra.Command {
	var output terminal.Output
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output.JSON() {
				return terminal.PrintJSON(cmd, map[string]string{"version": version.String()})
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "saucer version", version.String())
			return err
		},
	}
	output.Add(cmd)
	return cmd
}

func newPDFChildCommand() *cobra.Command {
	return &cobra.Command{
		Use:    pdf.ChildCommand,
		Short:  "Read PDF files for the router that started this process",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			gcdelay.End()
			return pdf.RunChild(cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
