// Package terminal is the commands with which a person uses a router, such as exec, tools and cp:
// their typing, their output and their exit status. The program that mounts them says how the router is reached.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usage marks err as a wrong call, as opposed to a right one that failed.
func Usage(err error) error { return usageError{err} }

// Usagef describes a wrong call.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// ErrReported ends a command with status 1 after it has printed the failure itself.
var ErrReported = errors.New("failed")

// Run runs a command line and returns its exit status: 0, 1 for a failure, or 2 for a wrong call.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal drains; with the handler gone, a second one ends the process.
	context.AfterFunc(ctx, stop)

	root.SilenceErrors, root.SilenceUsage = true, true
	// Cobra refuses unknown commands, flags and argument counts before any command runs.
	ran := false
	noteRun(root, &ran)

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, ErrReported):
		return exitFailed
	}
	screenOf(root.ErrOrStderr()).printf("saucer: %v\n", err)
	if !ran {
		root.PrintErrf("Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailed
}

func noteRun(cmd *cobra.Command, ran *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*ran = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteRun(child, ran)
	}
}
