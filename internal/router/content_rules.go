package router

import (
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// use returns the request that reads an item, as rules see it.
func (it item) use() (mcp.MCPMethod, json.RawMessage) {
	if it.kind == Prompts {
		return mcp.MethodPromptsGet, rawjson.Object{{Key: "name", Value: rawjson.String(it.name)}}.JSON()
	}
	uri := rawjson.String(mcpfile.NormalURI(it.name))
	return mcp.MethodResourcesRead, rawjson.Object{{Key: "uri", Value: uri}}.JSON()
}

// rulingOn returns what the rules say of reading an item.
func (a audience) rulingOn(m *mount, it item) policy.Decision {
	if a.policy == nil {
		return policy.Decision{Action: policy.Allow}
	}
	if ruling, evaded := a.evadedBy(m, it); evaded {
		ruling.Action = policy.Deny
		return ruling
	}
	return a.rulingAsSpelled(m, it)
}

func (a audience) rulingAsSpelled(m *mount, it item) policy.Decision {
	method, params := it.use()
	call := m.callTo(string(method), a.caller)
	call.Arguments = params
	return a.policy.Decide(call)
}

// evadedBy returns the ruling on a resource's plain URI, if the item's own spelling would get round that.
func (a audience) evadedBy(m *mount, it item) (ruling policy.Decision, evaded bool) {
	if it.kind != Resources {
		return ruling, false
	}
	plain := item{Resources, mcpfile.PlainURI(it.name)}
	if plain == it {
		return ruling, false
	}
	ruling, spelled := a.rulingAsSpelled(m, plain), a.rulingAsSpelled(m, it)
	same := ruling.Action == spelled.Action && ruling.Rule == spelled.Rule
	return ruling, ruling.Action != policy.Allow && spelled.Action != policy.Deny && !same
}

func (a audience) checkSpelling(request *Request, to target) error {
	ruling, evaded := a.evadedBy(to.mount, to.item)
	if !evaded {
		return nil
	}
	request.clearance.rule = ruling.Rule
	return ruledf(Denied, "a server may take the URI for %.300q, which falls under %s",
		mcpfile.PlainURI(to.item.name), describeRule(ruling))
}

func (a audience) seesItem(m *mount, it item) bool {
	ruling := a.rulingOn(m, it)
	if ruling.Failed && it.kind == Prompts {
		// The rule may be about the prompt's arguments, which a list does not have.
		return a.policy.MayCall(m.callTo(string(mcp.MethodPromptsGet), a.caller))
	}
	return ruling.Action != policy.Deny
}

// admitItem keeps the rules on reading an item from being got round.
func (r *Router) admitItem(request *Request, to target) error {
	shownTo := r.audienceOf(request.Caller)
	switch {
	case to.item.kind == nil, shownTo.policy == nil:
		return nil
	case to.item.kind != Prompts && mcpfile.HasDotSegments(to.item.name):
		return ruledf(Denied, `the URI has "." or ".." in its path, so the rules cannot tell what it names: write it without`)
	case request.Method != completeMethod && request.Method != mcp.MethodResourcesSubscribe:
		return shownTo.checkSpelling(request, to)
	case !shownTo.seesItem(to.mount, to.item):
		ruling := shownTo.rulingOn(to.mount, to.item)
		request.clearance.rule = ruling.Rule
		return ruledf(Denied, "it is denied by %s", describeRule(ruling))
	case request.Method == completeMethod && shownTo.policy.Decide(request.call(to)).Action == policy.Ask:
		return ruledf(NotApproved, "a rule wants approval for it, and a completion is asked for at each keystroke")
	}
	return nil
}

var withheldBlock = json.RawMessage(`{"type":"text","text":"[A resource was left out here: this caller may not read it.]"}`)

// withoutDenied puts a note in the place of each embedded resource that has been singled out. That a caller gets
// no resources at all, as under a list of allowed tools, does not take their output from those tools.
func (r *Router) withoutDenied(request *Request, to target, reply json.RawMessage) json.RawMessage {
	shownTo := r.audienceOf(request.Caller)
	if to.Resources == nil && shownTo.policy == nil || !rawjson.Mentions(reply, `"resource"`) {
		return reply
	}
	return editBlocks(request.Method, reply, func(block json.RawMessage) json.RawMessage {
		members := rawjson.ParseObject(block)
		if members.Text("type") != "resource" {
			return block
		}
		it := item{Resources, rawjson.ParseObject(members.Get("resource")).Text("uri")}
		if to.Resources != nil && !to.exposes(it) || shownTo.isDeniedByURI(to.mount, it) {
			return withheldBlock
		}
		return block
	})
}

// isDeniedByURI does not count a rule that fails, which is about the arguments of some tool.
func (a audience) isDeniedByURI(m *mount, it item) bool {
	ruling := a.rulingOn(m, it)
	if ruling.Action != policy.Deny || ruling.Failed {
		return false
	}
	return a.policy.MayCall(m.callTo(string(mcp.MethodResourcesRead), a.caller))
}
