package router

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/activity"
)

// replayOf names a command by its entry, since an MCP client knows tools by other names than a batch does.
func replayOf(request *Request, outcome *Outcome) activity.Replay {
	to := outcome.target
	replay := activity.Replay{Obstacle: obstacleTo(request, outcome)}
	switch {
	case replay.Obstacle != "":
	case to.mount != nil:
		replay.Tool, replay.Category, replay.Namespace = to.Prefix+to.tool.Name, string(to.category), to.Namespace
		replay.Leased = to.isLeased()
	case to.tool != nil:
		replay.Tool, replay.Category = listToolsName, strings.Clone(string(request.ToolType))
		if request.Namespace != "" {
			replay.Namespace = to.listedUnder
		}
	}
	return replay
}

func obstacleTo(request *Request, outcome *Outcome) string {
	to := outcome.target
	switch {
	case request.Method != mcp.MethodToolsCall:
		return "a batch has only calls of tools"
	case request.transfer != nil:
		return "it is the transfer of a file, whose bytes are not kept: use saucer cp"
	case outcome.Reason == InputRequired || request.Client.Answers != nil:
		return "its tool asks questions, and a batch has nobody to answer them"
	case !hasReachedTool(outcome):
		return "it never ran (" + cmp.Or(string(outcome.Reason), string(outcome.Status)) + ")"
	case request.contents.ArgumentsCut:
		return "its arguments were too large to keep"
	}
	// The entry adds its secret_arguments again, whatever a caller sends under their names.
	sent := func(arguments json.RawMessage) json.RawMessage {
		isSecret := func(name string) bool { return to.mount != nil && to.secrets.has(name) }
		return rawjson.ParseObject(arguments).Without(isSecret).JSON()
	}
	if !bytes.Equal(sent(request.arguments()), sent(request.contents.Arguments)) {
		return "its arguments had a credential, which is not kept"
	}
	return ""
}

func hasReachedTool(outcome *Outcome) bool {
	if outcome.target.tool == nil {
		return outcome.Status == Success && outcome.target.own != nil
	}
	reason := outcome.Reason
	return outcome.Status == Success || reason == ToolError || reason == UnknownOutcome || reason == ResultTooLarge
}
