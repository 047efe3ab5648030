package router

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// The registry is not stored. A lookup asks each server's catalog in the file's order, so its cost does
// not depend on the number of tools. Among many servers it takes a shortcut.

// offers reports whether the entry registers one of its server's tools.
func (m *mount) offers(catalog *upstream.Catalog, tool *upstream.Tool) bool {
	if m.Tools.DeniesAsCommand(tool.Name) && catalog.Find(mcpfile.CommandTool) != nil {
		return false
	}
	if m.Tools.DeniesAsInput(tool.Name, func(older string) bool { return catalog.Find(older) != nil }) {
		return false
	}
	return m.offer.Includes(tool.Name, tool.ReadOnly, catalog.MarksReadOnly())
}

// tool returns what the entry registers under name, or nil.
func (m *mount) tool(catalog *upstream.Catalog, name string) *upstream.Tool {
	own, ok := strings.CutPrefix(name, m.Prefix)
	if !ok {
		return nil
	}
	if tool := catalog.Find(own); tool != nil && m.offers(catalog, tool) {
		return tool
	}
	return nil
}

// offered yields the entry's tools with the names that callers use.
func (m *mount) offered(catalog *upstream.Catalog) iter.Seq2[string, *upstream.Tool] {
	return func(yield func(string, *upstream.Tool) bool) {
		for _, tool := range catalog.List() {
			if m.offers(catalog, tool) && !yield(m.Prefix+tool.Name, tool) {
				return
			}
		}
	}
}

// couldOffer reports whether the entry's prefix and filter leave room for a tool of that name.
func (m *mount) couldOffer(name string) bool {
	own, ok := strings.CutPrefix(name, m.Prefix)
	return ok && m.Tools.Allows(own)
}

// named narrows a view to the entries of a namespace. The empty one stands for all.
func (v view) named(namespace string) (view, error) {
	if namespace == "" {
		return v, nil
	}
	var narrowed view
	var names []string
	for _, a := range v {
		if a.Namespace == namespace {
			narrowed = append(narrowed, attached{mount: a.mount, conn: a.conn})
		}
		names = append(names, a.Namespace)
	}
	if narrowed == nil {
		return nil, invalidf("unknown namespace %.100q%s", namespace, hint(namespace, names, "the computer has"))
	}
	return narrowed, nil
}

// only narrows a view to a category. The empty category stands for both.
func (v view) only(category mcpfile.Category) view {
	actions := slices.IndexFunc(v, func(a attached) bool { return a.category == mcpfile.Action })
	if actions < 0 {
		actions = len(v)
	}
	switch category {
	case mcpfile.DataCollection:
		return v[:actions]
	case mcpfile.Action:
		return v[actions:]
	}
	return v
}

// blame puts a server's name on its error, and the next step where the file is the place for it.
func (m *mount) blame(err error) string {
	text := fmt.Sprintf("server %s: %s", m.Namespace, m.secrets.InFailure().Text(advice.Text(err, m.Origin)))
	if errors.Is(err, client.ErrUnauthorized) && !client.WantsOAuth(err) {
		text += ": " + advice.Credentials(&m.Server)
	}
	return text
}
