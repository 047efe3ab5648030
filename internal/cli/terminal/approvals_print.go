package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/router/approvals"
)

func (w waiting) title() string {
	return approvals.Visible(fmt.Sprintf("%s: %s calls %s on %s", w.ID, w.Caller, w.Tool, w.Server))
}

func (w waiting) print(cmd *cobra.Command, asJSON bool) error {
	if asJSON {
		return printVisibleJSON(cmd, w)
	}
	return Print(cmd, w.describe(time.Now()))
}

// describe cuts nothing short. Only its first line starts at the margin, and no value can start a line.
func (w waiting) describe(now time.Time) string {
	var text strings.Builder
	text.WriteString(w.title() + "\n")
	field := func(name, separator string, parts ...string) {
		parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
		if len(parts) > 0 {
			fmt.Fprintf(&text, "  %-10s %s\n", name, approvals.Visible(strings.Join(parts, separator)))
		}
	}
	field("subject", "", w.Subject)
	field("pod", "/", w.Namespace, w.Pod)
	field("router", "", w.Router)
	field("computer", "/", w.Agent, w.Root)
	field("lease", "", w.Lease)
	field("rule", ": ", w.Rule, w.Message)
	field("approvers", ", ", w.Approvers...)
	if !w.MayAnswer {
		field("note", "", "this token may not answer: another approver must")
	}
	field("expires in", "", span(now, w.Expires))
	fmt.Fprintf(&text, "  %-10s %s\n\n", "arguments", approvals.ShowJSON(w.Arguments, "  "))
	return text.String()
}

// printVisibleJSON is PrintJSON for what a person may decide on.
func printVisibleJSON[T any](cmd *cobra.Command, value T) error {
	line, err := jsonLine(value)
	if err != nil {
		return err
	}
	line = strings.ToValidUTF8(strings.TrimSuffix(line, "\n"), string(utf8.RuneError))
	return Print(cmd, approvals.Visible(line)+"\n")
}
