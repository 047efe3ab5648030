package mcpdoor_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks/taskstest"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// taskServer returns a server and the keys of an entry for it.
func taskServer(namespace string) (*taskstest.Server, string) {
	server := new(taskstest.Server)
	listening := httptest.NewServer(server)
	DeferCleanup(listening.Close)
	return server, fmt.Sprintf("namespace: %s, type: http, url: %q", namespace, listening.URL)
}

// poller is a stateless client that has declared the extension.
type poller struct{ *client }

func (d door) poller() poller { return poller{d.connect(stateless)} }

func (p poller) post(method, name, params string) *http.Response {
	GinkgoHelper()
	p.header.Set("Mcp-Protocol-Version", "2026-07-28")
	p.header.Set("Mcp-Method", method)
	p.header.Set("Mcp-Name", name)
	return p.do(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s,"_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}}}}`, method, params))
}

func (p poller) ask(method, name, params string) gjson.Result {
	GinkgoHelper()
	response := p.post(method, name, params)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return gjson.Parse(string(body[max(strings.Index(string(body), "{"), 0):]))
}

func (p poller) start(tool, arguments string) string {
	GinkgoHelper()
	reply := p.ask("tools/call", tool, fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments))
	Expect(reply.Get("result.resultType").Str).To(Equal("task"), reply.Raw)
	return reply.Get("result.taskId").Str
}

// about returns the result of a request about a task, or else its error.
func (p poller) about(verb, id string) string {
	GinkgoHelper()
	reply := p.ask("tasks/"+verb, id, fmt.Sprintf(`"taskId":%q`, id))
	return cmp.Or(reply.Get("result").Raw, reply.Get("error").Raw)
}

func saying(text string) string { return fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, text) }

// journal has a line for each record.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) Started(*router.Record) (router.Trace, router.Recorder) { return router.Trace{}, j }
func (*journal) Refused(router.Door, router.Reason)                       {}

func (j *journal) Record(r *router.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf("%s %s %s %s", r.Method, r.Asked, r.Status, r.Reason))
}

var _ = Describe("A task", func() {
	const alice, bob, endless = "alice-1", "bob-1", `{"seconds":3600,"content":[]}`
	var (
		server *taskstest.Server
		keys   string
		gone   = ContainSubstring(`"code":-32602`)
	)
	BeforeEach(func() { server, keys = taskServer("One") })
	serving := func(more string) door { return start(file("", "{"+keys+more+"}")) }

	It("stays apart from another server's of the same id, at another router too, and has its links labelled", func() {
		_, second := taskServer("Two")
		entries := "{" + keys + "}, {prefix: two_, " + second + "}"
		first := start(file("", entries))
		one := first.poller().start("job", saying("from one"))
		two := first.poller().start("two_job", `{"content":[{"type":"resource_link","uri":"a://b","name":"b"},7]}`)
		first.end()

		p := start(file("", entries)).poller()
		Expect(p.about("get", one)).To(And(ContainSubstring("from one"), ContainSubstring(one)))
		Expect(p.about("get", two)).To(And(ContainSubstring("a://b#server=Two"), ContainSubstring(`"text":"7"`)))
	})

	It("does not exist for another caller, at another computer, or under the server's own id", func() {
		d := startGuarded(file("", "{"+keys+"}"), ofTokens(alice, bob))
		p := d.bearing(alice).poller()
		id := p.start("job", endless)
		Expect(d.bearing(bob).poller().about("cancel", id)).To(gone)
		Expect(p.about("cancel", "1")).To(gone)
		for _, path := range []string{"/mcp/B", "/mcp/A?process=other", "/mcp/A?lease=other"} {
			elsewhere := d.bearing(alice).poller()
			elsewhere.url = d.url + path
			Expect(elsewhere.about("cancel", id)).To(gone)
		}
		Expect(server.Statuses()).To(HaveExactElements("working"))
		Expect(p.about("cancel", id)).To(MatchJSON(`{"resultType":"complete"}`))
		Expect(server.Statuses()).To(HaveExactElements("cancelled"))
	})

	It("is not taken for the one that has its id after the server's restart", func() {
		p := serving("").poller()
		old := p.start("job", endless)
		server.Forget()
		p.start("job", endless)
		Expect(p.about("get", old)).To(gone)
		Expect(p.about("cancel", old)).To(gone)
		Expect(server.Statuses()).To(HaveExactElements("working"))
	})

	It("has no credential in its result", func() {
		const secret = "sk-9fQ2mX7vL4pR8tZ1"
		p := serving(", auth: " + secret).poller()
		Expect(p.about("get", p.start("job", saying("it is "+secret)))).To(And(ContainSubstring("it is "), Not(ContainSubstring(secret))))
	})

	It("gives no result once its entry has lost the tool, or leads to another server", func() {
		d := serving("")
		id := d.poller().start("job", saying("done"))
		d.Apply(file("", "{"+keys+", tools: {deny: [job]}}"))
		Expect(d.poller().about("get", id)).To(ContainSubstring("no longer offers the tool"))
		_, other := taskServer("One")
		d.Apply(file("", "{"+other+"}"))
		Expect(d.poller().about("get", id)).To(ContainSubstring("no longer this computer's"))
	})

	It("is polled under an allow-list of tools, for as long as that has its tool", func() {
		allowing := func(tool string) *policy.Policy {
			parsed, err := policy.Parse("policy.yaml", fmt.Appendf(nil,
				"rules:\n- {name: few, when: 'tool != \"%s\"', action: Deny}", tool))
			Expect(err).NotTo(HaveOccurred())
			return parsed
		}
		d := startGuarded(file("", "{"+keys+"}"), allowing("job"))
		p := d.bearing(routerToken).poller()
		id := p.start("job", saying("done"))
		Expect(p.about("get", id)).To(ContainSubstring(`"text":"done"`))
		d.ApplyPolicy(allowing("greet"))
		Expect(p.about("get", id)).To(ContainSubstring("no longer let this caller"))
	})

	It("is found on its lease from another router, and takes no new lease when that has ended", func() {
		inPod := httptest.NewServer(server)
		DeferCleanup(inPod.Close)
		terms := lease.Terms{IdleTimeout: lease.DefaultIdleTimeout}
		pool := brokertest.Start(GinkgoTB(), brokertest.Options{Warm: 1, Max: 4, Terms: terms, Upstream: inPod.URL})
		entry := "{namespace: Shell, connect_timeout: 1m, " + pool.Keys("lab") + "}"
		d, replica := start(file("", entry)), start(file("", entry))
		p := poller{d.connectAs(stateless, "mine")}
		id := p.start("job", saying("done"))
		Expect(poller{replica.connectAs(stateless, "mine")}.about("get", id)).To(ContainSubstring(`"text":"done"`))

		Expect(d.EndLease(context.Background(), "mine")).To(Succeed())
		Eventually(p.about).WithArguments("get", id).Should(ContainSubstring("no longer this computer's"))
		Expect(d.Leases(context.Background())).NotTo(ContainElement(HaveField("State", "held")))
	})

	It("is announced to a client that listens", func() {
		d := serving("")
		p, listener := d.poller(), d.poller()
		id := p.start("job", endless)
		go listener.read(listener.post("subscriptions/listen", "", fmt.Sprintf(`"notifications":{"taskIds":[%q,"1"]}`, id)).Body)
		acknowledged := listener.notification("subscriptions/acknowledged").Params
		Expect(gjson.GetBytes(acknowledged, "notifications.taskIds").Raw).To(MatchJSON(`["` + id + `"]`))
		Expect(string(listener.notification("tasks").Params)).To(And(ContainSubstring(id), ContainSubstring("working")))
		p.about("cancel", id)
		listener.await(func(m message) bool { return gjson.GetBytes(m.Params, "status").Str == "cancelled" })
	})

	It("is on record as a task, and so is its poll", func() {
		records := new(journal)
		rt := router.New(file("", "{"+keys+"}"), router.Options{Observer: records})
		DeferCleanup(rt.Close)
		call := router.Request{Computer: router.Computer{Agent: "A"}, Method: "tools/call", FromMCPClient: true}
		call.ToolName, call.Client.Tasks = "failing_job", upstream.TakesTasks
		ticket := rt.Do(context.Background(), call).Ticket
		call.Method, call.Ticket = "tasks/get", ticket
		rt.Do(context.Background(), call)
		Expect(records.lines).To(HaveExactElements("tools/call failing_job success task", "tasks/get failing_job success "))
	})

	Describe("for a client with a session", func() {
		It("is started once, and polled to its result or its error", func() {
			c := serving("").connect(withSession)
			Expect(c.call("job", `{"seconds":1,"content":[{"type":"text","text":"done"}]}`)).To(ContainSubstring(`"text":"done"`))
			Expect(c.call("protocol_error_job", `{}`)).To(Equal("-32603 it broke"))
			Expect(server.Statuses()).To(HaveExactElements("completed", "failed"))
		})

		It("has its questions asked", func() {
			c := serving("").connect(withSession)
			id := c.beginCall("confirm_delete", `{}`)
			question := c.await(func(m message) bool { return m.Method == "elicitation/create" })
			c.status(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"action":"accept"}}`, question.ID))
			Expect(string(c.reply(id).Result)).To(ContainSubstring("deleted"))
		})

		It("is cancelled with its call", func() {
			c := serving("").connect(withSession)
			id := c.beginCall("multi_input", `{}`)
			c.await(func(m message) bool { return m.Method == "elicitation/create" })
			c.cancel(id)
			Eventually(server.Statuses).Should(HaveExactElements("cancelled"))
		})

		It("is cancelled at the entry's timeout", func() {
			c := serving(", timeout: 2s").connect(withSession)
			Expect(c.call("job", endless)).To(And(ContainSubstring("timed out"), ContainSubstring("may have run")))
			Expect(server.Statuses()).To(HaveExactElements("cancelled"))
		})
	})
})
