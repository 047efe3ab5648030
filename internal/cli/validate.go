package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// verdict is what validate found.
type verdict struct {
	Valid       bool           `json:"valid"`
	Error       string         `json:"error,omitempty"`
	Agents      int            `json:"agents"`
	Roots       int            `json:"roots"`
	Servers     int            `json:"servers"`
	Unavailable []unavailable  `json:"unavailable"`
	Disabled    []unavailable  `json:"disabled,omitempty"`
	Policy      *policyVerdict `json:"policy,omitempty"`
}

type unavailable struct {
	Line      int    `json:"line"`
	Namespace string `json:"namespace"`
	Reason    string `json:"reason"`
}

type validateFlags struct {
	output terminal.Output
	policy string
	trial  trial
}

func newValidateCommand(own upstream.Locals) *cobra.Command {
	var f validateFlags
	cmd := &cobra.Command{
		Use:   "validate [FILE] [--policy FILE]",
		Short: "Check an mcp.yaml, an mcpServers file or a policy, without connecting to anything",
		Example: `  saucer validate mcp.yaml --policy policy.yaml
  saucer validate --policy policy.yaml --caller ci --tool workspace_write --arguments '{"path":"a"}' --expect Deny`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && f.policy == "" {
				return terminal.Usagef("name an mcp.yaml, a policy with --policy, or both")
			}
			if err := f.trial.check(f.policy); err != nil {
				return terminal.Usage(err)
			}
			return f.run(cmd, args, own)
		},
	}
	f.output.Add(cmd)
	cmd.Flags().StringVar(&f.policy, "policy", "", "a `file` of callers and rules to check")
	f.trial.addFlags(cmd)
	return cmd
}

func (f *validateFlags) run(cmd *cobra.Command, args []string, own upstream.Locals) error {
	found := verdict{Valid: true, Unavailable: []unavailable{}}
	var text string
	var file *mcpfile.File
	if len(args) > 0 {
		var err error
		if file, err = mcpfile.Load(args[0]); err == nil {
			err = checkResets(args[0], file, own)
		}
		if err != nil {
			return f.refuse(cmd, err)
		}
		found = judge(file, locals(own, nil))
		text = found.text(args[0])
	}
	if f.policy != "" {
		p, err := policy.Load(f.policy)
		if err != nil {
			return f.refuse(cmd, err)
		}
		if found.Policy, err = judgePolicy(p, file, &f.trial); err != nil {
			return terminal.Usage(err)
		}
		text += found.Policy.text(f.policy)
	}
	if err := f.print(cmd, found, text); err != nil {
		return err
	}
	if found.Policy != nil && found.Policy.Decision != nil {
		return f.trial.compare(found.Policy.Decision.Action)
	}
	return nil
}

func (f *validateFlags) print(cmd *cobra.Command, found verdict, text string) error {
	if f.output.JSON() {
		return terminal.PrintJSON(cmd, found)
	}
	return terminal.Print(cmd, text)
}

// refuse reports a file that cannot be read, or is wrong.
func (f *validateFlags) refuse(cmd *cobra.Command, cause error) error {
	if errors.As(cause, new(*fs.PathError)) {
		return terminal.Usage(cause)
	}
	if !f.output.JSON() {
		return cause
	}
	if err := terminal.PrintJSON(cmd, verdict{Error: cause.Error(), Unavailable: []unavailable{}}); err != nil {
		return err
	}
	return terminal.ErrReported
}

// entries returns each server of each list in a file.
func entries(file *mcpfile.File) (all []mcpfile.Server) {
	for _, agent := range file.Agents {
		for _, root := range agent.Roots {
			for _, category := range mcpfile.Categories {
				all = append(all, root.Servers(category)...)
			}
		}
	}
	return all
}

func checkResets(name string, file *mcpfile.File, own upstream.Locals) error {
	for _, server := range entries(file) {
		if err := checkReset(server, own); err != nil {
			return fmt.Errorf("%s:%d: server %s: %w", name, server.Line, server.Namespace, err)
		}
	}
	return nil
}

func judge(file *mcpfile.File, available upstream.Locals) verdict {
	v := verdict{Valid: true, Agents: len(file.Agents), Unavailable: []unavailable{}}
	for _, agent := range file.Agents {
		v.Roots += len(agent.Roots)
	}
	for _, server := range entries(file) {
		v.Servers++
		if why := upstream.WhyUnavailable(server, available); why != nil {
			v.Unavailable = append(v.Unavailable, unavailable{server.Line, server.Namespace, why.Error()})
		}
	}
	for _, server := range file.Disabled {
		v.Disabled = append(v.Disabled, unavailable{server.Line, server.Namespace, server.Unavailable})
	}
	return v
}

func (v verdict) text(name string) string {
	var text strings.Builder
	for _, u := range v.Unavailable {
		fmt.Fprintf(&text, "%s:%d: server %s is unavailable: %s\n", name, u.Line, u.Namespace, u.Reason)
	}
	for _, d := range v.Disabled {
		fmt.Fprintf(&text, "%s:%d: server %s is left out: %s\n", name, d.Line, d.Namespace, d.Reason)
	}
	fmt.Fprintf(&text, "%s is valid: %s, %s, %s", name, count(v.Agents, "agent"), count(v.Roots, "root"), count(v.Servers, "server"))
	if len(v.Unavailable) > 0 {
		fmt.Fprintf(&text, " (%d unavailable)", len(v.Unavailable))
	}
	return text.String() + "\n"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
