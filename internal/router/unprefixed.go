package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// findUnprefixed resolves a tool's own name among the servers of an MCP client's list, which are listed with
// prefixes. It returns the error unknown where none has the tool, and never picks one of several that may.
func (r *Router) findUnprefixed(ctx context.Context, v view, name string, unknown error) (target, error) {
	var found target
	var names, causes []string
	var awaited bool
	for _, a := range v {
		if !a.Listed || !a.couldOffer(a.Prefix+name) {
			continue
		}
		to, err := r.lookUp(ctx, view{a}, a.Prefix+name)
		switch {
		case err != nil:
			return to, err
		case to.tool != nil:
			found, names = to, append(names, a.Prefix+name)
		case !a.conn.State().Listed && r.tools.recall(a.mount) == nil:
			causes = append(causes, a.blame(cmp.Or(a.conn.State().Err, errors.New("it is still starting"))))
			// An unavailable server is never tried, so it cannot turn out to have the tool.
			awaited = awaited || a.Unavailable == ""
		}
	}
	switch {
	case len(names) == 0 && len(causes) > 0:
		return target{}, &unknownToolError{text: unknown.Error() + "\n" + strings.Join(causes, "\n")}
	case len(names) == 0:
		return target{}, unknown
	case len(names) > 1:
		text := fmt.Sprintf("several servers have the tool %.100q: call %s", name, strings.Join(names, " or "))
		return target{}, &unknownToolError{text: text, certain: true}
	case awaited:
		text := fmt.Sprintf("a server that does not answer may have the tool %.100q too: call %s if you mean that one\n%s",
			name, names[0], strings.Join(causes, "\n"))
		return target{}, &unknownToolError{text: text}
	}
	return found, nil
}
