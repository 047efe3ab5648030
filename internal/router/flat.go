package router

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// To an MCP client a computer is one flat list of tools, without categories.

// actionPrefix names an action whose own name belongs to another server's data_collection tool.
const actionPrefix = "action_"

// Definition is a tool as MCP lists it.
type Definition struct {
	// Name is the one by which clients call it.
	Name    string
	Members rawjson.Object

	mount *mount
	tool  *upstream.Tool
}

// Namespace names the tool's server.
func (d Definition) Namespace() string { return d.mount.Namespace }

// IsScreenshot reports whether the tool's structured content only repeats its image.
func (d Definition) IsScreenshot() bool { return d.tool.Screenshot }

func (d Definition) String() string { return string(d.Members.JSON()) }

// Definitions returns a computer's tools, but for those that the caller may never call. They count as listed to it.
func (r *Router) Definitions(ctx context.Context, caller Caller, id Computer) ([]Definition, error) {
	id.Owner = caller.Owner()
	v, err := r.viewToList(ctx, id)
	if err != nil {
		return nil, err
	}
	r.noteShown(id, v)
	return v.definitions(r.audienceOf(caller)), nil
}

// Survey is what a search for tools looks through.
type Survey struct {
	Tools []Definition
	// Absent says, for each server whose tools are unknown, why they are.
	Absent []string
}

// Survey is Definitions for a caller that will see only some of them. NoteFound says which.
func (r *Router) Survey(ctx context.Context, caller Caller, id Computer) (Survey, error) {
	id.Owner = caller.Owner()
	v, err := r.viewToList(ctx, id)
	if err != nil {
		return Survey{}, err
	}
	return Survey{Tools: v.definitions(r.audienceOf(caller)), Absent: v.absences()}, nil
}

// viewToList returns a computer's entries once they have had the time to list their tools.
func (r *Router) viewToList(ctx context.Context, id Computer) (view, error) {
	for {
		v, done, err := r.attach(id, toList)
		if err != nil {
			return nil, err
		}
		err = v.awaitTried(ctx)
		done()
		if err == nil {
			return v, v.awaitRoomForList(ctx)
		}
		if !errors.Is(err, upstream.ErrRetired) {
			return nil, err
		}
	}
}

// hides reports whether f keeps its name from a different tool, which is an action.
func (f target) hides(action target) bool {
	return f.tool != nil && f.category == mcpfile.DataCollection && action.tool != nil && action.category == mcpfile.Action &&
		(f.tool.Name != action.tool.Name || !f.sameServer(action.Server))
}

// listedAt returns the test of whether one of an entry's tools is listed.
func (a audience) listedAt(m *mount) func(*upstream.Tool) bool {
	if a.policy == nil {
		return func(tool *upstream.Tool) bool { return !tool.Unlisted }
	}
	mayCall := a.policy.MayCallAt(m.callTo("", a.caller))
	return func(tool *upstream.Tool) bool { return !tool.Unlisted && mayCall(tool.Name) }
}

// holder is the tool to which a call by some name goes, even if it is not shown.
type holder struct {
	entry *attached
	tool  *upstream.Tool
	// acting is true once an action has been seen with that name.
	acting bool
}

func (h holder) target() target { return target{attached: *h.entry, tool: h.tool} }

func (v view) definitions(shownTo audience) []Definition {
	count, _ := v.extent()
	definitions, holders := make([]Definition, 0, count), make(map[string]holder, count)
	var hidden []holder
	for i := range v {
		a := &v[i]
		isListed := shownTo.listedAt(a.mount)
		for name, tool := range a.offered(a.conn.State().Tools) {
			own := holder{entry: a, tool: tool, acting: a.category == mcpfile.Action}
			first, taken := holders[name]
			switch {
			case !taken:
				first = own
				if isListed(tool) {
					definitions = append(definitions, a.define(name, tool))
				}
			case !first.acting && first.target().hides(own.target()):
				hidden = append(hidden, own)
			}
			first.acting = first.acting || own.acting
			holders[name] = first
		}
	}
	for _, h := range hidden {
		name := actionPrefix + h.entry.Prefix + h.tool.Name
		if _, taken := holders[name]; !taken && shownTo.listedAt(h.entry.mount)(h.tool) {
			definitions = append(definitions, h.entry.define(name, h.tool))
		}
		holders[name] = h
	}
	return definitions
}

func (m *mount) define(name string, tool *upstream.Tool) Definition {
	members := m.secrets.hide(tool, tool.Mended)
	if name != tool.Name {
		change(members, "name", func(json.RawMessage) json.RawMessage { return rawjson.String(name) })
	}
	return Definition{Name: name, Members: members, mount: m, tool: tool}
}

// change replaces the value of a key, in place.
func change(members rawjson.Object, key string, with func(json.RawMessage) json.RawMessage) {
	for i, member := range members {
		if member.Key == key {
			members[i].Value = with(member.Value)
		}
	}
}
