package router_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

var _ = Describe("While the first of two servers does not answer", func() {
	var (
		first, second *mcptest.Server
		opts          router.Options
	)
	file := func(keys ...string) string {
		return actions(entry("First", first, append(keys, "connect_timeout: 0.2")...), entry("Second", second, patient))
	}
	BeforeEach(func() {
		first, second = serve(says("who", "first")), serve(says("who", "second"), echo)
		opts = router.Options{StateDir: GinkgoT().TempDir()}
	})

	Describe("and never has", func() {
		BeforeEach(func() { first.Stop() })

		DescribeTable("no action goes to the second unasked", func(keys ...string) {
			r := startWith(file(keys...), opts)
			Expect(r.run("who")).To(failWith("was not sent", "server First", `"namespace": "Second"`, "list_tools", `"prefix"`))
			r.run("list_tools", `{"peek":true}`)
			Expect(string(r.run("list_tools", `{"name_ends":"cho"}`).Value)).To(
				And(ContainSubstring(`"echo"`), Not(ContainSubstring(`"who"`))))
			Expect(r.run("list_tools", `{"name_ends":"nothing"}`)).To(succeedWith(`[]`))
			r.on(process("other"), command("list_tools"))
			Expect(r.run("echo")).To(failWith("was not sent"))
			Expect(second.Calls()).To(BeEmpty())
		}, Entry("since it is down"), Entry("since it lacks its token", `auth: "${NOT_SET_ANYWHERE}"`))

		It("one goes there that names it, or that was listed to the computer", func() {
			r := startWith(file(), opts)
			Expect(r.on(agent, router.Command{ToolName: "who", Namespace: "Second"})).To(succeedWith(`"second"`))
			Expect(r.on(agent, router.Command{ToolName: "who", Namespace: "First"})).To(failWith("server First"))
			Expect(r.on(agent, router.Command{ToolName: "who", Namespace: "Secnd"})).To(failWith(`did you mean "Second"`))
			r.keys()
			Expect(r.run("who")).To(succeedWith(`"second"`))
		})

		It("a prefix, or another category, leaves no doubt", func() {
			Expect(start(file("prefix: first_")).run("who")).To(succeedWith(`"second"`))
			Expect(start(both(entry("First", first), entry("Second", second))).run("who")).To(succeedWith(`"second"`))
		})
	})

	DescribeTable("its tools stay its own, and others' do not wait for it", func(learn func()) {
		learn()
		first.Stop()
		r := startWith(file(), opts)
		Expect(r.keys()).To(ContainElement("action::who"))
		Expect(r.run("who")).To(failWith("server First", "was not sent"))
		Expect(r.on(process("other"), command("echo"))).To(succeedWith(`{}`))

		r.Apply(parse(actions(entry("First", first, "connect_timeout: 600"), entry("Second", second))))
		Eventually(r.begin("whoo")).Should(Receive(failWith("unknown tool", `"who"`)))
		first.Start()
		Expect(r.run("who")).To(succeedWith(`"first"`))
	},
		Entry("by an earlier run", func() {
			r := startWith(file(), opts)
			Eventually(r.Answering).Should(BeTrue())
			r.Close()
		}),
		Entry("by the operator", func() {
			opts.KnownToolsFile = filepath.Join(GinkgoT().TempDir(), mcpfile.KnownToolsFile)
			known := `{"servers":[{"tools":["who"],"entries":[{"agent":"Agent","root":"default","tool_type":"action","namespace":"First"}]}]}`
			Expect(os.WriteFile(opts.KnownToolsFile, []byte(known), 0o600)).To(Succeed())
		}),
	)
})

var _ = It("A command that names its namespace reaches a tool that an earlier server hides", func() {
	r := start(actions(entry("First", serve(says("who", "first"))), entry("Second", serve(says("who", "second")))))
	Expect(r.on(agent, router.Command{ToolName: "who", Namespace: "Second"})).To(succeedWith(`"second"`))
	Expect(r.on(agent, router.Command{ToolName: "list_tools", Namespace: "Second"}).Value).To(ContainSubstring("action::who"))
})
