//go:build linux

package console_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("saucer console", Ordered, func() {
	var m machine
	BeforeAll(func() { m = newMachine() })

	DescribeTable("says what to do", func(advice string, args ...string) {
		refused := m.start("", append([]string{"console"}, args...)...)
		Eventually(refused).Should(gexec.Exit(2))
		Expect(refused.log()).To(ContainSubstring(advice))
		Expect(refused.Out.Contents()).To(BeEmpty())
	},
		Entry("without a router", `start "saucer router"`),
		Entry("about an address that others can reach", "ssh -L 8701:127.0.0.1:8701", "--listen", "0.0.0.0:8701"),
		Entry("about a file that is missing", "missing.yaml", "--config", "missing.yaml"),
	)

	It("tells its servers which file it serves, so that a router of the same file does not start", func() {
		const servers = `{"servers": {"s": {"command": "sh", "args": ["-c", "printenv SAUCER_ROUTERS_ABOVE >> above"]}}}`
		m.start("", "console", "--no-browser", "--config", m.write("own.json", servers))
		Eventually(os.ReadFile).WithArguments(filepath.Join(m.home, "above")).Should(ContainSubstring("own.json"))
	})

	It("opens the browser on the link that it prints", func() {
		browser := m.write("browser", "#!/bin/sh\nprintf %s \"$1\" > opened\n")
		Expect(os.Chmod(browser, 0o700)).To(Succeed())
		withBrowser := m
		withBrowser.browser = browser
		c := console{process: withBrowser.start("", "console", "--config", m.write("mcp.yaml", "Agent: {default: {}}"))}
		Eventually(os.ReadFile).WithArguments(filepath.Join(m.home, "opened")).Should(BeEquivalentTo(c.link()))
	})
})
