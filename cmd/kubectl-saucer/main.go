// Command kubectl-saucer is the plugin behind `kubectl saucer`.
package main

import (
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	_ "github.com/saucer-mcp/saucer/internal/cli/gcdelay" // Most commands end before they need a collection.
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/version"
)

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	// The clients return each error that they log, and the commands report it.
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())

	root := &cobra.Command{
		Use:         "kubectl-saucer",
		Short:       "Import, inspect and use Saucer's profiles",
		Version:     version.String(),
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl saucer"},
	}
	flags := &cluster.Flags{}
	flags.Add(root.PersistentFlags())
	root.AddCommand(
		newImportCommand(flags),
		withPolicyFlag(flags, newExportCommand(flags)),
		newTreeCommand(flags),
		withProfile(flags, terminal.NewToolsCommand, "  kubectl saucer tools lab\n  kubectl saucer tools lab execute_command"),
		withProfile(flags, terminal.NewExecCommand, `  kubectl saucer exec lab execute_command command="uname -a"`),
		withProfile(flags, terminal.NewResourcesCommand, "  kubectl saucer resources lab file:///notes.md"),
		withProfile(flags, terminal.NewPromptsCommand, "  kubectl saucer prompts lab review branch=main"),
		withProfile(flags, terminal.NewCopyCommand, "  kubectl saucer cp lab ./project :\n  kubectl saucer cp lab :project/dist ."),
		newConnectCommand(flags),
		newLeasesCommand(flags),
		newApprovalsCommand(flags),
		newConsoleCommand(flags),
	)
	os.Exit(terminal.Run(root))
}
