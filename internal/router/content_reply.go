package router

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// forCaller returns a reply with the names that its caller knows, and without the resources that it may not read.
func (r *Router) forCaller(request *Request, to target, reply json.RawMessage) json.RawMessage {
	switch {
	case reply == nil:
		return nil
	case request.Method == mcp.MethodResourcesRead:
		return editList(reply, "contents", r.contentsFor(request, to))
	case request.Method == completeMethod && to.item.kind == Templates:
		return r.completionFor(request, to, reply)
	}
	reply = r.withoutDenied(request, to, reply)
	switch {
	case !request.FromMCPClient, !to.declares(Resources), !rawjson.Mentions(reply, `"uri"`):
		return reply // A link to what a filter hides is labelled too, or it would lead to another server.
	case !request.resolvedBy.othersMayHaveResources(to.mount) && !hasLabel(reply):
		return reply // Its links lead to the one server that there is, as they are.
	}
	return editBlocks(request.Method, reply, to.labelBlock)
}

// editBlocks edits each block of content in the result of a prompt or a tool.
func editBlocks(method mcp.MCPMethod, reply json.RawMessage, edit func(json.RawMessage) json.RawMessage) json.RawMessage {
	if method != mcp.MethodPromptsGet {
		return editList(reply, "content", edit)
	}
	return editList(reply, "messages", func(message json.RawMessage) json.RawMessage {
		return editMember(message, "content", edit)
	})
}

func (t *table) othersMayHaveResources(m *mount) bool {
	return slices.ContainsFunc(t.roots[m.root].mounts, func(other *mount) bool {
		return other.label != m.label && other.mayHave(Resources)
	})
}

// labelBlock makes a block of content that links to a resource, or embeds one, lead to this server.
func (m *mount) labelBlock(block json.RawMessage) json.RawMessage {
	switch rawjson.ParseObject(block).Text("type") {
	case "resource_link":
		return m.labelURI(block)
	case "resource":
		return editMember(block, "resource", m.labelURI)
	}
	return block
}

func (m *mount) labelURI(object json.RawMessage) json.RawMessage {
	return editMember(object, "uri", func(uri json.RawMessage) json.RawMessage {
		if !rawjson.IsString(uri) {
			return uri
		}
		return rawjson.String(item{Resources, rawjson.View(uri).Str}.listedAs(m.label))
	})
}

// contentsFor edits the contents of a resource. Those of a directory may be of other resources.
func (r *Router) contentsFor(request *Request, to target) func(json.RawMessage) json.RawMessage {
	shownTo := r.audienceOf(request.Caller)
	amongOthers := request.FromMCPClient && request.resolvedBy.othersMayHaveResources(to.mount)
	return func(contents json.RawMessage) json.RawMessage {
		it := item{Resources, rawjson.ParseObject(contents).Text("uri")}
		isOther := it.name != "" && it.name != to.item.name
		if isOther && !to.letsRead(it, shownTo, request.clearance) {
			return nil
		}
		if to.labelled || isOther && amongOthers {
			return to.labelURI(contents)
		}
		return contents
	}
}

// letsRead reports whether a resource needs no other yes than the one that a request has.
func (t target) letsRead(it item, shownTo audience, cleared clearance) bool {
	ruling := shownTo.rulingOn(t.mount, it)
	approved := ruling.Action == policy.Ask && cleared.hasYes() && ruling.Rule == cleared.rule
	return t.exposes(it) && (ruling.Action == policy.Allow || approved)
}

// completionFor drops the values that would spell a resource which is not listed to the caller.
func (r *Router) completionFor(request *Request, to target, reply json.RawMessage) json.RawMessage {
	shownTo := r.audienceOf(request.Caller)
	template, err := uritemplate.New(to.item.name)
	if err != nil || shownTo.policy == nil && !to.ResourceFilter().Narrows() {
		return reply
	}
	params, values := rawjson.View(to.params), uritemplate.Values{}
	for name, value := range params.Get("context.arguments").Map() {
		values.Set(name, uritemplate.String(value.Str))
	}
	return editMember(reply, "completion", func(completion json.RawMessage) json.RawMessage {
		kept := editList(completion, "values", func(value json.RawMessage) json.RawMessage {
			values.Set(params.Get("argument.name").Str, uritemplate.String(rawjson.View(value).Str))
			uri, err := template.Expand(values)
			if it := (item{Resources, uri}); err != nil || !to.exposes(it) || !shownTo.seesItem(to.mount, it) {
				return nil
			}
			return value
		})
		return rawjson.ParseObject(kept).Except("total").JSON()
	})
}

// editMember returns an object with one member edited. An object that the edit leaves as it is is not copied.
func editMember(object json.RawMessage, key string, edit func(json.RawMessage) json.RawMessage) json.RawMessage {
	members := rawjson.ParseObject(object)
	before := members.Get(key)
	if before == nil {
		return object
	}
	after := edit(before)
	if bytes.Equal(before, after) {
		return object
	}
	return members.With(key, after).JSON()
}

// editList edits each item of a member that is a list. An edit that returns nil drops its item.
func editList(object json.RawMessage, key string, edit func(json.RawMessage) json.RawMessage) json.RawMessage {
	return editMember(object, key, func(list json.RawMessage) json.RawMessage {
		var items []json.RawMessage
		changed := false
		for before := range rawjson.Items(list) {
			after := edit(before)
			changed = changed || !bytes.Equal(before, after)
			if after != nil {
				items = append(items, after)
			}
		}
		if !changed {
			return list
		}
		return rawjson.List(items)
	})
}
