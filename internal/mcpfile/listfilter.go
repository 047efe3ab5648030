package mcpfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// listLimits is what a client's settings say of its servers outside their entries.
type listLimits struct {
	// only, unless nil, names the servers that may run.
	only, off []string
	// excluded are Gemini CLI's names of tools, and denied are Claude Code's.
	excluded, denied []string
}

func (l *list) limits() listLimits {
	var limits listLimits
	for _, scope := range []*yaml.Node{l.top, l.project} {
		limits.off = slices.Concat(limits.off, words(scope, "disabledMcpServers"), words(scope, "disabledMcpjsonServers"))
	}
	limits.off = slices.Concat(limits.off, words(l.top, "mcp", "excluded"), words(l.top, "excludeMCPServers"))
	limits.only = slices.Concat(words(l.top, "mcp", "allowed"), words(l.top, "allowMCPServers"))
	limits.excluded = slices.Concat(words(l.top, "tools", "exclude"), words(l.top, "excludeTools"))
	limits.denied = words(l.top, "permissions", "deny")
	return limits
}

func words(n *yaml.Node, path ...string) (values []string) {
	if n = child(n, path...); n != nil && n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			values = append(values, resolve(item).Value)
		}
	}
	return values
}

func (l listLimits) switchesOff(server string) bool {
	return slices.Contains(l.off, server) || len(l.only) > 0 && !slices.Contains(l.only, server)
}

// deniedOf returns the tools of one server that the settings name.
func (l listLimits) deniedOf(server string) (tools []string) {
	for _, name := range l.excluded {
		name = strings.TrimPrefix(strings.TrimPrefix(name, server+"__"), "mcp_"+server+"_")
		if name != "" && !strings.Contains(name, "__") && !strings.Contains(name, "(") {
			tools = append(tools, name)
		}
	}
	for _, name := range l.denied {
		if name == "mcp__"+server || name == "mcp__*" {
			tools = append(tools, "*")
		} else if tool, ok := strings.CutPrefix(name, "mcp__"+server+"__"); ok && tool != "" {
			tools = append(tools, tool)
		}
	}
	return tools
}

// asPattern leaves only the star its meaning.
var asPattern = strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`)

// readFilter lets a tool pass only if each of the entry's lists does.
func (e *listEntry) readFilter(denied []string) {
	for _, key := range []string{"tools", "includeTools", "enabledTools", "allowedTools"} {
		switch f, given := e.given[key]; {
		case !given:
		case key == "tools" && f.value.Kind == yaml.MappingNode:
			e.Tools = e.filter(f)
		default:
			e.allowOnly(e.texts(f))
		}
	}
	for _, key := range []string{"disabledTools", "excludeTools", "blockedTools"} {
		if f, given := e.given[key]; given {
			denied = append(denied, e.texts(f)...)
		}
	}
	for _, name := range denied {
		e.Tools.Deny = append(e.Tools.Deny, asPattern.Replace(name))
	}
}

func (e *listEntry) allowOnly(names []string) {
	if slices.Contains(names, "*") {
		return
	}
	before := Filter{Allow: e.Tools.Allow}
	e.Tools.Allow = nil
	for _, name := range names {
		name, _, _ = strings.Cut(name, "(") // Gemini CLI takes "search(query)" for "search".
		if before.Allows(name) {
			e.Tools.Allow = append(e.Tools.Allow, asPattern.Replace(name))
		}
	}
	if e.Tools.Allow == nil {
		e.Tools.Deny = []string{"*"}
	}
}
