// Package tasks has the names of MCP's extension for tasks (SEP-2663), by which a server answers a call with an id
// to poll.
package tasks

import (
	"encoding/json"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

const (
	// Extension is its key under "extensions", in the capabilities of a client or a server.
	Extension = "io.modelcontextprotocol/tasks"
	// ResultType is that of a reply which makes a task.
	ResultType = "task"
	// ID is the member that names a task.
	ID = "taskId"
)

// The extension's methods.
const (
	Get          mcp.MCPMethod = "tasks/get"
	Update       mcp.MCPMethod = "tasks/update"
	Cancel       mcp.MCPMethod = "tasks/cancel"
	Notification mcp.MCPMethod = "notifications/tasks"
)

// The statuses of a task.
const (
	Working       = "working"
	InputRequired = "input_required"
	Completed     = "completed"
	Failed        = "failed"
	Cancelled     = "cancelled"
)

// The bounds of the pause between two polls, and its length where the server names none.
const (
	shortestPause = 20 * time.Millisecond
	usualPause    = 500 * time.Millisecond
	longestPause  = 30 * time.Second
)

// IsMethod reports whether a request is about a task.
func IsMethod(method mcp.MCPMethod) bool {
	return method == Get || method == Update || method == Cancel
}

// DeclaredIn reports whether capabilities have the extension.
func DeclaredIn(capabilities json.RawMessage) bool {
	extensions := rawjson.ParseObject(rawjson.ParseObject(capabilities).Get("extensions"))
	return rawjson.IsObject(extensions.Get(Extension))
}

// Declare returns capabilities with the extension as their only one.
func Declare(capabilities json.RawMessage) json.RawMessage {
	return rawjson.ParseObject(capabilities).With("extensions", json.RawMessage(`{"`+Extension+`":{}}`)).JSON()
}

// HasEnded reports whether a task's status will change no more.
func HasEnded(task rawjson.Object) bool {
	status := task.Text("status")
	return status == Completed || status == Failed || status == Cancelled
}

// Pause returns how long a task wants to be left alone. The revision 2025-11-25 has another name for that.
func Pause(task rawjson.Object) time.Duration {
	for _, key := range []string{"pollIntervalMs", "pollInterval"} {
		if wanted := rawjson.View(task.Get(key)).Int(); wanted > 0 {
			return max(shortestPause, time.Duration(min(wanted, longestPause.Milliseconds()))*time.Millisecond)
		}
	}
	return usualPause
}
