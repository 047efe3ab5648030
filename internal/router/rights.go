package router

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// ErrForbidden is in the chain of the error for what a caller has no right to watch, or to take over.
var ErrForbidden = errors.New("forbidden")

// ErrToolsUnknown says that a right depends on a server's tools, and that the server has not listed them.
var ErrToolsUnknown = errors.New("the server has not listed its tools yet: wait until it is ready")

type forbiddenError string

func (e forbiddenError) Error() string        { return string(e) }
func (e forbiddenError) Is(target error) bool { return target == ErrForbidden }

// Rights are what a caller has been granted beyond its tools.
type Rights struct {
	// WatchAll is the right to see everybody's commands, screens and jobs.
	WatchAll bool
	// TakeOver is the right to control everybody's screens. It includes WatchAll.
	TakeOver bool
}

// RightsOf returns a caller's rights under the policy in force.
func (r *Router) RightsOf(caller Caller) Rights { return r.rightsUnder(r.Policy(), caller) }

func (r *Router) rightsUnder(p *policy.Policy, caller Caller) Rights {
	switch {
	case r.opts.Console:
		return Rights{WatchAll: true, TakeOver: true}
	case p == nil:
		return Rights{}
	}
	return Rights{WatchAll: p.MayWatch(caller.Identity), TakeOver: p.MayTakeOver(caller.Identity)}
}

// ability is something that a person gets from the console, with the tools that each give as much.
type ability struct {
	verb  string
	tools []string
	// optional says that it is asked for only of a server that has one of the tools.
	optional bool
}

// A tool that captures one window, or clicks only on controls, gives less than the console does.
var (
	toSeeScreen = []ability{{verb: "capture the whole screen", tools: []string{
		"screen_capture", "capture_desktop_screenshot", "capture_screenshot", "take_screenshot",
	}}}
	toSeeJobs = []ability{
		{verb: "list jobs", tools: []string{"job_list"}},
		{verb: "read any job's output", tools: []string{"job_output"}},
	}
	toControl = []ability{
		{verb: "click", tools: []string{"screen_click", "click_on_coordinates", "tap", "click_mouse"}},
		{verb: "press keys", tools: []string{"screen_key", "keyboard_input", "press_key", "press_hotkey"}},
		{verb: "type", tools: []string{"screen_type", "keyboard_input", "type_text"}, optional: true},
		{verb: "drag", tools: []string{"screen_drag", "drag_on_coordinates", "swipe", "drag_mouse"}, optional: true},
		{verb: "scroll", tools: []string{"screen_scroll", "wheel_mouse_input", "swipe", "scroll_mouse"}, optional: true},
	}
)

// mayWatch returns nil if a caller may ask this of a server, for which entries are its own computer's. Another
// caller's computer needs Rights.WatchAll besides.
func (r *Router) mayWatch(caller Caller, entries view, need watch.What) error {
	current := r.Policy()
	if !admits(current, caller.Identity) {
		return forbiddenError(ErrRevoked.Error())
	}
	rights := r.rightsUnder(current, caller)
	needed, grant, granted := toControl, "takeOver", rights.TakeOver
	switch need {
	case watch.Screen:
		needed, grant, granted = toSeeScreen, "watch", rights.WatchAll
	case watch.Jobs:
		needed, grant, granted = toSeeJobs, "watch", rights.WatchAll
	default:
		// A takeover holds up other callers, and no rule sees its input.
		if !granted && current != nil && len(current.Callers)+len(current.Rules) > 0 {
			return forbiddenError("at a router with callers or rules, a takeover needs a grant: " + grantAdvice(caller, grant))
		}
	}
	if granted {
		return nil
	}
	for _, wanted := range needed {
		if r.isAble(current, caller, entries, wanted) {
			continue
		}
		if slices.ContainsFunc(entries, func(a attached) bool { return r.catalogOf(a) == nil }) {
			return ErrToolsUnknown
		}
		return forbiddenError(fmt.Sprintf("this token's tools and the rules do not let it %s here without an approver: %s",
			wanted.verb, grantAdvice(caller, grant)))
	}
	return nil
}

func grantAdvice(caller Caller, grant string) string {
	if caller.Proof == "" {
		return fmt.Sprintf("name a caller under console.%s in the policy or the profile, and use its token", grant)
	}
	return fmt.Sprintf("add %q to console.%s in the policy or the profile", caller.Name, grant)
}

func (r *Router) catalogOf(a attached) *upstream.Catalog {
	if a.conn == nil {
		return r.tools.recall(a.mount)
	}
	return cmp.Or(a.conn.State().Tools, r.tools.recall(a.mount))
}

func (r *Router) isAble(p *policy.Policy, caller Caller, entries view, wanted ability) bool {
	exists := false
	for _, a := range entries {
		catalog := r.catalogOf(a)
		for _, name := range wanted.tools {
			tool := catalog.Find(name)
			if tool == nil {
				continue
			}
			exists = true
			if a.offers(catalog, tool) && allowsAlways(p, a.callTo(name, caller)) {
				return true
			}
		}
	}
	return wanted.optional && !exists
}

// allowsAlways reports whether the rules let a call pass whatever its arguments are.
func allowsAlways(p *policy.Policy, call policy.Call) bool {
	if p == nil {
		return true
	}
	call.Arguments = json.RawMessage("{}")
	decision := p.Decide(call)
	return decision.Action == policy.Allow && !decision.ByArguments && p.Guarding(call) == ""
}
