package desktop

import (
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/servers/desktop/atspi"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/x11"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
)

// control is an entry of a listing.
type control struct {
	id, name, kind, class string
	rect                  image.Rectangle
	window                x11.Window
	// node is nil for a control that a caller found in a screenshot.
	node    *atspi.Node
	inPopup bool
}

type fieldArgs struct {
	Fields []string `json:"field_list" jsonschema:"Of control_type, control_id, control_class, control_name, control_rect, control_text, control_title, selected, value and source; none means all."`
}

// pick passes over names that it does not know, as UFO does.
func (a fieldArgs) pick(c control) map[string]any {
	fields := map[string]any{
		"control_type": c.kind, "control_id": nil, "control_class": c.class, "control_name": c.name, "control_rect": gui.Corners(c.rect),
		"control_text": c.name, "control_title": c.name, "selected": nil, "value": nil, "source": "",
	}
	if c.node != nil && !c.node.InSheet() {
		fields["selected"], fields["value"] = c.node.Selected(), c.node.Value
	}
	maps.DeleteFunc(fields, func(name string, _ any) bool { return len(a.Fields) > 0 && !slices.Contains(a.Fields, name) })
	return fields
}

func (v *visit) listControls(ctx context.Context, args fieldArgs) ([]map[string]any, error) {
	controls, err := v.list(ctx)
	infos := make([]map[string]any, len(controls))
	for i, c := range controls {
		infos[i] = args.pick(c)
		infos[i]["label"] = c.id
	}
	return infos, err
}

func (v *visit) listControlTargets(ctx context.Context, _ fieldArgs) ([]gui.Target, error) {
	controls, err := v.list(ctx)
	targets := make([]gui.Target, len(controls))
	for i, c := range controls {
		targets[i] = gui.Target{Kind: "control", Name: c.name, ID: c.id, Type: c.kind, Rect: gui.Corners(c.rect)}
	}
	return targets, err
}

func (v *visit) list(ctx context.Context) ([]control, error) {
	v.mu.Lock()
	v.controls, v.handedBack = nil, false
	v.mu.Unlock()
	w, err := v.front()
	if err != nil {
		return nil, err
	}
	root, err := v.readTree(ctx, w)
	if err != nil {
		return nil, err
	}
	controls := v.gather(nil, root.Children, control{window: w})
	v.mu.Lock()
	defer v.mu.Unlock()
	v.controls = map[string]control{}
	for i := range controls {
		v.controlIDs++
		controls[i].id = strconv.Itoa(v.controlIDs)
		v.controls[controls[i].id] = controls[i]
	}
	return controls, nil
}

// gather appends the controls that a person could use. They inherit their place from parent.
func (v *visit) gather(controls []control, nodes []*atspi.Node, parent control) []control {
	for _, n := range nodes {
		c := parent
		kind, listed := controlType(n)
		c.name, c.kind, c.class, c.node, c.rect = caption(n), kind, n.Role, n, v.inView(n)
		blank := c.name == "" && !n.Editable() && (kind == "Text" || n.Role == "table cell" || n.Role == "menu")
		// A web page has a node for the words inside each link, heading and field.
		_, inListed := controlType(n.Parent)
		echo := n.Role == "static" && inListed && (c.name == parent.name || n.Editable())
		if listed && !blank && !echo && n.Enabled() && !c.rect.Empty() {
			controls = append(controls, c)
		}
		c.inPopup = c.inPopup || n.OpensPopup() || n.Parent == nil
		controls = v.gather(controls, n.Children, c)
	}
	return controls
}

// caption is a node's name. A paragraph, or a file's icon, goes by its text.
func caption(n *atspi.Node) string {
	if n.Name == "" && (n.Role == "paragraph" || !n.Editable() && n.Role != "text") {
		return strings.TrimSpace(n.Value)
	}
	return n.Name
}

func (v *visit) inView(n *atspi.Node) image.Rectangle {
	return n.Visible().Intersect(v.display.Bounds())
}

// ControlArgs name a control. The type is exported so that its fields count where it is embedded.
type ControlArgs struct {
	ID   string `json:"id" jsonschema:"The control's id in the last listing."`
	Name string `json:"name" jsonschema:"The name listed with that id."`
}

func (v *visit) lookUp(args ControlArgs) (control, error) {
	v.mu.Lock()
	c, ok := v.controls[args.ID]
	handedBack := v.handedBack
	v.mu.Unlock()
	if !ok && handedBack {
		return c, errors.New("a person has used the screen since the last listing, so nothing was done: " +
			"list the controls again, and use the new ids")
	}
	if !ok {
		return c, fmt.Errorf("the last listing has no control with the id %.40q, so nothing was done: list the controls again, and use the new ids", args.ID)
	}
	if !sameName(c.name, args.Name) {
		return c, fmt.Errorf("control %s is %q, not %.200q, so nothing was done: give an id and a name that belong together", c.id, c.name, args.Name)
	}
	return c, nil
}

// reread returns a listed control as it is now, if it is still what was listed.
func (v *visit) reread(ctx context.Context, c control, w x11.Window) (control, error) {
	stale := func(cause error) (control, error) {
		return c, fmt.Errorf("nothing was done with control %s %q, since %w: list the controls again", c.id, c.name, cause)
	}
	if !w.Is(c.window) {
		return stale(fmt.Errorf("the window in front is now %q", w.Title))
	}
	if c.node == nil {
		if w.Rect != c.window.Rect {
			return stale(fmt.Errorf("the window %q has moved", w.Title))
		}
		return c, nil
	}
	if err := v.openBus(ctx); err != nil {
		return c, err
	}
	now, err := v.bus.Reread(ctx, c.node)
	if err != nil {
		return stale(err)
	}
	// A paragraph stays the same one while it is edited.
	renamed := now.Name != c.node.Name || !now.Editable() && caption(now) != c.name
	c.node, c.rect = now, v.inView(now)
	switch {
	case renamed:
		return stale(fmt.Errorf("it is now called %q", caption(now)))
	case !now.Enabled() || c.rect.Empty() || c.inPopup && inClosedList(now, v.display.Popups(w)):
		return stale(fmt.Errorf("this %s is now disabled or out of view", c.kind))
	}
	return c, nil
}
