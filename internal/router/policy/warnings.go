package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

// Review returns all warnings about a file for these servers, as Policy.Warnings and WarningsFor do. Its callers
// need not be complete. It returns none while a rule is wrong.
func Review(file File, servers *mcpfile.File, tools []string) []*FieldError {
	p, err := Compile(File{Rules: file.Rules})
	if err != nil {
		return nil
	}
	p.Callers, p.Console = file.Callers, file.Console
	return slices.Concat(p.warnings(), p.WarningsFor(servers, tools))
}

func (p *Policy) warnings() []*FieldError {
	var callers []string
	for _, caller := range p.Callers {
		callers = append(callers, caller.Name)
	}
	warnings := slices.Concat(p.callerWarnings(), p.Console.warnings(callers))
	for i, rule := range p.Rules {
		for _, name := range rule.Approvers {
			if !slices.Contains(callers, name) {
				hint := suggest.DidYouMean(name, callers)
				warning := faultf("approvers", "the approver %q is no caller, and so cannot answer%s", name, hint)
				warnings = append(warnings, p.inRule(i, warning))
			}
		}
		for _, warning := range p.conditions[i].warnings {
			warnings = append(warnings, p.inRule(i, warning))
		}
	}
	last := slices.IndexFunc(p.conditions, func(c *condition) bool { return c.isAlwaysTrue })
	if last >= 0 && last < len(p.Rules)-1 {
		warning := faultf("when", "it matches every call, so no rule after it is ever reached: move it to the end")
		warnings = append(warnings, p.inRule(last, warning))
	}
	categories := []string{string(mcpfile.DataCollection), string(mcpfile.Action)}
	return slices.Concat(warnings,
		p.warnOfComparisons(wildcardAdvice),
		p.unknownNames("category", "category", categories),
		p.unknownNames("caller.name", "caller", append(callers, ownNames...)))
}

func wildcardAdvice(c comparison) string {
	isName := slices.Contains(textVariables, c.variable) || strings.HasPrefix(c.variable, "caller.")
	if !isName || !strings.Contains(c.text, "*") {
		return ""
	}
	return fmt.Sprintf(`the "*" in %q stands only for itself: use startsWith(), endsWith() or matches() without it`, c.text)
}

// unknownNames warns of each text that a rule compares the variable with, and that is not known.
func (p *Policy) unknownNames(variable, noun string, known []string) []*FieldError {
	return p.warnOfComparisons(func(c comparison) string {
		if c.variable != variable || c.isStart {
			return ""
		}
		return c.unknownAdvice(noun, known)
	})
}

func (c comparison) unknownAdvice(noun string, known []string) string {
	if c.fitsAny(known) || wildcardAdvice(c) != "" {
		return ""
	}
	return fmt.Sprintf("there is no %s %q%s", noun, c.text, suggest.DidYouMean(c.text, known))
}

func (c comparison) fitsAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == c.text || c.isStart && strings.HasPrefix(name, c.text)
	})
}

// warnOfComparisons has a warning for each comparison on which there is advice.
func (p *Policy) warnOfComparisons(advise func(comparison) string) []*FieldError {
	var warnings []*FieldError
	for i, c := range p.conditions {
		for _, compared := range c.comparisons {
			if advice := advise(compared); advice != "" {
				warnings = append(warnings, p.inRule(i, faultAt(compared.line, compared.column, advice)))
			}
		}
	}
	return warnings
}

// WarningsFor returns the places where a rule expects a name that no call to these servers has. tools are the
// servers' own names for all of their tools, or nil where some are not known.
func (p *Policy) WarningsFor(file *mcpfile.File, tools []string) []*FieldError {
	var agents, roots, servers []string
	for _, agent := range file.Agents {
		agents = append(agents, agent.Name)
		for _, root := range agent.Roots {
			roots = append(roots, root.Name)
		}
	}
	for server := range file.Entries() {
		servers = append(servers, server.Namespace)
	}
	toolAdvice := func(c comparison) string {
		isMethod := strings.Contains(c.text, "/") // A rule sees a request such as resources/read as a tool.
		if c.variable != "tool" || isMethod || c.fitsAny(tools) {
			return ""
		}
		if advice := PrefixAdvice(file, c.text); advice != "" || tools == nil || c.isStart {
			return advice
		}
		return c.unknownAdvice("tool", tools)
	}
	return slices.Concat(
		p.unknownNames("agent", "agent", agents),
		p.unknownNames("root", "root", roots),
		p.unknownNames("server", "server", servers),
		p.warnOfComparisons(toolAdvice))
}

// PrefixAdvice is for a tool's name that starts with the prefix of one of the file's servers. It is empty for any other.
func PrefixAdvice(file *mcpfile.File, tool string) string {
	const advice = "a rule sees a tool's name without its server's prefix %q"
	for server := range file.Entries() {
		switch own, found := strings.CutPrefix(tool, server.Prefix); {
		case !found || server.Prefix == "":
		case own == "":
			return fmt.Sprintf(advice+": test for server == %q", server.Prefix, server.Namespace)
		default:
			return fmt.Sprintf(advice+"; did you mean %q?", server.Prefix, own)
		}
	}
	return ""
}
