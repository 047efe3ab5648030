package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
)

// TaskSupport says what a client does about a tool that runs as a task.
type TaskSupport int

const (
	// AwaitsResult is a client that knows nothing of tasks, and gets their results.
	AwaitsResult TaskSupport = iota
	// DeclinesTasks is a stateless client without the extension. It gets the refusal of a server that needs that.
	DeclinesTasks
	// TakesTasks is a client that has declared the extension, and polls by itself.
	TakesTasks
)

// withoutExecution drops a definition's word on tasks. At the router, a plain call runs every tool.
func withoutExecution(definition json.RawMessage) json.RawMessage {
	if !bytes.Contains(definition, []byte(`"execution"`)) {
		return definition
	}
	return rawjson.ParseObject(definition).Except("execution").JSON()
}

func (t *Tool) runsOnlyAsTask() bool {
	return rawjson.View(t.Raw).Get("execution.taskSupport").Str == "required"
}

// askForTask adds what the revision 2025-11-25 needs in the call of a tool that runs only as a task.
func (call Call) askForTask(params rawjson.Object, capabilities json.RawMessage) rawjson.Object {
	if call.Tool == nil || !rawjson.View(capabilities).Get("tasks.requests.tools.call").Exists() {
		return params
	}
	if !call.Tool.runsOnlyAsTask() {
		return params
	}
	return params.With("task", fmt.Appendf(nil, `{"ttl":%d}`, (call.Timeout+cancelTimeout).Milliseconds()))
}

// callTool is rounds for a tool, which may answer with a task.
func (s *Server) callTool(ctx context.Context, call Call) (json.RawMessage, error) {
	awaits := call.Client.Tasks == AwaitsResult
	// A keyed action leaves only once, so it cannot wait for a refusal to learn that it needs the extension.
	keyed := call.Once != nil
	if call.Client.Tasks == TakesTasks || awaits && keyed && s.hasTasks() {
		call.Client.Capabilities = tasks.Declare(call.Client.Capabilities)
	}
	reply, err := s.rounds(ctx, &call)
	if awaits && !keyed && needsTasks(err) {
		// The server has refused this round, so only that is sent again: earlier ones have run.
		call.Client.Capabilities = tasks.Declare(call.Client.Capabilities)
		reply, err = s.rounds(ctx, &call)
	}
	if err != nil {
		return reply, err
	}
	id, legacy := taskIn(reply, call.outline())
	if id == "" || call.Client.Tasks == TakesTasks && !legacy {
		return reply, nil
	}
	call.noteOutline(nil)
	call.Outline = nil
	return s.follow(ctx, call, id, legacy)
}

func (s *Server) hasTasks() bool {
	return tasks.DeclaredIn(json.RawMessage(s.State().Identity.Capabilities))
}

// needsTasks reports whether err is a refusal for want of the extension. One that names nothing may have
// come from a tool that had begun.
func needsTasks(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || refusal.Code != mcp.MISSING_REQUIRED_CLIENT_CAPABILITY || Left(err) {
		return false
	}
	return tasks.DeclaredIn(rawjson.ParseObject(refusal.Data).Get("requiredCapabilities"))
}

// taskIn returns the id of the task that a reply makes, if any, and whether that is one of 2025-11-25.
func taskIn(reply json.RawMessage, outline rawjson.Outline) (id string, legacy bool) {
	members := membersIfAny(reply, outline, `"`+tasks.ID+`"`)
	if kind := members.Text("resultType"); kind == tasks.ResultType {
		return strings.Clone(members.Text(tasks.ID)), false
	} else if kind != "" || members.Get("task") == nil || members.Get("structuredContent") != nil {
		return "", false
	}
	if rawjson.View(members.Get("content")).Get("0").Exists() {
		return "", false
	}
	return strings.Clone(rawjson.ParseObject(members.Get("task")).Text(tasks.ID)), true
}
