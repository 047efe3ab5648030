package terminal

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/router"
)

// completeWithin is how long a shell may hang on a slow server. After that it gets no suggestions.
const completeWithin = 3 * time.Second

// plainWord is what may be offered: shells evaluate suggestions, and servers choose the names.
var plainWord = lazy.Regexp(`^[\pL\pN_.,:/@+=-]+$`)

// suggestions are the words that start with what was typed.
type suggestions struct {
	typed string
	words []string
}

func (s *suggestions) add(word, description string) {
	offered := slices.ContainsFunc(s.words, func(known string) bool { return strings.HasPrefix(known+"\t", word+"\t") })
	if !offered && strings.HasPrefix(word, s.typed) && plainWord.MatchString(word) {
		s.words = append(s.words, strings.TrimSuffix(word+"\t"+screen{width: 80}.fit(summary(description)), "\t"))
	}
}

// CompleteComputer completes cmd's flags --agent and --root from the router that open reaches.
func CompleteComputer(cmd *cobra.Command, open Open) {
	_ = cmd.RegisterFlagCompletionFunc("agent", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		s := suggestions{typed: typed}
		for _, agent := range open.agents(cmd.Context()) {
			s.add(agent.Name, "")
		}
		return s.words, cobra.ShellCompDirectiveNoFileComp
	})
	_ = cmd.RegisterFlagCompletionFunc("root", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		s, chosen := suggestions{typed: typed}, cmd.Flag("agent").Value.String()
		for _, agent := range open.agents(cmd.Context()) {
			if chosen == "" || chosen == agent.Name {
				for _, root := range agent.Roots {
					s.add(root.Name, "")
				}
			}
		}
		return s.words, cobra.ShellCompDirectiveNoFileComp
	})
}

func (open Open) agents(ctx context.Context) []router.AgentStatus {
	ctx, cancel := context.WithTimeout(ctx, completeWithin)
	defer cancel()
	rt, release, err := open(ctx)
	if err != nil {
		return nil
	}
	defer release()
	status, _ := rt.Status(ctx)
	return status.Agents
}

// completeCall completes a tool's name, then its keys, and a key's choices.
func (o *options) completeCall(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completeWithin)
	defer cancel()
	c, err := o.computer(ctx, o.request(), screen{w: io.Discard})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer c.release()
	tools, _ := c.tools(ctx, o, peek)

	s := suggestions{typed: typed}
	if len(args) == 0 {
		for _, tool := range tools {
			s.add(tool.Name, tool.Description)
		}
		return s.words, cobra.ShellCompDirectiveNoFileComp
	}
	tool, _ := findTool(tools, args[0])
	signature := readSignature(tool.InputSchema)
	if key, _, atValue := strings.Cut(typed, "="); atValue {
		p, _ := signature.parameter(key)
		words := p.words()
		if p.allows("boolean") {
			words = append(words, "true", "false")
		}
		for _, word := range words {
			s.add(key+"="+word, "")
		}
		return s.words, cobra.ShellCompDirectiveNoFileComp
	}
	for _, p := range signature.parameters {
		if !slices.ContainsFunc(args[1:], func(pair string) bool { return strings.HasPrefix(pair, p.name+"=") }) {
			s.add(p.name+"=", p.description)
		}
	}
	return s.words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
