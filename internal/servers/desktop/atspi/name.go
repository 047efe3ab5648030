package atspi

import (
	"context"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

const maxName = 500

// markup is the HTML of Qt's tooltips.
var markup = lazy.Regexp(`</?[a-z][^<>]*>`)

// describe reads what a node says, and how many children it has.
func (b *Bus) describe(ctx context.Context, n *Node) (err error) {
	if n.Role == "separator" {
		return nil
	}
	if n.childCount, err = property[int32](ctx, b, n.Ref, "Accessible", "ChildCount"); err != nil {
		return err
	}
	if n.Name, err = b.name(ctx, n.Ref); err != nil {
		return err
	}
	if n.InSheet() {
		n.Name = cellAddress.FindString(n.Name)
	}
	if n.Name == "" {
		if n.Name, err = b.label(ctx, n); err != nil {
			return err
		}
	}
	if n.hasValue() {
		n.Value, err = b.value(ctx, n, maxName)
	}
	return err
}

func (n *Node) hasValue() bool {
	switch n.Role {
	case "text", "entry", "spin button", "slider", "combo box":
		return true
	case "paragraph", "heading", "label", "icon", "table cell":
		return n.Name == "" && (n.childCount == 0 || n.Editable())
	}
	return n.Role == "section" && n.Editable()
}

func (b *Bus) name(ctx context.Context, ref Ref) (string, error) {
	name, err := property[string](ctx, b, ref, "Accessible", "Name")
	return shorten(name), err
}

func shorten(text string) string {
	runes := []rune(text)
	return strings.TrimSpace(string(runes[:min(len(runes), maxName)]))
}

// label returns what a person calls a control without a name: the text beside it, its tooltip, or
// the name of what wraps it.
func (b *Bus) label(ctx context.Context, n *Node) (string, error) {
	button := strings.HasSuffix(n.Role, "button") || n.Role == "check box"
	if !button && (n.states&focusable == 0 || n.Role == "panel" || n.Role == "paragraph") {
		return "", nil
	}
	const labelledBy = 2
	relations, err := call[[]struct {
		Kind    uint32
		Targets []Ref
	}](ctx, b, n.Ref, "Accessible.GetRelationSet")
	if err != nil && !Refused(err) {
		return "", err
	}
	for _, relation := range relations {
		if relation.Kind == labelledBy && len(relation.Targets) > 0 {
			return b.name(ctx, relation.Targets[0])
		}
	}
	tooltip, err := property[string](ctx, b, n.Ref, "Accessible", "Description")
	if tooltip != "" || err != nil && !Refused(err) {
		return shorten(markup.ReplaceAllString(tooltip, "")), err
	}
	const padding = 10
	wrapper := n.ancestor(func(above *Node) bool { return above.Name != "" })
	if wrapper != nil && wrapper.childCount == 1 && n.Rect.In(wrapper.Rect) && wrapper.Rect.Dy() <= n.Rect.Dy()+padding {
		return wrapper.Name, nil
	}
	return "", nil
}
