package router_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
)

var _ = Describe("Resources and prompts", func() {
	var east, west *library
	BeforeEach(func() { east, west = openLibrary("east"), openLibrary("west") })

	It("stay apart where two servers have one name, and keep their names when a server is added before them", func() {
		r := start(actions(east.entry())).reader()
		alone := [][]string{r.names(router.Resources), r.names(router.Templates), r.names(router.Prompts)}
		Expect(alone).To(Equal([][]string{
			{"file:///docs/a.md#server=east", "file:///secret/key#server=east"}, {"note://{id}#server=east"}, {"east.review"},
		}))

		r.Apply(parse(actions(west.entry(), east.entry())))
		for i, kind := range router.Kinds {
			Expect(r.names(kind)).To(And(HaveLen(2*len(alone[i])), ContainElements(alone[i])))
		}
		for _, name := range []string{"east", "west"} {
			uri := "file:///docs/a.md#server=" + name
			Expect(r.read(uri)).To(And(contain(name+" has file:///docs/a.md"), haveAt("contents.0.uri", uri)))
			Expect(r.read("note://1#server=" + name)).To(contain(name + " has note://1"))
			Expect(r.get(name + ".review")).To(haveAt("messages.0.content.text", name+" reviews main"))
		}
	})

	It("answer to a server's own name where only one has it, and else name the choices", func() {
		west.shelve("db://only-west")
		r := start(actions(east.entry(), west.entry())).reader()
		Expect(r.read("db://only-west")).To(And(contain("west has db://only-west"), haveAt("contents.0.uri", "db://only-west")))
		Expect(r.read("note://1")).To(endFor(router.Invalid, `ask for "note://1#server=east" or "note://1#server=west"`))
		Expect(r.get("review")).To(endFor(router.Invalid, `"east.review" or "west.review"`))
		Expect(r.read("db://nowhere")).To(endFor(router.Invalid, "unknown resource"))
		Expect(east.reads.Load()).To(BeZero())
	})

	It("never come from another server once their own has been removed", func() {
		Expect(start(actions(west.entry())).reader().read("note://1#server=east")).To(failWith(`has no server "east"`))
		Expect(west.reads.Load()).To(BeZero())
	})

	It("are listed once for a server under both categories, and apart for namesakes", func() {
		Expect(start(both(east.entry(), east.entry())).reader().names(router.Prompts)).To(Equal([]string{"east.review"}))
		east.name, west.name = "my.files", "my.files"
		r := start(actions(east.entry(), west.entry())).reader()
		Expect(r.names(router.Prompts)).To(Equal([]string{"my~2E~files.review", "my~2E~files~n2.review"}))
		Expect(r.get("my~2E~files~n2.review")).To(haveAt("messages.0.content.text", "west reviews main"))
	})

	It("keep the names that another router has given them, where this one only relays", func() {
		east.shelve("file:///b#server=inner")
		file := parse(actions(east.entry()))
		file.Agents[0].Roots[0].Action[0].Relays = true
		r := start(actions(east.entry())).reader()
		r.Apply(file)
		Expect(r.names(router.Resources)).To(ContainElement("file:///b#server=inner"))
		Expect(r.read("file:///b#server=inner")).To(And(
			contain("east has file:///b#server=inner"), haveAt("contents.0.uri", "file:///b#server=inner")))
	})

	It("keep a fragment of their own", func() {
		east.shelve("doc://book#page2")
		r := start(actions(east.entry())).reader()
		Expect(r.names(router.Resources)).To(ContainElement("doc://book#page2;server=east"))
		Expect(r.read("doc://book#page2;server=east")).To(contain("east has doc://book#page2"))
	})

	It("can be read by the link in a tool's result, which is changed only among several servers", func() {
		link := func(r reader) string {
			return gjson.GetBytes(r.ask(mcp.MethodToolsCall, command("link_east")).Value, "content.0.uri").Str
		}
		alone, among := start(actions(east.entry())).reader(), start(actions(west.entry(), east.entry())).reader()
		Expect(link(alone)).To(Equal("note://7"))
		Expect(alone.read(link(alone))).To(contain("east has note://7"))
		Expect(among.read(link(among))).To(contain("east has note://7"))
	})

	It("never come from another server than the one whose tool linked to them", func() {
		r := start(actions(east.entry(`tools: {deny: [write]}`), west.entry())).reader()
		link := gjson.GetBytes(r.ask(mcp.MethodToolsCall, command("link_east")).Value, "content.0.uri").Str
		Expect(r.read(link)).To(endFor(router.Invalid, "unknown resource"))
		Expect(west.reads.Load()).To(BeZero())
	})

	It("lead to their own server where they are in a directory that was read by its own name", func() {
		east.AddResource(mcp.NewResource("db://all", "all"), func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return []mcp.ResourceContents{mcp.TextResourceContents{URI: "db://all"}, mcp.TextResourceContents{URI: "note://1"}}, nil
		})
		r := start(actions(east.entry(), west.entry())).reader()
		Expect(r.read("db://all")).To(haveAt("contents.#.uri", `["db://all","note://1#server=east"]`))
	})

	It("come in pages, the first of which has some of each server", func() {
		paged := openLibrary("paged", server.WithPaginationLimit(2))
		for i := range 5 {
			paged.AddResource(mcp.NewResource(fmt.Sprint("db://", i), fmt.Sprint("row ", i)), paged.read)
		}
		r := start(actions(paged.entry(`resources: {allow: ["db://*"]}`), east.entry())).reader()
		Expect(r.names(router.Resources)).To(HaveExactElements(
			HaveSuffix("east"), HaveSuffix("east"), "db://0#server=paged", "db://1#server=paged",
			"db://2#server=paged", "db://3#server=paged", "db://4#server=paged"))
		Expect(r.List(context.Background(), r.caller, agent, router.Resources, "1")).Error().To(MatchError(ContainSubstring("cursor")))
	})

	DescribeTable("are listed once by a server that repeats its cursor", func(second string, listed []string) {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			uri := "db://1"
			if gjson.GetBytes(body, "params.cursor").Exists() {
				uri = second
			}
			if gjson.GetBytes(body, "method").Str != "resources/list" {
				r.Body = io.NopCloser(bytes.NewReader(body))
				east.handler.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"resources":[{"uri":%q}],"nextCursor":"c"}}`,
				gjson.GetBytes(body, "id").Raw, uri)
		}))
		DeferCleanup(web.Close)
		east.url = web.URL
		Expect(start(actions(east.entry())).reader().names(router.Resources)).To(Equal(listed))
	},
		Entry("with the same page", "db://1", []string{"db://1#server=east"}),
		Entry("with its last page", "db://2", []string{"db://1#server=east", "db://2#server=east"}),
	)

	DescribeTable("are left out of a tool's or a prompt's result only if they are singled out", func(keys, when, text string) {
		embedded := mcp.NewEmbeddedResource(mcp.TextResourceContents{URI: "file:///secret/key", Text: "hunter2"})
		east.AddTool(mcp.NewTool("embed"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{embedded}}, nil
		})
		east.AddPrompt(mcp.NewPrompt("embed"), func(context.Context, mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, embedded)}), nil
		})
		r := startRuled(actions(east.entry("prompts: {}", keys)), policyOf("ci", `{when: '`+when+`', action: Deny}`)).readerNamed("ci")
		for _, outcome := range []router.Outcome{r.ask(mcp.MethodToolsCall, command("embed")), r.get("east.embed")} {
			Expect(string(outcome.Value)).To(ContainSubstring(text))
			Expect(bytes.Contains(outcome.Value, []byte("hunter2"))).To(Equal(text == "hunter2"))
		}
	},
		Entry("by a filter", `resources: {deny: ["file:///secret/*"]}`, "false", "was left out"),
		Entry("by a rule", "", `tool == "resources/read" && arguments.uri.startsWith("file:///secret/")`, "was left out"),
		Entry("not by a narrowed list of tools", `tools: {allow: [embed]}`, "false", "hunter2"),
		Entry("not by a rule that allows only some tools", "", `!(tool in ["embed", "prompts/get"])`, "hunter2"),
	)

	It("are listed without a server that is down, which the list names", func() {
		r := ready(actions(east.entry(), west.entry())).reader()
		west.stop()
		page, err := r.List(context.Background(), r.caller, agent, router.Prompts, "")
		Expect(err).NotTo(HaveOccurred())
		Expect(page.Items).To(HaveLen(1))
		Expect(page.Missing).To(ConsistOf(HavePrefix("server west: ")))
		Expect(r.get("review")).To(failWith("one cannot be asked", "server west"))
		east.stop()
		Expect(r.List(context.Background(), r.caller, agent, router.Prompts, "")).Error().To(HaveOccurred())
	})

	It("have no credential in them, nor have instructions", func() {
		const secret = "sk-live-4fT9qLm27XzW"
		leaky := openLibrary(secret)
		leaky.AddResource(mcp.NewResource("db://about", "key "+secret), leaky.read)
		r := start(actions(fmt.Sprintf("{namespace: S, type: http, url: %q, auth: %s}", leaky.url, secret))).reader()
		page, err := r.List(context.Background(), r.caller, agent, router.Resources, "")
		Expect(err).NotTo(HaveOccurred())
		listed, _ := json.Marshal(page.Items)
		for _, said := range []string{string(listed), string(r.read("note://1").Value), string(r.get("review").Value), r.instructions()} {
			Expect(said).To(And(Not(BeEmpty()), Not(ContainSubstring(secret))))
		}
	})

	It("come with each server's instructions, under a heading among several", func() {
		Expect(start(actions(east.entry())).reader().instructions()).To(Equal("Ask east first."))
		Expect(start(both(east.entry(), east.entry()+", "+west.entry("prefix: w_"))).reader().instructions()).To(And(
			HavePrefix("# Server east\n\nAsk east first.\n\n# Server west\n\n"), ContainSubstring(`"w_"`), HaveSuffix("Ask west first.")))
	})

	Describe("of an entry with filters", func() {
		It("are all hidden by a narrowed list of tools, until the entry names them", func() {
			r := start(actions(east.entry(`tools: {deny: [write]}`))).reader()
			for _, kind := range router.Kinds {
				Expect(r.names(kind)).To(BeEmpty())
			}
			for _, outcome := range []router.Outcome{
				r.read("note://1"), r.read("note://1#server=east"), r.get("east.review"), r.completeNote(),
			} {
				Expect(outcome).To(endFor(router.Invalid, "unknown "))
			}
			Expect(r.instructions()).To(BeEmpty())

			r.Apply(parse(actions(east.entry(`tools: {deny: [write]}, resources: {allow: ["file:///docs/*"]}, instructions: true`))))
			Expect(r.names(router.Resources)).To(Equal([]string{"file:///docs/a.md#server=east"}))
			Expect(r.read("file:///docs/a.md")).To(ran)
			Expect(r.names(router.Prompts)).To(BeEmpty())
			Expect(r.instructions()).NotTo(BeEmpty())
		})

		DescribeTable("are not reached by another spelling", func(filter, uri string) {
			r := start(actions(east.entry("resources: " + filter))).reader()
			Expect(r.read(uri)).To(endFor(router.Invalid, "unknown resource"))
		},
			Entry(nil, `{allow: ["file:///docs/*"]}`, "file:///docs/../secret/key"),
			Entry(nil, `{allow: ["file:///docs/*"]}`, "file:///docs/%2e%2E%2fsecret/key"),
			Entry(nil, `{allow: ["file:///docs/*"]}`, "file:///docs/.\t./secret/key"),
			Entry(nil, `{deny: ["file:///secret/*"]}`, "FILE:///%73ecret/key"),
			Entry(nil, `{deny: ["file:///secret/*"]}`, "file://localhost/secret/key"),
			Entry(nil, `{deny: ["file:///secret/key"]}`, "file:///secret//key?x#y"),
			Entry(nil, `{deny: ["file:///secret/*"]}`, "file:///sec\tret/key"),
			Entry(nil, `{deny: ["file:///secret/*"]}`, "\x01file:///secret/key"),
			Entry(nil, `{deny: ["file:///secret/*"]}`, `file:///secret\key`),
			Entry(nil, `{deny: ["file:///secret/*"]}`, "file:secret/key"),
			Entry(nil, `{deny: ["file:///secret/*"]}`, "file://other/secret/key#%"),
			Entry(nil, `{allow: ["*.md"]}`, "file:///secret/key#.md"),
			Entry(nil, `{allow: ["*.md"]}`, "file:///secret/key?.md"),
		)

		It("are not in a directory's contents, nor in completions, if they are denied", func() {
			east.AddResource(mcp.NewResource("file:///", "all"), func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
				return []mcp.ResourceContents{
					mcp.TextResourceContents{URI: "file:///secret/key", Text: "key"}, mcp.TextResourceContents{URI: "file:///a", Text: "a"},
				}, nil
			})
			r := start(actions(east.entry(`resources: {deny: ["file:///secret/*", "note://private"]}`))).reader()
			Expect(r.read("file:///")).To(haveAt("contents.#.text", `["a"]`))
			Expect(r.completeNote()).To(haveAt("completion", `{"values":["open"]}`))
		})
	})

	Describe("under rules", func() {
		It("are neither listed to, nor read by, a caller whom a rule denies them", func() {
			r := startRuled(actions(east.entry()), policyOf("ci staff",
				`{name: secrets, when: 'caller.name == "ci" && tool == "resources/read" && arguments.uri.startsWith("file:///secret/")', action: Deny}`,
				`{name: branches, when: 'tool == "prompts/get" && arguments.arguments.branch == "main"', action: Deny}`))
			ci, staff := r.readerNamed("ci"), r.readerNamed("staff")
			Expect(ci.names(router.Resources)).To(Equal([]string{"file:///docs/a.md#server=east"}))
			for _, uri := range []string{"file:///secret/key#server=east", "File:///%73ecret/key", "file:///docs/../secret/key"} {
				Expect(ci.read(uri)).To(endFor(router.Denied))
			}
			Expect(east.reads.Load()).To(BeZero())
			Expect(staff.read("file:///secret/key")).To(ran)
			Expect(staff.names(router.Prompts)).To(HaveLen(1))
			Expect(staff.get("review")).To(endFor(router.Denied, "branches"))
		})

		DescribeTable("are not reached by another spelling", func(action, uri string) {
			r := startRuled(actions(east.entry()), policyOf("ci staff",
				`{name: secrets, when: 'arguments.uri in ["file:///secret/key", "https://wiki/pay"]', action: `+action+`}`))
			Expect(r.readerNamed("ci").read(uri)).To(endFor(router.Denied, "secrets"))
		},
			Entry(nil, "Deny", "file://localhost/secret/key"),
			Entry(nil, "Deny", "file:/secret//key"),
			Entry(nil, "Deny", "file:////secret/key"),
			Entry(nil, "Deny", "file:///secret%2fkey"),
			Entry(nil, "Deny", "file:///sec\tret\\key"),
			Entry(nil, "Deny", "https://WIKI/pay#top"),
			Entry(nil, "Ask, approvers: [staff]", "file:///secret/key?x"),
		)

		It("are read in another spelling where the rules allow both", func() {
			east.shelve("file:///docs/a.md#intro")
			r := startRuled(actions(east.entry()), policyOf("ci",
				`{when: 'arguments.uri.startsWith("file:///docs/")', action: Allow}`, `{when: 'true', action: Deny}`))
			Expect(r.readerNamed("ci").read("file:///docs/a.md#intro")).To(ran)
		})

		It("are closed, with the instructions, by a policy that allows only what it names", func() {
			r := startRuled(actions(east.entry(), west.entry()), policyOf("ci",
				`{when: 'tool == "link_west"', action: Allow}`, `{when: 'true', action: Deny}`)).readerNamed("ci")
			for _, kind := range router.Kinds {
				Expect(r.names(kind)).To(BeEmpty())
			}
			Expect(r.get("east.review")).To(endFor(router.Denied))
			Expect(r.instructions()).To(Equal("# Server west\n\nAsk west first."))
		})

		It("wait for an approver, but for completions", func() {
			r := startRuled(actions(east.entry()), policyOf("ci staff", `{when: 'true', action: Ask, approvers: [staff]}`)).readerNamed("ci")
			Expect(r.completeNote()).To(endFor(router.NotApproved, "keystroke"))
			outcome := make(chan router.Outcome, 1)
			go func() { outcome <- r.read("note://1#server=east") }()
			Eventually(func() []approvals.Approval { return r.Approvals().List(named("staff")) }).Should(ConsistOf(And(
				HaveField("Tool", "resources/read"), HaveField("Arguments", MatchJSON(`{"uri":"note://1"}`)))))
			Expect(east.reads.Load()).To(BeZero())
			r.Close()
			Eventually(outcome).Should(Receive(failWith("was not sent")))
		})
	})
})

var _ = Describe("A reply with only a requestState", func() {
	const later = `{"resultType":"input_required","requestState":"later"}`

	It("is followed up until the result comes", func() {
		var rounds atomic.Int32
		slow := mcptest.Tool{Name: "slow", Run: func(context.Context, mcptest.Call) string {
			if rounds.Add(1) < 4 {
				return later
			}
			return mcptest.Text("done")
		}}
		Expect(ready(actions(entry("S", mcptest.Start(GinkgoTB(), mcptest.Stateless, slow)))).run("slow")).To(succeedWith(`"done"`))
	})

	It("may have run, if the next round cannot be sent", func() {
		s := mcptest.Start(GinkgoTB(), mcptest.Stateless, mcptest.Returning("slow", later))
		s.Intercept(func(w http.ResponseWriter, _ *http.Request, method string) bool {
			refuses := method == "tools/call" && len(s.Calls()) > 0
			if refuses {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return refuses
		})
		Expect(ready(actions(entry("S", s))).reader().ask(mcp.MethodToolsCall, command("slow"))).To(endFor(router.UnknownOutcome, "may have run"))
	})

	It("is not started anew where a later round needs the extension for tasks", func() {
		var begun, continued atomic.Int32
		s := mcptest.Start(GinkgoTB(), mcptest.Stateless, mcptest.Returning("slow", later))
		s.Intercept(func(w http.ResponseWriter, r *http.Request, method string) bool {
			if method != "tools/call" {
				return false
			}
			body, _ := io.ReadAll(r.Body)
			answer := `"result":` + mcptest.Text("done")
			switch {
			case !gjson.GetBytes(body, "params.requestState").Exists():
				begun.Add(1)
				answer = `"result":` + later
			case continued.Add(1) == 1:
				answer = fmt.Sprintf(`"error":{"code":%d,"message":"no","data":{"requiredCapabilities":%s}}`,
					mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, tasks.Declare(nil))
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, gjson.GetBytes(body, "id").Raw, answer)
			return true
		})
		Expect(ready(actions(entry("S", s))).run("slow")).To(succeedWith(`"done"`))
		Expect(begun.Load()).To(BeEquivalentTo(1))
	})

	It("ends with the entry's timeout", func() {
		s := mcptest.Start(GinkgoTB(), mcptest.Stateless, mcptest.Returning("slow", later))
		Expect(ready(actions(entry("S", s, "timeout: 300ms"))).run("slow")).To(failWith("timed out", "may have run"))
	})
})
