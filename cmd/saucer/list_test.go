package main

import (
	"context"
	"fmt"
	"runtime"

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

	It("serves the others while a server lacks a variable, also by their tools' own names", func() {
		u.write("mcp.json", `{"servers": {"zero": {"command": "c", "env": {"K": "${input:key}"}},`+two+`}}`)
		Expect(u.run("validate", "mcp.json").Out).To(ContainSubstring("SAUCER_INPUT_KEY"))
		Expect(call("two__fetch").Out).To(ContainSubstring("fetched"))
		Expect(call("fetch").Out).To(ContainSubstring("fetched"))
		absent := call("other")
		Expect(absent.Out + absent.Err).To(ContainSubstring("SAUCER_INPUT_KEY"))
	})

	It("guesses no name that a failing server may have, and says why it fails", func() {
		u.write("mcp.json", `{"servers": {"zero": {"command": "~/y.sh"},`+two+`}}`)
		unsure := call("fetch")
		Expect(unsure.Out + unsure.Err).To(ContainSubstring("call two__fetch if you mean that one"))
		Expect(unsure.Out + unsure.Err).To(ContainSubstring("write ${HOME}"))
	})

	It("has its disabled entries named by validate", func() {
		u.write("mcp.json", `{"servers": {"off": {"command": "c", "disabled": true}}}`)
		Expect(u.run("validate", "mcp.json").Out).To(ContainSubstring("mcp.json:1: server off is left out"))
	})

	Describe("that lists a router", func() {
		var program string
		BeforeEach(func() { program = u.command().Path })
		const args = `"router", "--stdio", "--config", "mcp.json"`
		const env = `"env": {"` + asSaucer + `": "1"}`
		stops := func(file string) {
			GinkgoHelper()
			u.write("mcp.json", file)
			got := u.run("tools", "--config", "mcp.json")
			Expect(got.Out + got.Err).To(ContainSubstring("lists its own router"))
		}

		It("stops its own, as an mcp.yaml does", func() {
			stops(fmt.Sprintf(`{"servers": {"me": {"command": %q, "args": [%s], `+env+`}}}`, program, args))
			stops(fmt.Sprintf(`A: {default: {action: [{type: stdio, command: %q, start_args: [%s], `+env+`}]}}`,
				program, args))
		})

		It("stops its own behind a wrapper", func() {
			if runtime.GOOS != "linux" {
				Skip("only Linux shows a process's ancestors")
			}
			const wrapped = `{"servers": {"me": {"command": %q, "args": [%s, %q, %s], ` + env + `}}}`
			stops(fmt.Sprintf(wrapped, "sh", `"-c", "\"$@\"; exit", "sh"`, program, args))

			u.write("mcp.json", fmt.Sprintf(wrapped, "env", `"-u", "SAUCER_ROUTERS_ABOVE"`, program, args))
			cmd := u.command("router", "--stdio", "--config", "mcp.json")
			_, err := cmd.StdinPipe()
			Expect(err).NotTo(HaveOccurred())
			router, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(func() { router.Terminate().Wait() })
			Eventually(router.Err).Should(gbytes.Say("lists its own router"))
		})

		It("uses one that has another file", func() {
			u.write("mcp.json", `{"servers": {`+two+`}}`)
			u.write("outer.json", fmt.Sprintf(`{"servers": {"in": {"command": %q, "args": [%s], `+env+`}}}`, program, args))
			Expect(u.run("exec", "--config", "outer.json", "in__two__fetch").Out).To(ContainSubstring("fetched"))
		})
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
		u.write("mcp.json", `{"mcpServers": {}}`)
		Eventually(router.Err).Should(gbytes.Say("applied the changed file"))
		fmt.Fprintln(in, `{"jsonrpc":"2.0","id":4,"method":"tools/list"}`)
		Eventually(router).Should(gbytes.Say(`"tools":\[\]`))
	})
})
