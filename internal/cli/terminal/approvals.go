package terminal

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
)

const watchEvery = 2 * time.Second

// NewApprovalsCommand returns the command that lists the commands that wait, with approve and deny below it.
// where, unless empty, is the name of an optional first argument, which goes to open.
func NewApprovalsCommand(open OpenDesks, where string) *cobra.Command {
	var output Output
	var asJSON, watch bool
	optional := 0
	if where != "" {
		where = " [" + where + "]"
		optional = 1
	}
	cmd := &cobra.Command{
		Use:     "approvals" + where,
		Aliases: []string{"approval"},
		Short:   "List the commands that wait for a person's yes, or answer one",
		Long: `List the commands that a rule holds for approval, with their exact arguments.

The list has those that your token may answer, and your own.`,
		Args: cobra.MaximumNArgs(optional),
		RunE: func(cmd *cobra.Command, args []string) error {
			found := open.survey(cmd.Context(), args)
			switch {
			case found.failed():
				return found.missed
			case watch:
				return open.watch(cmd, args, found, asJSON || output.JSON())
			}
			return errors.Join(found.missed, printSurvey(cmd, found, asJSON || output.JSON()))
		},
	}
	output.Add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as -o json")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "go on, and show each new command as it comes")

	var no approvals.Answer
	approve := open.newAnswerCommand("approve"+where, optional, &approvals.Answer{Approve: true})
	approve.Short = "Let one waiting command run, once"
	deny := open.newAnswerCommand("deny"+where, optional, &no)
	deny.Short = "Refuse one waiting command"
	deny.Flags().StringVar(&no.Reason, "reason", "", "`text` for the command's caller")
	cmd.AddCommand(approve, deny)
	return cmd
}

func printSurvey(cmd *cobra.Command, found survey, asJSON bool) error {
	switch {
	case asJSON:
		return printVisibleJSON(cmd, map[string][]waiting{"approvals": found.waiting})
	case len(found.waiting) == 0 && found.missed == nil:
		Remark(cmd, "No command waits for this token's answer.\n")
	}
	for _, command := range found.waiting {
		if err := Print(cmd, command.describe(time.Now())); err != nil {
			return err
		}
	}
	return nil
}

// watch shows each command once, and each trouble when it starts.
func (open OpenDesks) watch(cmd *cobra.Command, args []string, found survey, asJSON bool) error {
	shown := map[[2]string]bool{}
	trouble := fmt.Sprint(nil)
	for cmd.Context().Err() == nil {
		if found.missed != nil && found.missed.Error() != trouble {
			Remark(cmd, fmt.Sprintf("saucer: %v\n", found.missed))
		}
		trouble = fmt.Sprint(found.missed)
		for _, command := range found.waiting {
			key := [2]string{command.Router, command.ID}
			if shown[key] {
				continue
			}
			shown[key] = true
			if err := command.print(cmd, asJSON); err != nil {
				return err
			}
		}
		if idle.Sleep(cmd.Context(), watchEvery) == nil {
			found = open.survey(cmd.Context(), args)
		}
	}
	return nil
}

func (open OpenDesks) newAnswerCommand(use string, optional int, answer *approvals.Answer) *cobra.Command {
	return &cobra.Command{
		Use: use + " ID",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 1+optional {
				return Usagef("name one command by its id, as in: %s", cmd.UseLine())
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			last := len(args) - 1
			command, err := open.survey(cmd.Context(), args[:last]).find(args[last])
			if err != nil {
				return err
			}
			defer command.desk.Client.Close()
			if err := command.desk.Client.Answer(cmd.Context(), command.ID, *answer); err != nil {
				return fmt.Errorf("%s %s: %w", cmd.Name(), approvals.Visible(command.ID), err)
			}
			done := "denied"
			if answer.Approve {
				done = "approved"
			}
			Remark(cmd, done+" "+command.title()+"\n")
			return nil
		},
	}
}
