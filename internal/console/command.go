package console

import (
	"context"

	"github.com/spf13/cobra"
)

// NewCommand returns the command that serves a console. open returns what to show, and the function that lets go of it.
func NewCommand(open func(ctx context.Context, args []string) (Options, func(), error)) *cobra.Command {
	return &cobra.Command{
		Use:   "console",
		Short: "Watch agents' computers in a browser, take over, and answer approvals",
		RunE: func(cmd *cobra.Command, args []string) error {
			_, release, err := open(cmd.Context(), args)
			if err == nil {
				release()
			}
			return err
		},
	}
}
