package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/gcdelay"
	"github.com/saucer-mcp/saucer/internal/logs"
)

// lastLines is how long the end of the log gets at exit.
const lastLines = time.Second

func startLog(level slog.Level) {
	slog.SetDefault(slog.New(slog.NewTextHandler(logs.Stderr(), &slog.HandlerOptions{Level: level})))
}

func endLog() {
	ctx, cancel := context.WithTimeout(context.Background(), lastLines)
	defer cancel()
	logs.Stderr().Close(ctx)
}

// service marks a command that serves others, and so must outlast whoever reads its standard error.
func service(cmd *cobra.Command) *cobra.Command {
	for _, child := range cmd.Commands() {
		service(child)
	}
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			gcdelay.End()
			// Go ends a program that writes to a broken stdout or stderr. To ignore the signal would pass to children.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			cmd.Root().SetErr(logs.Stderr())
			return run(cmd, args)
		}
	}
	return cmd
}
