package mcpdoor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

func (d door) searching(w way) *client {
	GinkgoHelper()
	d.listing = mcpdoor.BySearch
	return d.connect(w)
}

type found struct {
	Tools []struct {
		Name, Server string
		InputSchema  json.RawMessage
	}
	Further []string `json:"further_matches"`
	Note    string
}

func (c *client) search(arguments string) (f found) {
	GinkgoHelper()
	text := rawjson.View([]byte(c.call("search_tools", arguments))).Get("content.0.text").Str
	Expect(json.Unmarshal([]byte(text), &f)).To(Succeed())
	return f
}

var _ = Describe("With tools=search", func() {
	const schema = `{"type":"object","properties":{"city":{"type":"string","x-mcp-header":"City"}}}`
	weather := mcptest.Tool{Name: "getForecast", Definition: `"description":"The weather.","inputSchema":` + schema}

	DescribeTable("a client finds a tool and calls it, with its progress", func(w way) {
		held, release, _ := hold()
		server := serve(echo, weather, held)
		c := startWith(server, "prefix: my_").searching(w)
		Expect(c.names()).To(Equal([]string{"search_tools", "call_tool"}))
		Expect(string(c.list())).To(ContainSubstring("Server (3, such as my_echo"))

		best := c.search(`{"query":"forecasts"}`).Tools[0]
		Expect([]string{best.Name, best.Server}).To(Equal([]string{"my_getForecast", "Server"}))
		Expect(best.InputSchema).To(MatchJSON(schema))
		for _, arguments := range []string{`{"city":"Oslo"}`, `"{\"city\":\"Oslo\"}"`} {
			Expect(c.call("call_tool", `{"name":"my_getForecast","arguments":`+arguments+`}`)).To(
				And(ContainSubstring("Oslo"), Not(ContainSubstring("isError"))))
		}

		id := c.beginCall("call_tool", `{"name":"my_held"}`)
		Expect(string(c.notification("progress").Params)).To(ContainSubstring("half"))
		close(release)
		Expect(string(c.reply(id).Result)).To(ContainSubstring("released"))
	}, ways)

	It("filters and rules hold for the real tool", func() {
		rules, err := policy.Parse("policy.yaml", []byte(`rules: [{when: 'tool == "wipe_disk"', action: Deny}]`))
		Expect(err).NotTo(HaveOccurred())
		server := serve(says("wipe_disk", "wiped"), says("format_disk", "formatted"), says("read_disk", "read"))
		d := startGuarded(file("", entry("Server", server, "tools: {deny: [format_disk]}")), rules)
		d.bearer = routerToken
		c := d.searching(withSession)
		Expect(c.search(`{"query":"disk"}`).Tools).To(ConsistOf(HaveField("Name", "read_disk")))
		Expect(string(c.list()) + c.search(`{"query":"wipe"}`).Note).NotTo(MatchRegexp("wipe_disk|format_disk"))
		Expect(c.call("call_tool", `{"name":"wipe_disk"}`)).To(ContainSubstring("denied"))
		Expect(c.call("call_tool", `{"name":"format_disk"}`)).To(ContainSubstring("unknown tool"))
		Expect(server.Calls()).To(BeEmpty())
	})

	It("only a tool that was found counts as listed", func() {
		down := `{namespace: First, type: http, url: "http://127.0.0.1:1/mcp", connect_timeout: 0.1}`
		c := start(file("", down+","+entry("Server", serve(says("ping", "pong"), echo)))).searching(withSession)
		c.list()
		Expect(c.search(`{"query":"ping"}`).Note).To(ContainSubstring("Not searched: server First"))
		Expect(c.call("call_tool", `{"name":"ping"}`)).To(ContainSubstring("pong"))
		Expect(c.call("call_tool", `{"name":"echo"}`)).To(ContainSubstring("was not sent"))
	})

	It("bounds its results, and says what to do without any", func() {
		var tools []mcptest.Tool
		for i := range 60 {
			tools = append(tools, mcptest.Tool{Name: fmt.Sprint("job_", i)})
		}
		c := startWith(serve(tools...)).searching(stateless)
		Expect(c.search(`{"query":"job"}`)).To(And(HaveField("Tools", HaveLen(5)), HaveField("Further", HaveLen(15))))
		Expect(c.search(`{"query":"job","limit":1000}`).Tools).To(HaveLen(20))
		Expect(c.search(`{"query":"","server":"server"}`).Further).To(HaveLen(55))
		Expect(c.search(`{"query":"zebra"}`).Note).To(And(HavePrefix("No tool matches."), ContainSubstring("Server (60")))
		Expect(c.search(`{"query":"job","server":"Other"}`).Note).To(HavePrefix(`No server "Other"`))
	})

	DescribeTable("a malformed call runs nothing, and tells the model why", func(arguments, why string) {
		server := serve(echo)
		Expect(startWith(server).searching(stateless).call("call_tool", arguments)).To(
			And(ContainSubstring(`"isError":true`), ContainSubstring(why)))
		Expect(server.Calls()).To(BeEmpty())
	},
		Entry(nil, `{}`, "takes"),
		Entry(nil, `{"name":"echo","arguments":[1]}`, "an object"),
		Entry(nil, `{"name":"echo","text":"lost"}`, "own arguments"),
		Entry(nil, `{"name":"other","name":"echo"}`, "twice"),
		Entry(nil, `{"name":"echo","arguments":{"a":1,"a":2}}`, "twice"),
		Entry(nil, `{"name":"nothing_like_it"}`, "search_tools finds"),
	)

	It("any other value is refused", func() {
		c := startWith(serve(echo)).connect(stateless)
		c.url += "?tools=all"
		Expect(c.status(http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"initialize"}`)).To(Equal(http.StatusBadRequest))
	})
})

var _ = DescribeTable("A reply has a form that its client accepts", func(accept, want string) {
	reporting := mcptest.Tool{Name: "echo", Run: reportOnce}
	c := startWith(serve(reporting)).connect(withSession)
	c.header.Set("Accept", accept)
	meta := `,"_meta":{"progressToken":1}`
	if strings.HasPrefix(want, "text") {
		meta = ""
	}
	response := c.do(http.MethodPost, `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"echo"`+meta+`}}`)
	defer response.Body.Close()
	Expect(response).To(And(HaveHTTPHeaderWithValue("Content-Type", want), HaveHTTPBody(ContainSubstring("done"))))
},
	Entry(nil, "application/json", "application/json"),
	Entry(nil, "*/*, text/event-stream;q=0", "application/json"),
	Entry(nil, "Text/Event-Stream", "text/event-stream"),
)

func reportOnce(_ context.Context, call mcptest.Call) string {
	call.Report(1, 2, "half")
	return mcptest.Text("done")
}
