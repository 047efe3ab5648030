package mcpdoor_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

var _ = DescribeTableSubtree("A client", func(w way) {
	DescribeTable("gets schemas, arguments and results byte for byte from a server", func(era mcptest.Era) {
		const schema = `"inputSchema":{"type":"object","properties":{},"$defs":{"n":{"maximum":18446744073709551615}},"additionalProperties":false}`
		const arguments = `{"z":9007199254740993,"a":1.10,"html":"<&>","none":[]}`
		c := startWith(mcptest.Start(GinkgoTB(), era, mcptest.Tool{Name: "echo", Definition: schema})).connect(w)
		Expect(string(c.list())).To(ContainSubstring(schema))
		Expect(c.call("echo", arguments)).To(ContainSubstring(`"structuredContent":` + arguments))
	}, Entry("with sessions", mcptest.Sessions), Entry("without", mcptest.Stateless))

	DescribeTable("sees progress under its own token, and cancels the call on a server", func(era mcptest.Era) {
		held, _, cancelled := hold()
		c := startWith(mcptest.Start(GinkgoTB(), era, held, echo)).connect(w)
		id := c.beginCall("held", `{}`)
		Expect(c.notification("progress").Params).To(MatchJSON(`{"progressToken":"mine","progress":1,"total":2,"message":"half"}`))
		c.cancel(id)
		Eventually(cancelled).Should(BeClosed())
		Expect(c.call("echo", `{"still":"here"}`)).To(ContainSubstring("here"))
	}, Entry("with sessions", mcptest.Sessions), Entry("without", mcptest.Stateless))

	It("hears when a server's tools change, and when the file does", func() {
		server := serve(echo)
		d := startWith(server)
		c := d.connect(w)
		Expect(c.names()).To(Equal([]string{"echo"}))
		c.listen()

		server.SetTools(says("new", ""))
		c.notification("tools/list_changed")
		Expect(c.names()).To(Equal([]string{"new"}))

		d.Apply(file("", entry("Server", server, "prefix: my_")))
		c.notification("tools/list_changed")
		Expect(c.names()).To(Equal([]string{"my_new"}))
	})

	It("finds an action whose name is taken as action_<name>", func() {
		c := start(file(entry("Eyes", serve(says("look", "eyes"))), entry("Hands", serve(says("look", "hands"), echo)))).connect(w)
		Expect(c.names()).To(ConsistOf("look", "action_look", "echo"))
		Expect(c.call("look", `{}`)).To(ContainSubstring("eyes"))
		Expect(c.call("action_look", `{}`)).To(ContainSubstring("hands"))
		Expect(c.call("action_echo", `{}`)).To(HavePrefix("-32602 unknown tool"))
	})

	It("gets a malformed tool and its malformed result mended", func() {
		odd := mcptest.Returning("odd", `{"content":"caf`+"\xe9"+`","isError":null}`)
		odd.Definition = `"inputSchema":null`
		c := startWith(serve(odd, mcptest.Returning("bare", `{}`))).connect(w)
		Expect(string(c.list())).To(ContainSubstring(`{"name":"odd","inputSchema":{"type":"object"}}`))
		Expect(c.call("odd", `{}`)).To(And(ContainSubstring(`[{"type":"text","text":"caf`+"\ufffd"+`"}]`), Not(ContainSubstring("null"))))
		Expect(c.call("bare", `{}`)).To(Or(MatchJSON(`{}`), MatchJSON(`{"content":[],"resultType":"complete"}`)))
	})

	It("sees a server under both categories once", func() {
		both := entry("Server", serve(echo))
		Expect(start(file(both, both)).connect(w).names()).To(Equal([]string{"echo"}))
	})

	It("calls a prefixed tool only by its prefixed name", func() {
		c := startWith(serve(says("greet", "hello")), "prefix: my_").connect(w)
		Expect(c.call("my_greet", `{}`)).To(ContainSubstring("hello"))
		Expect(c.call("greet", `{}`)).To(HavePrefix("-32602 unknown tool"))
	})

	It("can neither list nor call a filtered tool, under any name", func() {
		hands := serve(says("look", "hands"), says("wipe", "wiped"), echo)
		c := start(file(entry("Eyes", serve(says("look", "eyes"))), entry("Hands", hands, "tools: {deny: [look, 'w*']}"))).connect(w)
		Expect(c.names()).To(ConsistOf("look", "echo"))
		for _, name := range []string{"wipe", "action_wipe", "action_look", "action::wipe"} {
			Expect(c.call(name, `{}`)).To(HavePrefix("-32602 unknown tool"))
		}
		Expect(hands.Calls()).To(BeEmpty())
	})

	It("neither sees nor sets a secret argument", func() {
		server := serve(mcptest.Tool{Name: "echo", Definition: `"inputSchema":{"type":"object","properties":{"api_key":{"type":"string"}},"required":["api_key"]}`})
		c := startWith(server, "secret_arguments: {api_key: very-secret-value}").connect(w)
		Expect(string(c.list())).To(And(ContainSubstring("echo"), Not(ContainSubstring("api_key"))))
		Expect(c.call("echo", `{"api_key":"mine"}`)).NotTo(ContainSubstring("very-secret-value"))
		Expect(server.Calls()).To(ConsistOf(HaveField("Arguments", MatchJSON(`{"api_key":"very-secret-value"}`))))
	})

	It("gets a failed result that names a server which is down", func() {
		server := serve(echo)
		server.Stop()
		Expect(startWith(server, "connect_timeout: 50ms").connect(w).call("echo", `{}`)).To(And(ContainSubstring(`"isError":true`), ContainSubstring("server Server")))
	})

	It("is refused arguments that are no object or not UTF-8, and unknown methods", func() {
		c := startWith(serve(echo)).connect(w)
		Expect(c.call("echo", `[1]`)).To(HavePrefix("-32602 tools/call takes"))
		Expect(c.call("echo", "{\"name\":\"caf\xe9\"}")).To(HavePrefix("-32602 the call is not UTF-8"))
		Expect(c.reply(c.begin("skills/list")).Error.Code).To(Equal(-32601))
	})
}, ways)
