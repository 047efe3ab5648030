package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

func smallPNG() []byte {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 4, 4))) // A buffer takes everything.
	return encoded.Bytes()
}

// nextEvent skips to the next event of a kind whose data has all the parts.
func nextEvent(events *frame.Reader, name string, parts ...string) gjson.Result {
	GinkgoHelper()
	for {
		event, err := events.Event()
		Expect(err).NotTo(HaveOccurred(), "waiting for %s with %q", name, parts)
		data := string(event.Data)
		if event.Name == name && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(data, part) }) {
			return gjson.Parse(data)
		}
	}
}

// untilEnd returns the data of a stream's events, up to one of a kind or the end.
func untilEnd(events *frame.Reader, last string) string {
	var all strings.Builder
	for {
		event, err := events.Event()
		if err != nil {
			Expect(err).NotTo(MatchError(context.DeadlineExceeded))
		}
		if err != nil || event.Name == last {
			return all.String()
		}
		all.Write(event.Data)
	}
}

var _ = Describe("A router's activity", func() {
	const (
		done    = `"state":"done"`
		secret  = "sk-0123456789abcdefghij"
		callers = "callers:\n" + ciCaller + staffCaller + `rules:
- {when: 'tool == "erase"', action: Deny}
- {when: 'tool == "deploy"', action: Ask, approvers: [staff]}
`
	)
	var (
		r     ruled
		hands *mcptest.Server
	)
	open := func(caller, method, path, body string) *frame.Reader {
		GinkgoHelper()
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		DeferCleanup(cancel)
		request, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
		Expect(err).NotTo(HaveOccurred())
		request.Header.Set("Authorization", bearing(caller)[1])
		resp, err := http.DefaultClient.Do(request)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(resp.Body.Close)
		Expect(resp).To(HaveHTTPStatus(http.StatusOK))
		return frame.NewReader(resp.Body, 16<<20)
	}
	follow := func(caller string) *frame.Reader {
		events := open(caller, "GET", "/v1/activity", "")
		nextEvent(events, "synced")
		return events
	}
	record := func(caller, computer string) *frame.Reader {
		events := open(caller, "POST", "/v1/recordings", computer)
		nextEvent(events, "recording")
		return events
	}
	batchOf := func(tool, arguments string) string {
		return fmt.Sprintf(`{"agent_name":"A","commands":[{"tool_name":%q,"parameters":%s}]}`, tool, arguments)
	}
	run := func(caller string, events *frame.Reader, tool, arguments string) (id string) {
		GinkgoHelper()
		Expect(r.ask(caller, "POST", "/v1/execute", batchOf(tool, arguments))).To(HavePrefix("200"))
		return nextEvent(events, "command", done, `"tool":"`+tool+`"`).Get("id").Str
	}
	save := func(ids ...string) string {
		return r.ask("staff", "POST", "/v1/activity/batch", `{"ids":["`+strings.Join(ids, `","`)+`"]}`)
	}

	BeforeEach(func() {
		picture := base64.StdEncoding.EncodeToString(smallPNG())
		eyes := mcptest.Start(GinkgoTB(), mcptest.Stateless, mcptest.Tool{Name: "h_move"},
			mcptest.Returning("photo", `{"content":[{"type":"image","mimeType":"text/html","data":"`+picture+`"}]}`))
		hands = mcptest.Start(GinkgoTB(), mcptest.Stateless, mcptest.Tool{Name: "erase"}, mcptest.Tool{Name: "deploy"},
			mcptest.Tool{Name: "move", Definition: `"inputSchema":{"type":"object","properties":{"key":{}}}`},
			mcptest.Returning("fail", `{"content":[{"type":"text","text":"it is stuck"}],"isError":true}`))
		pool := brokertest.Start(GinkgoTB(), brokertest.Options{Warm: 1, Max: 1})
		file := fmt.Sprintf(`
A: {default: {data_collection: [{namespace: Eyes, %s}], action: [{namespace: Hands, prefix: h_, secret_arguments: {key: %s}, %s}]}}
P: {default: {action: [{namespace: Pods, connect_timeout: 1m, %s}]}}`, eyes.Keys(), secret, hands.Keys(), pool.Keys("lab"))
		r = ruled{observed{user: newUser().with("SAUCER_TOKEN=right")}}
		r.write("policy.yaml", callers+"console: {watch: [staff]}")
		r.Session, r.url = r.startRouter(file, "--policy", "policy.yaml")
	})

	It("shows a caller its own commands, and all to one with the right, without contents or peeks", func() {
		staff := follow("staff")
		r.ask("ci", "POST", "/v1/execute", batchOf("list_tools", `{"peek":true}`))
		run("ci", staff, "h_fail", `{"note":"private"}`)
		id := run("", staff, "photo", `{}`)

		all := untilEnd(open("staff", "GET", "/v1/activity", ""), "synced")
		Expect(all).To(And(ContainSubstring(`"server":"Hands"`), ContainSubstring(`"reason":"tool_error"`)))
		Expect(all).NotTo(MatchRegexp("private|stuck|list_tools"))
		Expect(untilEnd(open("ci", "GET", "/v1/activity", ""), "synced")).To(And(ContainSubstring("h_fail"), Not(ContainSubstring(id))))
		Expect(r.ask("staff", "GET", "/v1/activity/"+id, "")).To(HavePrefix("410"))
	})

	It("keeps contents and pictures for a recording, which without the right is of one's own commands", func() {
		staff := follow("staff")
		record("ci", `{"agent":"A"}`)
		Expect(r.ask("staff", "GET", "/v1/activity/"+run("", staff, "photo", `{}`), "")).To(HavePrefix("410"))
		Expect(r.ask("ci", "POST", "/v1/recordings", `{"agent":"P","lease":"a@"}`)).To(HavePrefix("403"))

		id := run("ci", staff, "photo", `{"a":"\u0072m \u202e"}`)
		Expect(r.ask("ci", "GET", "/v1/activity/"+id, "")).To(And(ContainSubstring(`rm \\u202e`), ContainSubstring("[picture 1: image/png")))
		resp, body := exchange("GET", r.url+"/v1/activity/"+id+"/images/0", "", bearing("ci")...)
		Expect(resp).To(And(HaveHTTPHeaderWithValue("Content-Type", "image/png"), HaveHTTPHeaderWithValue("X-Content-Type-Options", "nosniff")))
		Expect([]byte(body)).To(Equal(smallPNG()))
		Expect(r.ask("", "GET", "/v1/activity/"+id, "")).To(HavePrefix("410"))
		Expect(r.ask("", "GET", "/v1/activity/"+id+"/images/0", "")).To(HavePrefix("410"))
	})

	It("saves a batch that saucer exec runs again, digit for digit, under the names of a batch", func() {
		const arguments = `{"n":9007199254740993.10,"s":"<&>"}`
		staff := follow("staff")
		record("staff", `{"agent":"A","root":"default"}`)
		failed := run("ci", staff, "h_fail", `{}`)
		call := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"action_h_move","arguments":` + arguments + `}}`
		r.ask("ci", "POST", "/mcp/A", call, r.session("ci")...)
		moved := nextEvent(staff, "command", done, `"door":"mcp"`).Get("id").Str
		saved, isOK := strings.CutPrefix(save(failed, moved), "200 ")
		Expect(isOK).To(BeTrue(), saved)
		Expect(saved + r.ask("staff", "GET", "/v1/activity/"+moved, "")).NotTo(ContainSubstring(secret))

		r.write("saved.json", saved)
		Expect(r.run("exec", "--url", r.url, "-f", "saved.json")).To(exitWith(1, "it is stuck"))
		calls := hands.Calls()
		Expect(calls).To(HaveLen(4))
		Expect(calls[3].Tool).To(Equal("move"))
		Expect(string(calls[3].Arguments)).To(And(Equal(string(calls[1].Arguments)), ContainSubstring("9007199254740993.10")))
	})

	It("saves no command that would run otherwise than it did", func() {
		staff := follow("staff")
		record("staff", `{"agent":"A"}`)
		Expect(save(run("ci", staff, "h_erase", `{}`))).To(MatchRegexp(`^422 .*h_erase.*never ran \(denied\)`))
		leaked := run("ci", staff, "photo", `{"a":"`+secret+`"}`)
		Expect(save(leaked)).To(MatchRegexp(`^422 .*credential`))
		Expect(r.ask("staff", "GET", "/v1/activity/"+leaked, "")).To(And(HavePrefix("200"), Not(ContainSubstring(secret))))
		Expect(save(run("ci", staff, "photo", `{"a":"`+strings.Repeat("x", 1<<20)+`"}`))).To(MatchRegexp(`^422 .*too large`))
		r.ask("ci", "GET", "/v1/files/A/Hands/a.txt", "")
		Expect(save(nextEvent(staff, "command", done, "workspace_read").Get("id").Str)).To(MatchRegexp(`^422 .*saucer cp`))
	})

	It("shows a wait for approval, with the arguments", func() {
		staff, approver := follow("staff"), follow("staff")
		reply := r.begin("ci", "POST", "/v1/execute", batchOf("h_deploy", `{"n":1.10}`))
		nextEvent(staff, "command", `"state":"waiting"`, "waiting for approval", `"server":"Hands"`)
		Expect(nextEvent(approver, "approvals").Get("approvals.0.arguments_text").Str).To(Equal("{\n  \"n\": 1.10\n}"))
		r.approve()
		nextEvent(staff, "command", done, `"approver":"staff"`)
		nextEvent(approver, "approvals", `"approvals":[]`)
		Eventually(reply).Should(Receive(HavePrefix("200")))
	})

	It("shows a wait for a pod, under the name that the lease has in the overview", func() {
		staff := follow("staff")
		on := func(name string) string {
			return `{"agent_name":"P","lease":"` + name + `","commands":[{"tool_name":"hostname"}]}`
		}
		overviews := follow("staff")
		r.ask("", "POST", "/v1/execute", on("a"))
		name := nextEvent(overviews, "overview", `"state":"held"`).Get("leases.0.name").Str
		Expect(nextEvent(staff, "command", done).Get("lease").Str).To(Equal(name))

		record("staff", `{"agent":"P","lease":"b@"}`)
		reply := r.begin("", "POST", "/v1/execute", on("b"))
		nextEvent(staff, "command", `"state":"waiting"`, "waiting for a pod", "pool.max")
		Expect(r.ask("", "DELETE", "/v1/leases/a", "")).To(HavePrefix("204"))
		Expect(save(nextEvent(staff, "command", done, `"success"`).Get("id").Str)).To(ContainSubstring(`"lease":"saved-`))
		Eventually(reply).Should(Receive(HavePrefix("200")))
	})

	It("ends streams with their right, and the others at a shutdown", func() {
		staff, recording, own := follow("staff"), record("staff", `{"agent":"A"}`), follow("ci")
		r.write("policy.yaml", callers)
		untilEnd(staff, "")
		Expect(untilEnd(recording, "")).To(ContainSubstring("no longer grants"))
		run("ci", own, "photo", `{}`)
		Expect(r.Terminate().Wait().ExitCode()).To(BeZero())
		untilEnd(own, "")
	})
})
