//go:build interop

package interop_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/saucer-mcp/saucer/internal/mcp/tasks/taskstest"
)

// fixture is a stateless server with the tools, resources and prompts that the conformance suite calls.
type fixture struct {
	mu        sync.Mutex
	revision  int
	listeners []chan string
}

// exchange is one request to the fixture. Its response is a stream of events.
type exchange struct {
	w      http.ResponseWriter
	ID     json.RawMessage
	Method string
	Params struct {
		Name, URI, RequestState string
		Arguments               struct{ Prompt, Message, Arg1, Arg2 string }
		Notifications           json.RawMessage
		InputResponses          map[string]json.RawMessage
		Meta                    struct {
			ProgressToken json.RawMessage
			Capabilities  map[string]json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities"`
			LogLevel      string                     `json:"io.modelcontextprotocol/logLevel"`
		} `json:"_meta"`
	}
}

func (e *exchange) send(members string) {
	e.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(e.w, "data: {\"jsonrpc\":\"2.0\",%s}\n\n", strings.ReplaceAll(members, "\n", ""))
	_ = http.NewResponseController(e.w).Flush()
}

func (e *exchange) notify(method, params string) {
	e.send(fmt.Sprintf(`"method":"notifications/%s","params":{%s}`, method, params))
}

func (e *exchange) reply(resultType, members string) {
	e.send(fmt.Sprintf(`"id":%s,"result":{"resultType":%q,%s}`, e.ID, resultType, members))
}

func (e *exchange) refuse(status int, members string) {
	e.w.Header().Set("Content-Type", "application/json")
	e.w.WriteHeader(status)
	fmt.Fprintf(e.w, `{"jsonrpc":"2.0","id":%s,"error":{%s}}`, e.ID, members)
}

const uncached = `"ttlMs":0,"cacheScope":"private",`

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := &exchange{w: w}
	switch err := json.NewDecoder(r.Body).Decode(e); {
	case err != nil:
		e.refuse(http.StatusOK, `"code":-32602,"message":"the parameters are malformed"`)
	case e.Method == "server/discover":
		e.reply("complete", uncached+`"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true},"logging":{},`+contentCapabilities+`}`)
	case e.Method == "subscriptions/listen":
		f.listen(e, r)
	case e.Method == "tools/list":
		e.reply("complete", uncached+`"tools":[`+f.definitions()+","+taskstest.Definitions()+`]`)
	case fixtureContent[e.Method] != nil:
		fixtureContent[e.Method](e)
	case e.Params.Name == "test_trigger_tool_change":
		f.change("tools")
		e.content(text("changed"))
	case e.Params.Name == "test_trigger_prompt_change":
		f.change("prompts")
		e.content(text("changed"))
	case fixtureTools[e.Params.Name] != nil:
		fixtureTools[e.Params.Name](e)
	default:
		e.refuse(http.StatusNotFound, `"code":-32601,"message":"no such method"`)
	}
}

func (f *fixture) definitions() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := []string{fmt.Sprintf(`{"name":"test_trigger_tool_change","description":"Revision %d.","inputSchema":{"type":"object"}}`, f.revision)}
	list = append(list, `{"name":"test_trigger_prompt_change","description":"Announces.","inputSchema":{"type":"object"}}`)
	for _, name := range slices.Sorted(maps.Keys(fixtureTools)) {
		list = append(list, fmt.Sprintf(`{"name":%q,"description":"For the conformance suite.","inputSchema":{%s"type":"object"}}`, name, fixtureSchemas[name]))
	}
	return strings.Join(list, ",")
}

func (f *fixture) change(list string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.revision++
	for _, changed := range f.listeners {
		select {
		case changed <- list:
		default:
		}
	}
}

func (f *fixture) listen(e *exchange, r *http.Request) {
	changed := make(chan string, 2)
	f.mu.Lock()
	f.listeners = append(f.listeners, changed)
	f.mu.Unlock()
	tag := fmt.Sprintf(`"_meta":{"io.modelcontextprotocol/subscriptionId":%s}`, e.ID)
	e.notify("subscriptions/acknowledged", tag+`,"notifications":`+string(e.Params.Notifications))
	for {
		select {
		case list := <-changed:
			e.notify(list+"/list_changed", tag)
		case <-r.Context().Done():
			return
		}
	}
}
