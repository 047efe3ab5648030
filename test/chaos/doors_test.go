//go:build chaos

package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// The agent whose servers all computers share, and the one whose servers are reset or leased.
const (
	sharedAgent = "Agent"
	holderAgent = "Holder"
)

func agentOf(computer string) string {
	if computer == "" {
		return sharedAgent
	}
	return holderAgent
}

func (a action) tool() string { return subjectNamed(a.Server).prefix() + "act" }

func (r receipt) result(number int, status, failure string) Result {
	return Result{Action: number, Status: status, Error: failure, Echo: r.Number, Counter: r.Counter, Count: r.Count}
}

func (r request) batchCall() call {
	var commands []string
	for _, a := range r.actions {
		command := fmt.Sprintf(`"tool_name":%q,"parameters":%s,"call_id":"%d"`, a.tool(), encode(a), a.Number)
		if a.Server == secondTwin {
			command += fmt.Sprintf(`,"namespace":%q`, a.Server)
		}
		commands = append(commands, "{"+command+"}")
	}
	body := fmt.Sprintf(`{"agent_name":%q,"process_name":%q,"lease":%q,"early_exit":%t,"commands":[%s]}`,
		agentOf(r.computer), r.computer, r.lease, r.earlyExit, strings.Join(commands, ","))
	return call{method: http.MethodPost, path: "/v1/execute", body: body, first: r.actions[0], bearer: r.bearer}
}

// batchResults gives none for a reply that makes no sense, which the check then reports as missing.
func batchResults(answer reply) (results []Result) {
	for _, m := range answer.messages {
		var batch struct {
			Results []struct {
				Status, Error string
				Result        receipt
				CallID        string `json:"call_id"`
			}
		}
		_ = json.Unmarshal(m, &batch)
		for _, got := range batch.Results {
			number, _ := strconv.Atoi(got.CallID)
			results = append(results, got.Result.result(number, got.Status, got.Error))
		}
	}
	return results
}

func (c *caller) postMCP(from request, q call) reply {
	q.method, q.bearer = http.MethodPost, from.bearer
	q.path = "/mcp/" + agentOf(from.computer) + "?process=" + from.computer + "&lease=" + from.lease
	q.headers = append(q.headers, "Accept", "application/json, text/event-stream")
	return c.do(q)
}

func (r request) session() string { return r.caller + "/" + r.computer }

func (c *caller) openSession(from request) {
	opened := c.postMCP(from, call{body: `{"jsonrpc":"2.0","id":0,"method":"initialize",
		"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"chaos","version":"1"}}}`})
	c.sessions[from.session()] = opened.header.Get("Mcp-Session-Id")
	c.postMCP(from, call{
		body:    `{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		headers: []string{"Mcp-Session-Id", c.sessions[from.session()]},
	})
}

func (c *caller) callTool(r request) (results []Result) {
	a, meta := r.actions[0], ""
	q := call{first: a}
	q.headers = []string{"Mcp-Protocol-Version", "2025-11-25", "Mcp-Session-Id", c.sessions[r.session()]}
	if r.door == statelessDoor {
		meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
			`"io.modelcontextprotocol/clientCapabilities":{}}`
		q.headers = []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", a.tool()}
	}
	q.body = fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s%s}}`,
		a.Number, a.tool(), encode(a), meta)
	for _, data := range c.postMCP(r, q).messages {
		var m struct {
			ID     int
			Method string
			Error  struct{ Message string }
			Result struct {
				IsError           bool
				Content           []struct{ Text string }
				StructuredContent receipt
			}
		}
		if json.Unmarshal(data, &m) != nil || m.Method != "" {
			continue
		}
		status, failure := "success", ""
		if m.Result.IsError || m.Error.Message != "" {
			status, failure = "failure", cmp.Or(m.Error.Message, fmt.Sprint(m.Result.Content))
		}
		results = append(results, m.Result.StructuredContent.result(m.ID, status, failure))
	}
	return results
}
