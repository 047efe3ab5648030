package screens_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/door/aip"
	"github.com/saucer-mcp/saucer/internal/door/aip/aiptest"
	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

const agentsKey = "the-key-of-the-agents"

// joinAgentServer returns an Agent Server's end of its connection with a router.
func (s site) joinAgentServer() *aiptest.Device {
	GinkgoHelper()
	server := aiptest.New(agentsKey)
	listener := httptest.NewServer(server)
	DeferCleanup(listener.Close)
	address, err := aip.ParseAddress("ws" + strings.TrimPrefix(listener.URL, "http") + "/ws?token=" + agentsKey)
	Expect(err).NotTo(HaveOccurred())
	options := aip.Options{Address: address, ClientID: "desk", Platform: "linux", Log: slog.New(slog.DiscardHandler)}
	life, shutDown := context.WithCancel(context.Background())
	plan, cutOff := drain.After(life, time.Hour)
	done := make(chan struct{})
	go func() {
		defer close(done)
		aip.New(s.Router, options).Run(plan)
	}()
	DeferCleanup(func() {
		shutDown()
		cutOff()
		Eventually(done).Should(BeClosed())
	})
	Eventually(server.Devices).Should(ContainElement("desk"))
	return server.Device("desk")
}

var _ = Describe("A screen that is taken over", func() {
	var (
		m    *machine
		keys string
	)
	BeforeEach(func() {
		m = newMachine(5)
		address, _ := m.behindGate(gate.Options{})
		keys = keysOf(address)
	})
	refused := answering(http.StatusConflict, watch.NotShown)

	It("is shown to another router's tool only as it is handed back, within that router's limits", func() {
		t := start(keys, usualGrants()).as("pilot").takeOver("")
		// This router greets the server, and lists its tools, during the takeover.
		agent := start(keys+", max_concurrency: 1", router.Options{})
		toldFirst, first := agent.act("screen_capture")
		Eventually(toldFirst).Should(Receive(And(HavePrefix(watch.WaitingFor), ContainSubstring("pilot"))))
		toldSecond, second := agent.act("screen_capture")
		Eventually(toldSecond).Should(Receive(ContainSubstring("pilot")))
		Expect(agent.commands()).To(HaveExactElements(waitingFor("screen_capture"), waitingFor("screen_capture")))
		Expect(agent.run("", "wait").Error).To(BeEmpty())

		m.width.Store(6)
		t.handBack()
		seen := HaveField("Value", ContainSubstring(`"6"`))
		Eventually(first).Should(Receive(seen))
		Eventually(second).Should(Receive(seen))
	})

	It("tells those who get no progress why their timeout has passed, and stays healthy", func(ctx SpecContext) {
		start(keys, usualGrants()).as("pilot").takeOver("")
		agent := start(keys+", timeout: 5s", router.Options{})
		door := httptest.NewServer(httpdoor.New(agent.Router, httpdoor.Options{Tokens: token.Fixed(agentsKey)}))
		DeferCleanup(door.Close)
		device := agent.joinAgentServer()
		const why = ", because pilot has control of the screen: when they have handed back, "
		truths := map[string]string{
			"screen_capture": watch.NotShown + why + "send the call again, which is safe since it did nothing",
			"screen_click":   watch.NotRun + why + "look at the screen, and send it again",
		}
		id, err := device.Send(aiptest.Message{
			Type: "command", Session: "one", Agent: "Agent", Actions: []aiptest.Action{{ToolName: "screen_capture"}},
		})
		Expect(err).NotTo(HaveOccurred())
		var clients sync.WaitGroup
		for tool, truth := range truths {
			clients.Go(func() {
				defer GinkgoRecover()
				body := fmt.Sprintf(`{"agent_name":"Agent","commands":[{"tool_name":%q}]}`, tool)
				header := http.Header{"Authorization": {"Bearer " + agentsKey}, "Content-Type": {"application/json"}}
				Expect(send(ctx, http.MethodPost, door.URL+"/v1/execute", body, header)).To(answering(http.StatusOK, truth))
			})
		}
		clients.Wait()
		told := HaveField("Error", HaveValue(ContainSubstring(truths["screen_capture"])))
		Expect(device.Reply(ctx, id)).To(HaveField("Results", ConsistOf(told)))
		Expect(agent.Answering()).To(BeTrue())
		Expect(agent.Status()).To(ConsistOf(HaveField("Roots", ConsistOf(HaveField("Servers",
			ConsistOf(And(HaveField("State", upstream.Ready), HaveField("LastError", BeEmpty()))))))))
		Expect(m.notes()).To(BeEmpty())
	}, SpecTimeout(2*time.Minute))

	It("is seen live by those with a grant, and not by a token that could otherwise capture it", func() {
		s := start(keys, usualGrants())
		Expect(s.as("alice").screen("")).To(showing(5))
		t := s.as("pilot").takeOver("")
		Expect(s.as("pilot").screen("")).To(showing(5))
		Expect(start(keys, usualGrants()).as("viewer").screen("")).To(showing(5))
		Expect(s.as("alice").screen("")).To(refused)
		Expect(s.as("alice").screen("granted=true")).To(HaveField("Status", http.StatusBadRequest))
		Expect(start(keys, router.Options{}).screen("")).To(refused)
		t.handBack()
		Eventually(s.as("alice").screen).WithArguments("").Should(showing(5))
	})

	It("is seen by its person, and not by an agent that bears the same token", func() {
		agent := start(keys, router.Options{})
		person := agent
		person.viewer = "a-secret-of-the-console"
		person.takeOver("")
		Expect(person.screen("")).To(showing(5))
		Expect(agent.screen("")).To(refused)
		agent.viewer = strings.Repeat("x", 600)
		Expect(agent.screen("")).To(answering(http.StatusBadRequest, watch.ViewerHeader))
	})

	It("is seen at its router by a person who has given no secret", func() {
		person := start(keys, router.Options{})
		person.takeOver("")
		Expect(person.screen("")).To(showing(5))
		Expect(start(keys, router.Options{}).screen("")).To(refused)
	})

	It("is seen by an approver while a command for it waits, and not by that command's caller", func() {
		rules, err := policy.Parse("policy.yaml", []byte(`
callers: [{name: alice, token: the-long-token-of-alice}, {name: bob, token: the-long-token-of-bob}]
rules: [{when: 'tool == "screen_click"', action: Ask, approvers: [alice, bob]}]`))
		Expect(err).NotTo(HaveOccurred())
		desk := &approvals.Desk{}
		s := start(keys, router.Options{Policy: rules, Approvals: desk})
		start(keys, usualGrants()).as("pilot").takeOver("")
		Expect(s.as("bob").screen("")).To(refused)

		_, outcome := s.as("alice").act("screen_click")
		Eventually(desk.Len).Should(Equal(1))
		Expect(s.as("bob").screen("")).To(showing(5))
		Expect(s.as("alice").screen("")).To(refused)
		Expect(desk.Answer(identityOf("bob"), desk.List(identityOf("bob"))[0].ID, approvals.Answer{})).To(Succeed())
		Eventually(outcome).Should(Receive())
		Expect(s.as("bob").screen("")).To(refused)
	})
})
