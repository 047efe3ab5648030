// Package taskstest is a stateless MCP server whose tools run as tasks, for tests. The tools are those that the
// conformance suite asks for.
package taskstest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
)

const question = `{"method":"elicitation/create","params":{"mode":"form","message":"Who?",` +
	`"requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}}`

// task is one run of a tool.
type task struct {
	created   time.Time
	length    time.Duration
	open      []string
	cancelled bool
	// result has the members of the tool's result, and is empty for a task that fails.
	result string
}

var tools = map[string]func(params gjson.Result) task{
	"greet": func(p gjson.Result) task { return task{result: text("Hello, " + p.Get("arguments.name").Str + "!")} },
	"slow_compute": func(p gjson.Result) task {
		length := time.Duration(p.Get("arguments.seconds").Float() * float64(time.Second))
		return task{length: length, result: text("computed " + p.Get("arguments.label").Str)}
	},
	"failing_job":        func(gjson.Result) task { return task{result: text("it failed") + `,"isError":true`} },
	"protocol_error_job": func(gjson.Result) task { return task{} },
	"confirm_delete":     func(gjson.Result) task { return task{open: []string{"confirm"}, result: text("deleted")} },
	"multi_input":        func(gjson.Result) task { return task{open: []string{"a", "b"}, result: text("both")} },
	"test_tool_with_task": func(p gjson.Result) task {
		return task{result: text("Hello, " + p.Get("inputResponses.user_name.content.name").Str)}
	},
	// job completes with the content that it is given.
	"job": func(p gjson.Result) task {
		length := time.Duration(p.Get("arguments.seconds").Int()) * time.Second
		return task{length: length, result: `"content":` + p.Get("arguments.content").Raw}
	},
}

func text(s string) string {
	return fmt.Sprintf(`"content":[{"type":"text","text":%s}]`, rawjson.String(s))
}

// Definitions returns the items of tools/list, with commas between them.
func Definitions() string {
	const definition = `{"name":%q,"description":"May run as a task.","inputSchema":{"type":"object"}}`
	var list []string
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		list = append(list, fmt.Sprintf(definition, name))
	}
	return strings.Join(list, ",")
}

// Server names its tasks 1, 2 and so on. The zero value is ready.
type Server struct {
	mu    sync.Mutex
	tasks []*task
}

// Statuses returns that of each task that it has made.
func (s *Server) Statuses() (statuses []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tasks {
		status, _ := t.state()
		statuses = append(statuses, status)
	}
	return statuses
}

// Forget drops the tasks, as a restart would.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks = nil
}

// Takes reports whether a request is about one of its tools or tasks.
func Takes(body []byte) bool {
	method := mcp.MCPMethod(gjson.GetBytes(body, "method").Str)
	return tasks.IsMethod(method) || method == mcp.MethodToolsCall && tools[gjson.GetBytes(body, "params.name").Str] != nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := gjson.ParseBytes(body)
	status, members := s.answer(mcp.MCPMethod(request.Get("method").Str), request.Get("params"), r.Header)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.Get("id").Raw, members)
}

func result(resultType, members string) (int, string) {
	return http.StatusOK, fmt.Sprintf(`"result":{%s"resultType":%q}`, members, resultType)
}

func refusal(status, code int, message string) (int, string) {
	return status, fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, message)
}

func (s *Server) answer(method mcp.MCPMethod, params gjson.Result, header http.Header) (int, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	declared := tasks.DeclaredIn(rawjson.ParseObject(json.RawMessage(params.Get("_meta").Raw)).Get(mcp.MetaKeyClientCapabilities))
	name := params.Get("name").Str
	switch {
	case method == mcp.MethodServerDiscover:
		capabilities := tasks.Declare(json.RawMessage(`{"tools":{},"resources":{}}`))
		return result("complete", fmt.Sprintf(`"supportedVersions":["2026-07-28"],"capabilities":%s,`, capabilities))
	case method == mcp.MethodToolsList:
		return result("complete", `"tools":[`+Definitions()+`],`)
	case tools[name] == nil && !tasks.IsMethod(method):
		return refusal(http.StatusNotFound, mcp.METHOD_NOT_FOUND, "no such method")
	case name == "greet", name == "slow_compute" && !declared:
		return result("complete", tools[name](params).result+",")
	case !declared:
		return http.StatusBadRequest, fmt.Sprintf(`"error":{"code":%d,"message":"needs tasks","data":{"requiredCapabilities":%s}}`,
			mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, tasks.Declare(nil))
	case tasks.IsMethod(method) && header.Get(mcp.HeaderName) != params.Get(tasks.ID).Str:
		return refusal(http.StatusBadRequest, mcp.HEADER_MISMATCH, "Mcp-Name is not the task's id")
	case tasks.IsMethod(method):
		return s.aboutTask(method, params)
	case name == "test_tool_with_task" && !params.Get("inputResponses").Exists():
		return result("input_required", `"inputRequests":{"user_name":`+question+`},`)
	}
	t := tools[name](params)
	t.created = time.Now()
	s.tasks = append(s.tasks, &t)
	return result(tasks.ResultType, t.describe(len(s.tasks), tasks.Working))
}

func (s *Server) aboutTask(method mcp.MCPMethod, params gjson.Result) (int, string) {
	id, err := strconv.Atoi(params.Get(tasks.ID).Str)
	if err != nil || id < 1 || id > len(s.tasks) {
		return refusal(http.StatusOK, mcp.INVALID_PARAMS, "no such task")
	}
	t := s.tasks[id-1]
	status, details := t.state()
	switch method {
	case tasks.Get:
		return result("complete", t.describe(id, status)+details)
	case tasks.Update:
		t.open = slices.DeleteFunc(t.open, func(key string) bool { return params.Get("inputResponses." + key).Exists() })
	default:
		t.cancelled = status != tasks.Completed && status != tasks.Failed
	}
	return result("complete", "")
}

func (t *task) describe(id int, status string) string {
	return fmt.Sprintf(`"taskId":"%d","status":%q,"createdAt":%q,"lastUpdatedAt":%[3]q,"ttlMs":null,"pollIntervalMs":20,`,
		id, status, t.created.UTC().Format(time.RFC3339Nano))
}

// state returns the status, and the members that come with it.
func (t *task) state() (status, details string) {
	switch {
	case t.cancelled:
		return tasks.Cancelled, ""
	case len(t.open) > 0:
		return tasks.InputRequired, `"inputRequests":{"` + strings.Join(t.open, `":`+question+`,"`) + `":` + question + "},"
	case time.Since(t.created) < t.length:
		return tasks.Working, ""
	case t.result == "":
		return tasks.Failed, `"error":{"code":-32603,"message":"it broke"},`
	}
	return tasks.Completed, `"result":{` + t.result + "},"
}
