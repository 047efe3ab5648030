package main

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

var _ = Describe("An MCP client's list of servers", func() {
	var u user
	var one, two string
	BeforeEach(func() {
		saying := func(name, text string) mcptest.Tool {
			return mcptest.Tool{Name: name, Run: func(context.Context, mcptest.Call) string { return mcptest.Text(text) }}
		}
		entry := func(name string, tools ...mcptest.Tool) string {
			line := mcptest.StartStdio(GinkgoTB(), mcptest.Sessions, tools...).Command()
			var words []byte
			for _, word := range line[1:] {
				words = fmt.Appendf(words, "%q,", word)
			}
			return fmt.Sprintf(`%q: {"command": %q, "args": [%s], "disabledTools": ["erase"]},`, name, line[0], words)
		}
		u = newUser()
		one = entry("one", saying("search", "from one"), saying("erase", "erased"))
		two = entry("two", saying("search", "from two"), saying("fetch", "fetched"))
	})
	call := func(tool string) outcome { return u.run("exec", "--config", "mcp.json", tool) }

	It("keeps two servers' tools apart, and takes a tool's own name where only one has it", func() {
		u.write("mcp.json", `{"mcpServers": {`+one+two+`}}`)
		Expect(call("two__search").Out).To(ContainSubstring("from two"))
		Expect(call("fetch").Out).To(ContainSubstring("fetched"))
		ambiguous := call("search")
		Expect(ambiguous.Out + ambiguous.Err).To(ContainSubstring("call one__search or two__search"))
		Expect(call("erase")).To(exitWith(2, "unknown tool"))
	})

	It("serves the others while a server lacks a variable, and guesses no name that it may have", func() {
		u.write("mcp.json", `{"servers": {"zero": {"command": "c", "env": {"K": "${input:key}"}},`+two+`}}`)
		Expect(u.run("validate", "mcp.json").Out).To(ContainSubstring("SAUCER_INPUT_KEY"))
		Expect(call("two__fetch").Out).To(ContainSubstring("fetched"))
		unsure := call("fetch")
		Expect(unsure.Out + unsure.Err).To(ContainSubstring("call two__fetch if you mean that one"))
	})

	It("is followed as it changes", func() {
		u.write("mcp.json", `{"mcpServers": {`+one+`}}`)
		cmd := u.command("router", "--stdio", "--config", "mcp.json")
		in, err := cmd.StdinPipe()
		Expect(err).NotTo(HaveOccurred())
		router, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { router.Terminate().Wait() })

		fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`)
		Eventually(router).Should(gbytes.Say("serverInfo"))
		fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"+`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
		Eventually(router).Should(gbytes.Say("one__search"))
		u.write("mcp.json", `{"mcpServers": {`+two+one+`}}`)
		Eventually(router.Err).Should(gbytes.Say("applied the changed file"))
		fmt.Fprintln(in, `{"jsonrpc":"2.0","id":3,"method":"tools/list"}`)
		Eventually(router).Should(gbytes.Say("two__search.*one__search"))
	})
})
