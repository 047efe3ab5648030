package importing

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// The bounds of a ComputerProfile. A file has none of them.
const (
	maxAgents, maxRoots, maxEntries = 32, 16, 64
	maxName, maxEntryName           = 128, 64
	maxConcurrency, maxPrefix       = 4096, 32
	maxPatterns, maxPattern         = 128, 128
)

var notEntryName = regexp.MustCompile(`^[.-]+|[^A-Za-z0-9_.-]+`)

// within reports a count that no resource can hold.
func (c *conversion) within(entry *mcpfile.Server, what string, count, least, most int) {
	if count < least || count > most {
		c.faultf(entry, "%s is %d, and a resource allows %d to %d: change the file", what, count, least, most)
	}
}

func (c *conversion) agents(file *mcpfile.File) []v1alpha1.Agent {
	var agents []v1alpha1.Agent
	for _, declared := range file.Agents {
		if len(declared.Roots) == 0 {
			c.notef(nil, "agent %q is left out, since it has no root", declared.Name)
			continue
		}
		c.within(nil, "the length of an agent's name", utf8.RuneCountInString(declared.Name), 1, maxName)
		c.within(nil, fmt.Sprintf("the number of roots of %q", declared.Name), len(declared.Roots), 1, maxRoots)
		agent := v1alpha1.Agent{Name: declared.Name}
		for _, root := range declared.Roots {
			c.within(nil, "the length of a root's name", utf8.RuneCountInString(root.Name), 1, maxName)
			agent.Roots = append(agent.Roots, v1alpha1.Root{Name: root.Name, DataCollection: c.entries(root.DataCollection), Action: c.entries(root.Action)})
		}
		agents = append(agents, agent)
	}
	c.within(nil, "the number of agents", len(agents), 1, maxAgents)
	return agents
}

func (c *conversion) entries(category []mcpfile.Server) []v1alpha1.Entry {
	var kept []*mcpfile.Server
	for i := range category {
		if c.servers[&category[i]] != nil {
			kept = append(kept, &category[i])
		}
	}
	if len(kept) == 0 {
		return nil
	}
	c.within(kept[0], "the number of servers in its category", len(kept), 1, maxEntries)
	entryNames := c.entryNames(kept)
	entries := make([]v1alpha1.Entry, len(kept))
	for i, entry := range kept {
		entries[i] = c.entry(entry, entryNames[entry])
	}
	return entries
}

func (s *server) goesByName() bool { return s.local != nil || s.isDesktop }

// entryNames keeps each namespace that it can. Those whose name picks their tools choose first.
func (c *conversion) entryNames(entries []*mcpfile.Server) map[*mcpfile.Server]string {
	taken, chosen := names{}, map[*mcpfile.Server]string{}
	for _, picks := range []bool{true, false} {
		for _, entry := range entries {
			name := entry.Namespace
			if c.servers[entry].isDesktop {
				name = render.DesktopType.Parts.Named(name)
			}
			if c.servers[entry].goesByName() == picks && taken[name] == 0 && len(name) <= maxEntryName && !notEntryName.MatchString(name) {
				chosen[entry] = taken.claim(name, maxEntryName)
			}
		}
	}
	for _, entry := range entries {
		if chosen[entry] != "" {
			continue
		}
		if c.servers[entry].goesByName() {
			c.faultf(entry, `a category holds a local server once, by a name of up to %d letters, digits, "_", "." and "-": change the file, or add --skip %s`,
				maxEntryName, quote(byLine(entry)))
			continue
		}
		chosen[entry] = taken.claim(notEntryName.ReplaceAllString(cmp.Or(strings.TrimSpace(unaccented(entry.Namespace)), "_"), "_"), maxEntryName)
		c.notef(entry, "its results will have the namespace %q, since a profile's names are plain, and unique within a category", chosen[entry])
	}
	return chosen
}

func (c *conversion) entry(from *mcpfile.Server, name string) v1alpha1.Entry {
	c.within(from, `"max_concurrency"`, cmp.Or(from.MaxConcurrency, 1), 1, maxConcurrency)
	c.within(from, `the length of "prefix"`, len(from.Prefix), 0, maxPrefix)
	c.within(from, `the number of patterns in "tools"`, max(len(from.Tools.Allow), len(from.Tools.Deny)), 0, maxPatterns)
	for _, pattern := range slices.Concat(from.Tools.Allow, from.Tools.Deny) {
		c.within(from, `the length of a pattern in "tools"`, utf8.RuneCountInString(pattern), 1, maxPattern)
	}
	entry := v1alpha1.Entry{
		Name: name, Local: c.servers[from].local, Reset: from.Reset, Prefix: from.Prefix,
		Timeout: c.duration(from, "timeout", from.Timeout), ConnectTimeout: c.duration(from, "connect_timeout", from.ConnectTimeout),
		MaxConcurrency: int32(min(from.MaxConcurrency, maxConcurrency)),
		Tools:          v1alpha1.ToolFilter{Allow: from.Tools.Allow, Deny: from.Tools.Deny},
		Resources:      c.filter(from, "resources", from.Resources),
		Prompts:        c.filter(from, "prompts", from.Prompts),
		Instructions:   from.Instructions,
	}
	if entry.Local == nil {
		entry.ServerRef = &v1alpha1.ServerReference{Name: c.servers[from].name}
	}
	return entry
}

func (c *conversion) filter(entry *mcpfile.Server, key string, filter *mcpfile.Filter) *v1alpha1.Filter {
	const maxURIPattern = 1024
	if filter == nil {
		return nil
	}
	c.within(entry, fmt.Sprintf("the number of patterns in %q", key), max(len(filter.Allow), len(filter.Deny)), 0, maxPatterns)
	for _, pattern := range slices.Concat(filter.Allow, filter.Deny) {
		c.within(entry, fmt.Sprintf("the length of a pattern in %q", key), utf8.RuneCountInString(pattern), 1, maxURIPattern)
	}
	return &v1alpha1.Filter{Allow: filter.Allow, Deny: filter.Deny}
}

func (c *conversion) duration(entry *mcpfile.Server, key string, d time.Duration) *metav1.Duration {
	if d == 0 {
		return nil
	}
	if d < time.Millisecond {
		c.faultf(entry, "%q is below 1ms, the least that a resource allows: change the file", key)
	}
	return &metav1.Duration{Duration: d}
}
