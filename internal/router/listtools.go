package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// listToolsName is the meta tool, which the router answers itself.
const listToolsName = "list_tools"

const listToolsDefinition = `{
	"description": "List the tools of this computer.",
	"inputSchema": {"type": "object", "properties": {
		"tool_type": {"type": "string", "enum": ["data_collection", "action"], "description": "Only the tools of this category."},
		"namespace": {"type": "string", "description": "Only the tools of this server."},
		"name_ends": {"type": "string", "description": "Only the tools whose names end with this."},
		"remove_meta": {"type": "boolean", "default": true, "description": "Leave out list_tools itself."},
		"peek": {"type": "boolean", "default": false, "description": "The list is not for choosing a tool from."}
	}}
}`

// awaitTried is awaitAttempt for a listing, which also waits for a server that shows that it is starting.
func (a attached) awaitTried(ctx context.Context) error { return a.awaitTriedSince(ctx, time.Now()) }

func (a attached) awaitTriedSince(ctx context.Context, asked time.Time) error {
	if err := a.awaitAttempt(ctx); err != nil {
		return err
	}
	return a.conn.AwaitStarted(ctx, asked)
}

// awaitAttempt returns nil once the server has had its first attempt. Its error is upstream.ErrRetired
// where the file has changed meanwhile.
func (a attached) awaitAttempt(ctx context.Context) error {
	a.conn.AwaitTried(ctx)
	switch {
	case a.conn.State().Tried:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("it had not listed its tools yet, and the command was not sent: %w", context.Cause(ctx))
	}
	return upstream.ErrRetired
}

// awaitTried waits for every server's first attempt, without which a list of tools could be short.
func (v view) awaitTried(ctx context.Context) error {
	asked := time.Now()
	for _, a := range v {
		if err := a.awaitTriedSince(ctx, asked); err != nil {
			return fmt.Errorf("server %s: %w", a.Namespace, err)
		}
	}
	return nil
}

// awaitRoomForList counts a list of the tools as a reply, before it is made.
func (v view) awaitRoomForList(ctx context.Context) error {
	// Its rows, and the message around them, take about as much again each.
	const copies = 3
	_, size := v.extent()
	return budget.From(ctx).Reply(ctx, copies*size)
}

var listToolsTool = &upstream.Tool{Name: listToolsName}

func (r *Router) listToolsTarget(request *Request, candidates view) target {
	to := target{tool: listToolsTool}
	if len(candidates) > 0 {
		to.listedUnder = candidates[0].Namespace
	}
	to.own = func(ctx context.Context) (json.RawMessage, error) {
		reply, err := r.listTools(ctx, request)
		switch {
		case errors.Is(err, upstream.ErrRetired):
			return nil, err
		case err != nil:
			return ErrorReply(err.Error()), nil
		}
		return reply, nil
	}
	return to
}

func (r *Router) listTools(ctx context.Context, request *Request) (json.RawMessage, error) {
	args := struct {
		ToolType   mcpfile.Category `json:"tool_type"`
		Namespace  string           `json:"namespace"`
		NameEnds   string           `json:"name_ends"`
		RemoveMeta bool             `json:"remove_meta"`
		Peek       bool             `json:"peek"`
	}{RemoveMeta: true}
	if json.Unmarshal(request.arguments(), &args) != nil || checkCategory(args.ToolType) != nil {
		return nil, fmt.Errorf("%s takes tool_type (%q or %q), namespace and name_ends (strings) and remove_meta (true or false)",
			listToolsName, mcpfile.DataCollection, mcpfile.Action)
	}
	v, done, err := r.attach(request.Computer, toList)
	if err != nil {
		return nil, err
	}
	defer done()
	v, err = v.only(args.ToolType).named(request.Namespace)
	if err != nil {
		return nil, err
	}
	if err := v.awaitTried(ctx); err != nil {
		return nil, err
	}
	if err := v.awaitRoomForList(ctx); err != nil {
		return nil, err
	}

	other := func(a attached) bool { return args.Namespace != "" && a.Namespace != args.Namespace }
	reply, rows := v.rows(r.audienceOf(request.Caller), !args.RemoveMeta, args.NameEnds, other)
	if args.NameEnds != "" {
		// A few tools say nothing of who is absent, and are no list to choose from.
		return reply, nil
	}
	asked := slices.DeleteFunc(slices.Clone(v), other)
	if absent := asked.absences(); rows == 0 && absent != nil {
		// An empty list would tell an agent that there are no tools, when the truth is that nobody answered.
		return nil, errors.New(strings.Join(absent, "\n"))
	}
	if !args.Peek {
		r.noteShown(request.Computer, asked)
	}
	return reply, nil
}

// absences says, for each server whose tools are unknown, why they are.
func (v view) absences() []string {
	var absent []string
	for _, a := range v {
		switch state := a.conn.State(); {
		case state.Tools != nil:
		case state.Err != nil:
			absent = append(absent, a.blame(state.Err))
		default:
			slow := advice.Errorf("it has not answered yet: if it starts slowly, %s", advice.RaiseConnectTimeout)
			absent = append(absent, a.blame(slow))
		}
	}
	return absent
}
