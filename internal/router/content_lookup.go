package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

const (
	completeMethod = mcp.MethodCompletionComplete
	// maxSearchedPages bounds the search for a name without a label, at each server.
	maxSearchedPages = 100
)

// subjectOf returns the item that a request names. Its kind is nil for a method that is about none.
func subjectOf(method mcp.MCPMethod, params rawjson.Object) item {
	switch method {
	case mcp.MethodResourcesRead, mcp.MethodResourcesSubscribe:
		return item{Resources, params.Text("uri")}
	case mcp.MethodPromptsGet:
		return item{Prompts, params.Text("name")}
	case completeMethod:
		ref := rawjson.ParseObject(params.Get("ref"))
		if ref.Text("type") == "ref/prompt" {
			return item{Prompts, ref.Text("name")}
		}
		return item{Templates, ref.Text("uri")}
	}
	return item{}
}

// NameIn returns the URI or the prompt's name that a request is about, as its caller gave it.
func NameIn(method mcp.MCPMethod, params rawjson.Object) string {
	return subjectOf(method, params).name
}

// paramsFor returns a request's params for the item's server. They have only what MCP defines, so the server
// can find no other name in them than the one that was checked.
func (it item) paramsFor(method mcp.MCPMethod, asked rawjson.Object) json.RawMessage {
	name := rawjson.String(it.name)
	switch {
	case method == completeMethod && it.kind == Prompts:
		ref := rawjson.Object{{Key: "type", Value: rawjson.String("ref/prompt")}, {Key: "name", Value: name}}
		return asked.Only("argument", "context").With("ref", ref.JSON()).JSON()
	case method == completeMethod:
		ref := rawjson.Object{{Key: "type", Value: rawjson.String("ref/resource")}, {Key: "uri", Value: name}}
		return asked.Only("argument", "context").With("ref", ref.JSON()).JSON()
	case it.kind == Prompts:
		return asked.Only("arguments").With("name", name).JSON()
	}
	return rawjson.Object{{Key: "uri", Value: name}}.JSON()
}

// findContent resolves a request about one item.
func (r *Router) findContent(ctx context.Context, request *Request, v view, asked item) (target, error) {
	if asked.name == "" {
		return target{}, refusef("%s needs the %s's %s, as a string", request.Method, asked.kind.noun, asked.kind.key)
	}
	own, label := asked.withoutLabel()
	if len(v) == 1 && v[0].Relays {
		own, label = asked, ""
	}
	p := v.labelled(label)
	labelled := p != nil
	if !labelled && label != "" && asked.kind != Prompts {
		// Another server would ignore the fragment, and give its own resource of that URI.
		return target{}, asked.unknown(fmt.Sprintf("; the computer has no server %.100q", label))
	}
	if !labelled {
		var err error
		own = asked
		if p, err = r.findProvider(ctx, request, v, own); err != nil {
			return target{}, err
		}
	}
	a, exposed := p.serving(own, r.audienceOf(request.Caller))
	if !exposed {
		return target{}, asked.unknown("")
	}
	params := own.paramsFor(request.Method, rawjson.ParseObject(request.arguments()))
	return target{attached: a, item: own, labelled: labelled, params: params}, nil
}

func (v view) labelled(label string) provider {
	var p provider
	for _, a := range v {
		if a.label == label {
			p = append(p, a)
		}
	}
	return p
}

// findProvider is for a server's own name of an item, which works wherever only one server has that.
func (r *Router) findProvider(ctx context.Context, request *Request, v view, it item) (provider, error) {
	if all := v.providers(); request.Namespace != "" && len(all) == 1 {
		return all[0], nil
	}
	v, done, err := r.attachToBrowse(ctx, request.Computer)
	if err != nil {
		return nil, err
	}
	defer done()
	if r.table.Load() != request.resolvedBy {
		return nil, upstream.ErrRetired
	}
	v, _ = v.named(request.Namespace) // resolve has found it in this very file.

	var candidates []provider
	for _, p := range v.providers() {
		if _, ok := p.first(func(a attached) bool { return a.has(it.kind) && a.exposes(it) }); ok {
			candidates = append(candidates, p)
		}
	}
	switch len(candidates) {
	case 0:
		return nil, v.unknownItem(it)
	case 1:
		return candidates[0], nil
	}
	return r.searchLists(ctx, request, candidates, it)
}

// unknownItem is certain of an item's absence only if every server has answered.
func (v view) unknownItem(it item) error {
	absent := unheardAmong(v.providers(), it.kind)
	if absent == nil {
		return it.unknown("")
	}
	return fmt.Errorf("no server that answers has the %s %.200q\n%s", it.kind.noun, it.name, strings.Join(absent, "\n"))
}

// searchLists sends the name to no server. It is found in their lists.
func (r *Router) searchLists(ctx context.Context, request *Request, candidates []provider, it item) (provider, error) {
	var (
		owner provider
		names []string
	)
	for _, p := range candidates {
		a, shown := p.showing(it, r.audienceOf(request.Caller))
		if !shown {
			continue
		}
		lists, err := r.lists(ctx, request.Computer, a, it)
		switch {
		case errors.Is(err, upstream.ErrRetired):
			return nil, err
		case err != nil:
			return nil, fmt.Errorf("several servers may have the %s %.200q, and one cannot be asked: use the name that %s gives\n%s",
				it.kind.noun, it.name, it.kind.List, a.blame(err))
		case lists:
			owner, names = p, append(names, fmt.Sprintf("%.300q", it.listedAs(a.label)))
		}
	}
	switch len(names) {
	case 0:
		return nil, it.unknown(fmt.Sprintf("; to ask one server for it all the same, write %.300q", it.listedAs("NAMESPACE")))
	case 1:
		return owner, nil
	}
	return nil, refusef("several servers have the %s %.200q: ask for %s", it.kind.noun, it.name, strings.Join(names, " or "))
}

// lists reports whether a server lists an item, or a template that a resource fits.
func (r *Router) lists(ctx context.Context, id Computer, a attached, it item) (bool, error) {
	kinds := []*Kind{it.kind}
	if it.kind != Prompts {
		kinds = []*Kind{Templates, Resources}
	}
	for _, kind := range kinds {
		var cursor *position
		for range maxSearchedPages {
			page := r.askForPage(ctx, id, a, kind, cursor)
			if page.err != nil {
				return false, page.err
			}
			for _, definition := range page.items {
				name := rawjson.ParseObject(definition).Text(kind.key)
				if name == it.name || kind == Templates && fitsTemplate(it.name, name) {
					return true, nil
				}
			}
			if cursor = page.next; cursor == nil {
				break
			}
		}
	}
	return false, nil
}

func fitsTemplate(uri, template string) bool {
	parsed, err := uritemplate.New(template)
	return err == nil && parsed.Regexp().MatchString(uri)
}

// unknown is the same for an item that a filter hides as for one that no server has.
func (it item) unknown(more string) error {
	refusal := jsonrpc.Errorf(mcp.INVALID_PARAMS, "unknown %s %.200q: %s shows those that there are%s",
		it.kind.noun, it.name, it.kind.List, more)
	if it.kind == Resources {
		refusal.Code = mcp.RESOURCE_NOT_FOUND
	}
	return &invalidError{refusal}
}

func refusef(format string, args ...any) error {
	return &invalidError{jsonrpc.Errorf(mcp.INVALID_PARAMS, format, args...)}
}
