//go:build linux

package console_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/saucer-mcp/saucer/test/needs"
)

var _ = Describe("The console", needs.System, Ordered, ContinueOnFailure, func() {
	var (
		s       *site
		browser context.Context
		t       *tab
	)
	BeforeAll(func() {
		s = startSite()
		browser = startChromium()
	})
	BeforeEach(func() {
		t = openTab(browser, s.console.link())
		t.shows("[data-server=Desktop][data-state=ready]")
	})
	const shell = "execute_command"

	It("shows the desktop as it changes, and holds no router's token", func() {
		Expect(evaluate[string](t, "location.href")).NotTo(ContainSubstring("key"))
		t.openDesk()
		Expect(t.isRed(100, 100)()).To(BeFalse())
		square := s.display.showSquare()
		Eventually(t.isRed(100, 100)).Should(BeTrue())

		s.display.slide(square)
		first, began := t.frames(), time.Now()
		Eventually(t.frames).WithPolling(250 * time.Millisecond).Should(BeNumerically(">", first+40))
		AddReportEntry("frames a second", fmt.Sprintf("%.1f", float64(t.frames()-first)/time.Since(began).Seconds()))
		held := evaluate[string](t, "JSON.stringify([localStorage, sessionStorage, document.body.outerHTML])")
		Expect(held).NotTo(ContainSubstring("the-token-of"))
	})

	It("lets a person type while an agent's look, and an action from another router, wait and then run", func() {
		const password = "Correct horse 7!"
		Expect(os.WriteFile(filepath.Join(s.workspace, "login.txt"), nil, 0o600)).To(Succeed())
		s.otherAgent("run_shell", "bash_command=mousepad login.txt").succeeds()
		t.openDesk()
		ended := len(s.router.takeovers())
		t.takeOver()
		began := time.Now()

		action := s.otherAgent("screen_type", "text= and the agent")
		Expect(action.logged(`waiting for a person(.*)`)[0]).To(ContainSubstring("alice"))
		look := s.agent("screen_capture", "-o", "json")
		Expect(look.logged(`waiting for a person(.*)`)[0]).To(ContainSubstring("alice"))
		t.click(screenWidth/2, screenHeight/2)
		t.keys(password)
		Expect(action).NotTo(gexec.Exit())
		Expect(look).NotTo(gexec.Exit())
		held := time.Since(began)
		t.handBack()
		action.succeeds()
		look.succeeds()
		Expect(strings.Count(action.log(), "waiting for a person")).To(Equal(1))
		s.otherAgent("screen_key", "keys=ctrl+s").succeeds()
		Eventually(s.file("login.txt")).Should(Equal(password + " and the agent"))
		x, y := s.display.pointer()
		Expect([]int{x - screenWidth/2, y - screenHeight/2}).To(HaveEach(BeNumerically("~", 0, 2)))

		By("auditing who had control and for how long, and nothing that they typed")
		Eventually(s.router.takeovers).Should(HaveLen(ended + 1))
		line := s.router.takeovers()[ended]
		Expect(line.Get("caller").String()).To(Equal("alice"))
		Expect(line.Get("duration_us").Int()).To(BeNumerically(">=", held.Microseconds()))
		logs := s.router.log() + s.console.log() + s.desktop.log()
		Expect(logs).NotTo(Or(ContainSubstring("horse"), ContainSubstring("KeyH")))
	})

	It("says why an action waits, and releases a held key when the page closes", func() {
		t.openDesk()
		t.takeOver()
		t.hold("Shift")
		Eventually(s.display.keysDown).Should(Equal(1))
		action := s.agent("screen_move", "x=5", "y=5")
		Eventually(t.text("[data-tool=screen_move][data-state=waiting]")).Should(ContainSubstring("alice"))

		t.close()
		Eventually(s.display.keysDown).Should(BeZero())
		action.succeeds()
	})

	It("keeps a takeover through all views, until the person hands back", func() {
		const sign = "header [data-notice=takeover]"
		t.openDesk()
		t.takeOver()
		t.hold("Shift")
		Eventually(s.display.keysDown).Should(Equal(1))
		action := s.agent("screen_move", "x=6", "y=6")
		t.shows("[data-tool=screen_move][data-state=waiting]")
		for _, away := range []string{"button[data-tab=jobs]", `a[href="#/approvals"]`, `a[href^="#/history"]`} {
			t.activate(away)
			Eventually(t.text(sign)).Should(ContainSubstring("You have control of Desktop of Desk"))
			Eventually(s.display.keysDown).Should(BeZero())
			t.activate(sign + " a")
			t.shows("[data-control=you]")
		}
		t.activate(`a[href="#/approvals"]`)
		t.shows(sign)
		Consistently(action, time.Second).ShouldNot(gexec.Exit())
		t.activate(sign + " button")
		action.succeeds()
		Eventually(t.count(sign)).Should(BeZero())
		Expect(t.text("#announcer")()).To(Equal("You have handed back."))
	})

	It("says who has control after a refused takeover", func() {
		t.openDesk()
		t.takeOver()
		second := openTab(browser, s.console.link())
		second.openDesk()
		second.shows("[data-control=other]")
		second.press("button[data-action=take-over]:enabled")
		second.shows("[data-notice=takeover-lost]")
		Expect(second.text("[data-control]")()).To(And(ContainSubstring("alice has control"),
			Not(ContainSubstring("The agent has control")), Not(ContainSubstring("may look and act"))))
		Expect(second.text("#announcer")()).To(Equal("You could not take over."))
	})

	It("shows all of a message about refused input, and of the hint, in a narrow window", func() {
		t.do(chromedp.EmulateViewport(1024, 700))
		t.openDesk()
		t.takeOver()
		evaluate[bool](t, `{
			const clipboardData = new DataTransfer();
			clipboardData.setData("text/plain", "x".repeat(10001));
			document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData }))
		}`)
		Eventually(t.text(".refused")).ShouldNot(BeEmpty())
		Expect(evaluate[[]bool](t, `[...document.querySelectorAll(".refused, .hint, .screen > footer")]
			.map(e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight + 2)`)).
			To(Equal([]bool{true, true, true}))
	})

	It("says beforehand why a token cannot take over", func() {
		t = openTab(browser, s.startConsole(agentToken, "--url", "http://"+s.routerAddress).link())
		t.openDesk()
		Eventually(t.text("[data-notice=no-takeover]")).Should(ContainSubstring(`add "agent" to console.takeOver`))
		t.shows("button[data-action=take-over]:disabled")
	})

	It("names console.watch only to those whom it would show more", func() {
		hint := func(token, address string) string {
			page := openTab(browser, s.startConsole(token, "--url", "http://"+address).link())
			page.activate(`a[data-computer^="agent"]`)
			Eventually(page.text("[aria-label=Commands]")).Should(ContainSubstring("No commands yet"))
			return page.text("[aria-label=Commands]")()
		}
		Expect(hint(agentToken, s.routerAddress)).To(ContainSubstring("console.watch"))
		Expect(hint(aliceToken, s.routerAddress)).NotTo(ContainSubstring("console.watch"))
		Expect(hint(routerToken, s.other.address())).NotTo(ContainSubstring("console.watch"))
	})

	It("shows a job's progress on one line", func() {
		s.agent("job_start", `command=printf '10%%\r50%%\r100%%\r\nworking\r\033[Kdone'`).succeeds()
		t.openDesk()
		t.press("button[data-tab=jobs]")
		Eventually(t.text("[data-output]")).Should(Equal("100%\ndone"))
	})

	It("approves one command and denies another, with a reason", func() {
		t.press(`a[href^="#/approvals"]`)
		approved := s.agent(shell, "command=echo deploy 1 > approved.txt")
		Eventually(t.text("[data-arguments]")).Should(ContainSubstring("echo deploy 1 > approved.txt"))
		Eventually(t.frames).ShouldNot(BeZero())
		Expect(filepath.Join(s.workspace, "approved.txt")).NotTo(BeAnExistingFile())
		t.press("button[data-action=approve]:enabled")
		approved.succeeds()
		Expect(s.file("approved.txt")()).To(Equal("deploy 1\n"))
		Eventually(t.count("button[data-approval]")).Should(BeZero())

		denied := s.agent(shell, "command=echo deploy 2 > denied.txt # "+markup)
		t.press("button[data-approval]")
		t.shows("[data-open-approval]:focus")
		Eventually(t.text("[data-arguments]")).Should(ContainSubstring("denied.txt # <img id=planted"))
		t.reach("input[name=reason]")
		t.keys("not on a Friday")
		t.press("button[data-action=deny]:enabled")
		Eventually(denied).Should(gexec.Exit(1))
		Expect(string(denied.Out.Contents()) + denied.log()).To(ContainSubstring("not on a Friday"))
		Expect(filepath.Join(s.workspace, "denied.txt")).NotTo(BeAnExistingFile())
	})

	It("records commands with their screenshots, and saves a batch that saucer exec runs", func() {
		downloads := GinkgoT().TempDir()
		Expect(chromedp.CallBrowser(t.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
			Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloads,
		})).Error().NotTo(HaveOccurred())
		t.openDesk()
		t.press(`a[href^="#/history"]`)
		t.press("button[data-action=record]")
		t.shows("button[data-action=record][aria-checked=true]")
		s.agent(shell, `command=echo once >> recorded.txt # \u003e`).succeeds()
		s.agent("screen_capture", "-o", "json").succeeds()
		Eventually(func() int {
			return evaluate[int](t, `document.querySelector("[data-contents] img")?.naturalWidth ?? 0`)
		}).Should(Equal(screenWidth))
		t.press("button[data-action=choose-all]:enabled")
		t.press("button[data-action=save-batch]:enabled")
		batch := filepath.Join(downloads, "batch.json")
		Eventually(batch).Should(BeARegularFile())
		Expect(os.ReadFile(batch)).To(ContainSubstring(`echo once >> recorded.txt # \\u003e`))

		s.start(agentToken, "exec", "--url", "http://"+s.routerAddress, "-o", "json", "-f", batch).succeeds()
		Expect(s.file("recorded.txt")()).To(Equal("once\nonce\n"))
	})

	It("tries a tool from its form, and shows hostile names and output as text", func() {
		planted := func() bool { return evaluate[bool](t, `"planted" in window`) }
		Expect(t.text("body")()).To(And(
			ContainSubstring("agent"+markup), ContainSubstring("server"+markup), ContainSubstring("cause"+markup)))
		Expect(planted()).To(BeFalse())

		Expect(os.WriteFile(filepath.Join(s.workspace, "hostile.txt"), []byte(markup), 0o600)).To(Succeed())
		s.agent("job_start", "command=cat hostile.txt").succeeds()
		t.openDesk()
		t.press("button[data-tab=jobs]")
		Eventually(t.text("[data-output]")).Should(ContainSubstring(markup))
		Expect(planted()).To(BeFalse())

		t.press(`a[href^="#/tools"]`)
		t.reach("input[type=search]")
		t.keys(shell)
		t.press("button[data-tool=" + shell + "]")
		t.reach(`[name="arg:command"]`)
		t.keys("cat hostile.txt")
		t.press("button[data-action=run]")
		Eventually(t.text("[data-result=success]")).Should(ContainSubstring("<img id=planted"))
		Expect(planted()).To(BeFalse())
	})

	It("survives a restart of the router, which ends a takeover", func() {
		t.openDesk()
		t.takeOver()
		t.hold("Shift")
		Eventually(s.display.keysDown).Should(Equal(1))
		t.expectOutage()
		s.router.Kill().Wait()
		t.shows("[data-notice=disconnected]")
		t.shows("[data-notice=takeover-lost]")
		Expect(t.text("#announcer")()).To(Equal("You no longer have control."))
		s.startRouter()
		Eventually(s.display.keysDown).Should(BeZero())

		Eventually(t.count("[data-notice=disconnected]")).Should(BeZero())
		s.display.showSquare()
		Eventually(t.isRed(100, 100)).Should(BeTrue())
		s.agent("screen_scroll", "x=300", "y=300").succeeds()
		t.shows("[data-tool=screen_scroll][data-status=success]")
		t.takeOver()
		t.handBack()
	})

	It("runs a router of its own for --config, whose takeover ends when the console stops", func() {
		own := s.startConsole("", "--config", s.config)
		t = openTab(browser, own.link())
		t.shows("[data-server=Desktop][data-state=ready]")
		before, err := os.ReadFile(s.config)
		Expect(err).NotTo(HaveOccurred())
		s.write("secret/mcp.yaml", string(before)+"Added: {default: {action: [{namespace: New, unavailable: soon}]}}\n")
		t.shows("[data-server=New]")

		t.openDesk()
		t.takeOver()
		t.hold("Shift")
		Eventually(s.display.keysDown).Should(Equal(1))
		t.expectOutage()
		Eventually(own.Interrupt()).Should(gexec.Exit(0))
		Expect(s.display.keysDown()).To(BeZero())
		t.shows("[data-notice=console-gone]")
		me, err := user.Current()
		Expect(err).NotTo(HaveOccurred())
		Expect(own.takeovers()).To(HaveLen(1))
		Expect(own.takeovers()[0].Get("caller").String()).To(Equal(me.Username))
	})

	It("shows a device's fault, and a server that has stopped behind its gate, with their causes", func() {
		const row = `[data-server=Bench][data-state="not ready"]`
		socket := filepath.Join(GinkgoT().TempDir(), "s")
		silent, err := new(net.ListenConfig).Listen(GinkgoT().Context(), "tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)
		devices := s.write("bench.yaml", fmt.Sprintf("vnc: {address: %q}", silent.Addr()))
		bench := s.start(desktopToken, "serve", "hardware", "--config", devices, "--socket", socket)
		Eventually(socket).Should(BeAnExistingFile())
		gate := s.start("", "gate", "--listen", "127.0.0.1:0", "--upstream", "unix://"+socket,
			"--token-file", s.write("secret/gate-token", desktopToken), "--drain-delay", "0s")
		config := s.write("secret/bench.yaml", fmt.Sprintf(
			`A: {default: {action: [{namespace: Bench, type: http, url: "http://%s/mcp", auth: %s}]}}`,
			gate.address(), desktopToken))
		t = openTab(browser, s.startConsole("", "--config", config).link())
		Eventually(t.text(row)).Should(ContainSubstring(silent.Addr().String()))

		bench.Signal(syscall.SIGSTOP)
		DeferCleanup(func() { bench.Kill() })
		Eventually(t.text(row)).Should(ContainSubstring("it has not answered within"))

		bench.Kill().Wait()
		stopped := time.Now()
		Eventually(t.text("[data-server=Bench]")).Should(ContainSubstring("no connection to the server"))
		AddReportEntry("time to show a stopped server", time.Since(stopped))
		Expect(t.text("[data-server=Bench]")()).NotTo(ContainSubstring("never answered"))
	})

	It("says what to do about a token that the router refuses", func() {
		refused := s.startConsole("a-token-that-nobody-has", "--url", "http://"+s.routerAddress)
		t = openTab(browser, refused.link())
		Eventually(t.text("[data-notice=forbidden]")).Should(ContainSubstring("--token-file"))
	})
})
