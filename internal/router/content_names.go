package router

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// A listed name carries its entry's label, always. So it depends on no other entry, and on no router's memory:
// adding a server renames nothing, and all replicas agree.

var (
	// A resource's label is in the URI's fragment, which leaves the scheme and the path to mean what they did.
	labelledURI = lazy.Regexp(`(?s)^(.*)[#;]server=([\w~-]+)$`)
	unfitLabel  = lazy.Regexp(`[^\w-]`)
)

// labelAmong returns an entry's namespace in characters that need no escape in a URI. Namesakes among the
// earlier entries of its root share the label if they are one server with one account, and are else numbered.
func (m *mount) labelAmong(earlier []*mount) string {
	if m.Relays {
		return ""
	}
	var taken []string
	for _, other := range earlier {
		switch {
		case other.Namespace != m.Namespace, slices.Contains(taken, other.label):
		case other.sameServer(m.Server) && other.identity.credentials == m.identity.credentials:
			return other.label
		default:
			taken = append(taken, other.label)
		}
	}
	label := unfitLabel.ReplaceAllStringFunc(m.Namespace, func(unfit string) string { return fmt.Sprintf("~%X~", unfit) })
	if taken != nil {
		label += fmt.Sprintf("~n%d", len(taken)+1)
	}
	return label
}

// listedAs returns the name by which callers know an item of the entry with a label.
func (it item) listedAs(label string) string {
	switch {
	case label == "":
		return it.name
	case it.kind == Prompts:
		return label + "." + it.name
	case strings.Contains(it.name, "#"):
		return it.name + ";server=" + label
	}
	return it.name + "#server=" + label
}

// hasLabel reports whether a reply may have a URI that looks labelled, as those of another router are.
func hasLabel(reply []byte) bool {
	return bytes.Contains(reply, []byte("#server=")) || bytes.Contains(reply, []byte(";server="))
}

// withoutLabel is the inverse of listedAs. The label is empty for a name that has none.
func (it item) withoutLabel() (own item, label string) {
	if it.kind == Prompts {
		if label, name, found := strings.Cut(it.name, "."); found {
			return item{it.kind, name}, label
		}
	} else if parts := labelledURI.FindStringSubmatch(it.name); parts != nil {
		return item{it.kind, parts[1]}, parts[2]
	}
	return it, ""
}
