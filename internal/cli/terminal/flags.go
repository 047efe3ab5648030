package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (*choice) Type() string     { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use %s", strings.Join(c.allowed, " or "))
	}
	c.value = value
	return nil
}

func (c *choice) add(cmd *cobra.Command, name, short, usage string, allowed ...string) {
	c.allowed = allowed
	cmd.Flags().VarP(c, name, short, usage+": "+strings.Join(allowed, " or "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

// Output is the flag -o.
type Output struct{ format choice }

// Add gives cmd the flag.
func (o *Output) Add(cmd *cobra.Command) {
	o.format.value = "text"
	o.format.add(cmd, "output", "o", "`format`", "text", "json")
}

// JSON reports whether the output is for a script.
func (o *Output) JSON() bool { return o.format.value == "json" }

// options are what exec, tools and cp share.
type options struct {
	open                 Open
	agent, root, process string
	namespace            string
	lease                LeaseFlag
	toolType             choice
	output               Output
}

func (o *options) add(cmd *cobra.Command, namespaceFlag string) {
	o.addComputer(cmd, namespaceFlag)
	o.toolType.add(cmd, "tool-type", "", "look only in this `category`", string(mcpfile.DataCollection), string(mcpfile.Action))
	o.output.Add(cmd)
}

// addComputer adds the flags that choose a computer and one of its servers.
func (o *options) addComputer(cmd *cobra.Command, namespaceFlag string) {
	flags := cmd.Flags()
	flags.StringVar(&o.agent, "agent", "", "agent's `name`; needed where there are several")
	flags.StringVar(&o.root, "root", "", "root's `name` (default \"default\")")
	flags.StringVar(&o.process, "process", "", "process `name` of the computer")
	if namespaceFlag != "" {
		flags.StringVar(&o.namespace, namespaceFlag, "", "look only at the server of this `name`")
	}
	o.lease.Add(cmd, "")
	CompleteComputer(cmd, o.open)
}

func (o *options) category() mcpfile.Category { return mcpfile.Category(o.toolType.value) }

// request returns an empty batch for the computer that the flags name.
func (o *options) request() httpdoor.Request {
	return httpdoor.Request{AgentName: o.agent, RootName: o.root, ProcessName: o.process}
}
