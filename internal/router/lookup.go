package router

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

// ErrUnknownTool is in the chain of a command's error when it is certain that no server has its tool.
var ErrUnknownTool = errors.New("unknown tool")

// findByKey resolves a command of a batch, which names a tool and may name its category.
func (r *Router) findByKey(ctx context.Context, request *Request, v view) (target, error) {
	name, candidates := request.ToolName, v.only(request.ToolType)
	if name == "" {
		return target{own: takeNoAction}, nil
	}
	to, err := r.lookUp(ctx, candidates, name)
	switch {
	case err != nil, to.tool != nil:
		return to, err
	case name == listToolsName:
		return r.listToolsTarget(request, candidates), nil
	}
	to, err = r.awaitTool(ctx, request, candidates, name)
	if err != nil {
		return to, fmt.Errorf("%w%s", err, v.elsewhere(request.Command))
	}
	return to, nil
}

func takeNoAction(context.Context) (json.RawMessage, error) {
	return json.RawMessage(`{"structuredContent":"No action taken."}`), nil
}

// elsewhere points to a tool that the command looked for in the wrong category.
func (v view) elsewhere(command Command) string {
	for _, a := range v {
		if a.category != command.ToolType && a.tool(a.conn.State().Tools, command.ToolName) != nil {
			return fmt.Sprintf(" (it is not under %s, but under %s)", command.ToolType, a.category)
		}
	}
	return ""
}

// findFlat resolves a name as view.definitions lists it.
func (r *Router) findFlat(ctx context.Context, request *Request, v view) (target, error) {
	name := request.ToolName
	to, err := r.lookUp(ctx, v, name)
	if err != nil || to.tool != nil {
		return to, err
	}
	if own, ok := strings.CutPrefix(name, actionPrefix); ok {
		holder, err := r.lookUp(ctx, v, own)
		if err != nil {
			return holder, err
		}
		action, err := r.lookUp(ctx, v.only(mcpfile.Action), own)
		if err != nil || holder.hides(action) {
			return action, err
		}
	}
	return r.awaitTool(ctx, request, v, name)
}

// lookUp returns the first entry that registers name, or a target without a tool. Its error is that of
// an entry which is known to have the name, and does not answer.
func (r *Router) lookUp(ctx context.Context, v view, name string) (target, error) {
	if len(v) == 0 {
		return target{}, nil
	}
	q := question{v[0].mount, name}
	way, certain := v[0].shortcuts.find(q), true
	var unheard []*mount
	for i, a := range v[min(way.skip, len(v)):] {
		if !a.conn.State().Listed && a.couldOffer(name) && !r.lacks(a.mount) {
			known, err := r.awaitListing(ctx, a, name)
			if err != nil {
				return target{attached: a}, err
			}
			if !known {
				unheard = append(unheard, a.mount)
			}
			certain = false
		}
		if tool := a.tool(a.conn.State().Tools, name); tool != nil {
			if i > 0 && certain {
				way.skip += i
				v[0].shortcuts.keep(q, way)
			}
			return target{attached: a, tool: tool, unheard: unheard}, nil
		}
	}
	return target{}, nil
}

// lacks reports whether an entry is a local server that this build does not have, and so has no tools.
func (r *Router) lacks(m *mount) bool {
	return m.Type == mcpfile.Local && r.opts.Locals[m.Namespace] == nil
}

// awaitListing is for an entry that has not listed its tools, and may turn out to have name. It waits for as
// long as that is worth it, and reports whether the entry's tools are known.
func (r *Router) awaitListing(ctx context.Context, a attached, name string) (known bool, err error) {
	remembered := r.tools.recall(a.mount)
	switch {
	case a.tool(a.conn.State().Tools, name) != nil:
		return true, nil // It had the tool before the file changed. The call waits for it.
	case a.tool(remembered, name) != nil:
		if err := a.takeQuota(ctx); err != nil {
			return true, err
		}
		return true, a.conn.AwaitReady(ctx, a.ConnectTimeout)
	case remembered != nil && !r.opts.OnDemand:
		return true, nil
	}
	if !a.conn.State().Tried {
		if err := a.takeQuota(ctx); err != nil {
			return false, err
		}
	}
	if err := a.awaitAttempt(ctx); err != nil {
		return false, err
	}
	return remembered != nil || a.conn.State().Listed, nil
}

// awaitTool is for a name that no server is known to have. It gives connect_timeout to the servers whose
// tools are unknown or about to be listed, and returns as soon as one has the tool.
func (r *Router) awaitTool(ctx context.Context, request *Request, v view, name string) (target, error) {
	type outcome struct {
		index int
		err   error
	}
	waiting, stop := context.WithCancel(ctx)
	outcomes, pending := make(chan outcome, len(v)), 0
	defer func() {
		stop()
		for range pending {
			<-outcomes
		}
	}()
	for i, a := range v {
		if a.conn.State().Listed || !a.couldOffer(name) {
			continue
		}
		if pending == 0 && r.tools.recall(a.mount) == nil && !r.lacks(a.mount) {
			if err := a.takeQuota(ctx); err != nil {
				return target{attached: a}, err
			}
		}
		pending++
		go func() {
			if r.tools.recall(a.mount) != nil {
				outcomes <- outcome{i, a.awaitAttempt(waiting)}
			} else {
				outcomes <- outcome{i, a.conn.AwaitReady(waiting, a.ConnectTimeout)}
			}
		}()
	}

	causes := make([]error, len(v))
	for {
		if to, err := r.lookUp(ctx, v, name); err != nil || to.tool != nil {
			return to, err
		}
		if pending == 0 {
			return r.findUnprefixed(ctx, v, name, r.unknownTool(request, v, name, causes))
		}
		next := <-outcomes
		pending--
		if errors.Is(next.err, upstream.ErrRetired) {
			return target{}, next.err
		}
		causes[next.index] = next.err
	}
}

// unknownToolError is a name that none of a computer's servers is known to have.
type unknownToolError struct {
	text string
	// certain is false while some server's tools are unknown.
	certain bool
}

func (e *unknownToolError) Error() string        { return e.text }
func (e *unknownToolError) Is(target error) bool { return e.certain && target == ErrUnknownTool }

func (r *Router) unknownTool(request *Request, v view, name string, causes []error) error {
	lister := listToolsName
	if request.FromMCPClient {
		lister = string(mcp.MethodToolsList)
	}
	known, shownTo := []string{lister}, r.audienceOf(request.Caller)
	var absent []string
	for i, a := range v {
		isListed := shownTo.listedAt(a.mount)
		for offered, tool := range a.offered(cmp.Or(a.conn.State().Tools, r.tools.recall(a.mount))) {
			if isListed(tool) {
				known = append(known, offered)
			}
		}
		if causes[i] != nil {
			absent = append(absent, a.blame(causes[i]))
		}
	}
	slices.Sort(known)
	near := suggest.DidYouMean(name, slices.Compact(known))
	if absent != nil {
		text := fmt.Sprintf("no server that answers has the tool %.100q%s\n%s", name, near, strings.Join(absent, "\n"))
		return &unknownToolError{text: text}
	}
	if near == "" {
		near = "; " + lister + " shows the tools"
	}
	return &unknownToolError{text: fmt.Sprintf("unknown tool %.100q%s", name, near), certain: true}
}

// checkOwner refuses an action that may be meant for an earlier entry of its list, whose tools are unknown.
func (r *Router) checkOwner(request *Request, to target) error {
	i := slices.IndexFunc(to.unheard, func(m *mount) bool { return m.category == mcpfile.Action })
	if i < 0 || to.category != mcpfile.Action || r.wasShown(request.Computer, to) {
		return nil
	}
	first := to.unheard[i]
	cause := cmp.Or(first.shared.state().Err, errors.New("it is still starting"))
	cure := fmt.Sprintf(`name "namespace": %q in the command (saucer exec --namespace), or call %s first`, to.Namespace, listToolsName)
	if request.FromMCPClient {
		cure = "list the tools first"
	}
	return fmt.Errorf("the command was not sent: server %s has the tool %.100q, but server %s comes first in %[6]s, "+
		"has never answered, and may have it too. If you mean server %[1]s, %[4]s, or keep the two apart with \"prefix\" or \"tools\"\n%[5]s",
		to.Namespace, request.ToolName, first.Namespace, cure, first.blame(cause), advice.File.For(first.Origin))
}
