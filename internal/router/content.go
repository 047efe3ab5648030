package router

import (
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Content is what servers have besides tools: resources, their templates, and prompts.

// Kind is one kind of content.
type Kind struct {
	// List is the method that lists it, and Member has the items in that method's result.
	List   mcp.MCPMethod
	Member string

	noun string
	// key names an item in a list, and capability is what a server declares to have any.
	key, capability string
}

// The kinds of content.
var (
	Resources = &Kind{mcp.MethodResourcesList, "resources", "resource", "uri", "resources"}
	Templates = &Kind{mcp.MethodResourcesTemplatesList, "resourceTemplates", "resource template", "uriTemplate", "resources"}
	Prompts   = &Kind{mcp.MethodPromptsList, "prompts", "prompt", "name", "prompts"}

	Kinds = []*Kind{Resources, Templates, Prompts}
)

// item is a resource, a template or a prompt, by its server's own name for it.
type item struct {
	kind *Kind
	name string
}

func (m *mount) filterFor(kind *Kind) mcpfile.Filter {
	if kind == Prompts {
		return m.PromptFilter()
	}
	return m.ResourceFilter()
}

// exposes reports whether an item passes the entry's filter.
func (m *mount) exposes(it item) bool {
	if it.kind == Prompts {
		return m.PromptFilter().Allows(it.name)
	}
	return m.ResourceFilter().AllowsURI(it.name)
}

// has reports whether the entry's server has said that it has a kind of content, and the entry leaves any of it.
func (m *mount) has(kind *Kind) bool {
	return !m.filterFor(kind).AllowsNothing() && m.declares(kind)
}

func (m *mount) declares(kind *Kind) bool { return m.shared.state().Identity.Declares(kind.capability) }

// mayHave is has, but true also for a server that has not answered yet.
func (m *mount) mayHave(kind *Kind) bool {
	return m.has(kind) || !m.filterFor(kind).AllowsNothing() && !m.shared.state().Listed
}

// provider is the entries of a computer that have one label, and so one server. It stands under both
// categories, as a rule.
type provider view

// providers groups a view by label, in the order of the file.
func (v view) providers() []provider {
	var found []provider
	at := map[string]int{}
	for _, a := range v {
		i, known := at[a.label]
		if !known {
			i, at[a.label] = len(found), len(found)
			found = append(found, nil)
		}
		found[i] = append(found[i], a)
	}
	return found
}

// having returns the first entry that has a kind of content.
func (p provider) having(kind *Kind) (attached, bool) {
	return p.first(func(a attached) bool { return a.has(kind) })
}

// showing returns the first entry through which an item is listed to a caller.
func (p provider) showing(it item, shownTo audience) (attached, bool) {
	return p.first(func(a attached) bool { return a.exposes(it) && shownTo.seesItem(a.mount, it) })
}

// serving returns the entry that takes a request for an item. Where the rules deny it at each entry that
// exposes it, that is the first, whose rule the caller is then told.
func (p provider) serving(it item, shownTo audience) (attached, bool) {
	if a, ok := p.showing(it, shownTo); ok {
		return a, true
	}
	return p.first(func(a attached) bool { return a.exposes(it) })
}

func (p provider) first(fits func(attached) bool) (attached, bool) {
	if i := slices.IndexFunc(p, fits); i >= 0 {
		return p[i], true
	}
	return attached{}, false
}
