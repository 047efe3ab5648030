package screens_test

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/activity"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

func waitingFor(tool string) OmegaMatcher {
	return And(HaveField("Tool", tool), HaveField("State", activity.Waiting),
		HaveField("WaitingFor", ContainSubstring("pilot")))
}

var _ = Describe("A takeover", func() {
	var (
		m         *machine
		keys      string
		gateAudit *gbytes.Buffer
		drainGate func() error
	)
	succeeding := HaveField("Status", router.Success)

	BeforeEach(func() {
		m, gateAudit = newMachine(5), gbytes.NewBuffer()
		var address string
		// No router here has this proof, so the gate writes down all that it takes for a call.
		address, drainGate = m.behindGate(gate.Options{Audit: gateAudit, Routers: token.Fixed("a-proof")})
		keys = keysOf(address)
	})

	It("holds up the actions of another router, which are told why and leave their slot to tools that go on", func() {
		pilot, agent := start(keys, usualGrants()).as("pilot"), start(keys+", max_concurrency: 1", router.Options{})
		t := pilot.takeOver("")
		Expect(pilot.screen("").Header.Get(watch.TakenByHeader)).To(Equal("pilot"))
		toldFirst, first := agent.act("screen_click")
		Eventually(toldFirst).Should(Receive(And(HavePrefix(watch.WaitingFor), ContainSubstring("pilot"))))
		toldSecond, second := agent.act("screen_key")
		Eventually(toldSecond).Should(Receive(ContainSubstring("pilot")))
		Expect(agent.run("", "wait")).To(succeeding)
		Expect(agent.commands()).To(ContainElements(waitingFor("screen_click"), waitingFor("screen_key")))
		Expect(pilot.commands()).To(ConsistOf(And(HaveField("Takeover", true), HaveField("Server", "desk"))))
		Expect(pilot.typeInto(t, "a password")).To(HaveField("Status", http.StatusNoContent))

		t.handBack()
		Eventually(first).Should(Receive(succeeding))
		Eventually(second).Should(Receive(succeeding))
		Expect(m.notes()).To(Equal([]string{"typed a password", "all up", "screen_click", "screen_key"}))
	})

	It("fails an action whose timeout passes with the truth, also one that waited for a slot", func() {
		start(keys, usualGrants()).as("pilot").takeOver("")
		agent := start(keys+", max_concurrency: 1, timeout: 5s", router.Options{})
		_, first := agent.act("screen_click")
		_, second := agent.act("screen_key")
		truth := HaveField("Error", And(ContainSubstring("pilot"), Not(ContainSubstring("may have run"))))
		Eventually(first).Should(Receive(truth))
		Eventually(second).Should(Receive(truth))
		Expect(m.notes()).To(BeEmpty())
	})

	It("is on record at its start and its end, without what was typed and without a line for any frame", func() {
		pilot := start(keys, usualGrants()).as("pilot")
		t := pilot.takeOver("")
		Eventually(pilot.records).Should(gbytes.Say(`"caller":"pilot".*"server":"desk","tool":"takeover/start"`))
		Expect(pilot.typeInto(t, "hunter2")).To(HaveField("Status", http.StatusNoContent))
		Expect(pilot.screen("")).To(showing(5))
		t.handBack()
		Eventually(pilot.records).Should(gbytes.Say(`"caller":"pilot".*"tool":"takeover","status":"success".*"duration_us"`))
		Expect(pilot.recorded()).NotTo(ContainSubstring("hunter2"))
		Expect(strings.Count(pilot.recorded(), `"msg":"command"`)).To(Equal(2))
		Eventually(gateAudit).Should(gbytes.Say(`"takeover/start","person":"pilot"}`))
		Eventually(gateAudit).Should(gbytes.Say(`"takeover","person":"pilot","duration_us"`))
		Expect(strings.Count(string(gateAudit.Contents()), "\n")).To(Equal(2))
		Expect(string(gateAudit.Contents())).NotTo(ContainSubstring("hunter2"))
		Expect(pilot.typeInto(t, "late")).To(HaveField("Status", http.StatusGone))
	})

	It("is one person's, and needs its grant", func() {
		s := start(keys, usualGrants())
		Expect(s.as("viewer").tryTakeover("")).To(answering(http.StatusForbidden, "console.takeOver"))
		t := s.as("pilot").takeOver("")
		Expect(s.as("viewer").typeInto(t, "x")).To(HaveField("Status", http.StatusGone))
		Expect(start(keys, router.Options{}).tryTakeover("")).To(answering(http.StatusConflict, "pilot"))
		Expect(s.as("pilot").ask(http.MethodPost, "/v1/takeovers/"+t.id, `{"events":"hunter2"}`)).
			To(And(HaveField("Status", http.StatusBadRequest), HaveField("Body", Not(ContainSubstring("hunter2")))))
		Expect(m.notes()).To(BeEmpty())
	})

	It("ends for an ungranted holder when a granted person comes", func() {
		t := start(keys, router.Options{}).takeOver("")
		start(keys, usualGrants()).as("pilot").takeOver("")
		Eventually(t.ended).Should(Receive(ContainSubstring("why")))
	})

	DescribeTable("has been released by the time that it says that it has ended", func(end func(site), why string) {
		pilot := start(keys, usualGrants()).as("pilot")
		t := pilot.takeOver("")
		end(pilot)
		Eventually(t.ended).Should(Receive(ContainSubstring(why)))
		Expect(start(keys, router.Options{}).screen("")).To(showing(5))
	},
		Entry("with its grant", func(s site) { s.ApplyPolicy(granting("watch: [pilot]")) }, "console.takeOver"),
		Entry("with its caller", func(s site) { s.ApplyPolicy(&policy.Policy{}) }, "removed from the policy"),
		Entry("with its entry", func(s site) { s.Apply(parse("type: http, unavailable: gone")) }, "gone"),
		Entry("with a drain", func(s site) { s.drain() }, "shutting down"),
		Entry("with its router", func(s site) { s.Close() }, "shutting down"),
	)

	It("does not keep its gate from draining while an action waits", func() {
		t := start(keys, usualGrants()).as("pilot").takeOver("")
		told, outcome := start(keys, router.Options{}).act("screen_click")
		Eventually(told).Should(Receive())
		Expect(drainGate()).To(Succeed())
		Eventually(outcome).Should(Receive(succeeding))
		Eventually(t.ended).Should(Receive())
	})

	It("ends by itself when its router is killed, which has left a trace", func(ctx SpecContext) {
		child, audit := exec.CommandContext(ctx, os.Args[0]), gbytes.NewBuffer()
		child.Env, child.Stderr = append(os.Environ(), childVariable+"="+keys), audit
		_, err := child.StdinPipe()
		Expect(err).NotTo(HaveOccurred())
		out, err := child.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(child.Start()).To(Succeed())
		url, err := bufio.NewReader(out).ReadString('\n')
		Expect(err).NotTo(HaveOccurred())
		doomed := site{url: strings.TrimSpace(url)}
		Expect(doomed.typeInto(doomed.takeOver(""), "x")).To(HaveField("Status", http.StatusNoContent))
		told, outcome := start(keys, router.Options{}).act("screen_click")
		Eventually(told).Should(Receive())
		Eventually(audit).Should(gbytes.Say("takeover/start"))

		Expect(child.Process.Kill()).To(Succeed())
		Expect(child.Wait()).NotTo(Succeed())
		Eventually(outcome).Should(Receive(succeeding))
		Expect(m.notes()).To(Equal([]string{"typed x", "all up", "screen_click"}))
	})
})
