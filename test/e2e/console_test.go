//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"image/png"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

// page calls `kubectl saucer console` as its page does.
type page struct {
	ctx             context.Context
	origin, session string
}

// openConsole runs the console until the spec ends, and uses its link.
func (ns namespace) openConsole(args ...string) page {
	GinkgoHelper()
	ctx, stop := context.WithTimeout(context.Background(), 2*patience)
	args = append([]string{"console", "--no-browser"}, args...)
	cmd := exec.CommandContext(ctx, "kubectl", ns.pluginArgs(args...)...)
	cmd.Stderr = GinkgoWriter
	stdout, err := cmd.StdoutPipe()
	Expect(err).NotTo(HaveOccurred())
	Expect(cmd.Start()).To(Succeed())
	DeferCleanup(func() {
		stop()
		_ = cmd.Wait()
	})
	link, err := bufio.NewReader(stdout).ReadString('\n')
	Expect(err).NotTo(HaveOccurred())
	origin, key, _ := strings.Cut(strings.TrimSpace(link), "/#key=")
	p := page{ctx: ctx, origin: origin}
	answer := p.call(http.MethodPost, "/session", `{"key": "`+key+`"}`)
	Expect(answer.Code).To(Equal(http.StatusOK), answer.Body)
	p.session = gjson.Get(answer.Body, "session").Str
	return p
}

func (p page) call(method, path, body string) response {
	GinkgoHelper()
	request, err := http.NewRequestWithContext(p.ctx, method, p.origin+path, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Origin", p.origin)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+p.session)
	answer, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	Expect(err).NotTo(HaveOccurred())
	return response{Code: answer.StatusCode, Body: string(text)}
}

func (p page) screen(source, target string) response {
	GinkgoHelper()
	return p.call(http.MethodGet, "/r/"+url.PathEscape(source)+"/v1/screens/"+target, "")
}

// socket is a WebSocket of the console, with all that it has sent.
type socket struct {
	*websocket.Conn
	mu       sync.Mutex
	messages []json.RawMessage
}

func (p page) dial(path string, first map[string]string) *socket {
	GinkgoHelper()
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {p.origin}}}
	conn, _, err := websocket.Dial(p.ctx, p.origin+path, options) //nolint:bodyclose // The connection has the body.
	Expect(err).NotTo(HaveOccurred())
	conn.SetReadLimit(-1)
	first["session"] = p.session
	Expect(wsjson.Write(p.ctx, conn, first)).To(Succeed())
	s := &socket{Conn: conn}
	go func() {
		for {
			_, message, err := conn.Read(p.ctx)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.messages = append(s.messages, message)
			s.mu.Unlock()
		}
	}()
	return s
}

// sent returns a function that gives the data of one kind of event so far, from a source or from the console itself.
func (s *socket) sent(source, event string) func() []string {
	return func() (data []string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, raw := range s.messages {
			if message := gjson.ParseBytes(raw); message.Get("source").Str == source && message.Get("event").Str == event {
				data = append(data, message.Get("data").Raw)
			}
		}
		return data
	}
}

// includeOne matches the data of events, of which one has all these texts.
func includeOne(texts ...string) OmegaMatcher {
	var all []OmegaMatcher
	for _, text := range texts {
		all = append(all, ContainSubstring(text))
	}
	return ContainElement(And(all...))
}

var _ = It("The console lets a named caller watch an agent's leased desktop and take it over, and no other", func() {
	const target = "desk/ScreenExecutor?lease=writer"
	ns := newNamespace()
	ns.apply(
		`{apiVersion: v1, kind: Secret, metadata: {name: people},
			stringData: {alice: the-long-token-of-alice, bob: the-long-token-of-bob}}`,
		server("desk", `{desktop: {workspace: {ephemeral: {}}}, pool: {warm: 0}}`),
		`{apiVersion: saucer.dev/v1alpha1, kind: ComputerProfile, metadata: {name: lab}, spec: {
			callers: [{name: alice, tokenSecretRef: {name: people, key: alice}},
				{name: bob, tokenSecretRef: {name: people, key: bob}}],
			console: {takeOver: [alice]},
			agents: [{name: desk, roots: [{name: default, action: [{name: ScreenExecutor, serverRef: {name: desk}}]}]}]}}`,
		agentPod(),
	)
	alice := ns.openConsole("lab", "--caller=alice")
	events := alice.dial("/ws/events", map[string]string{})
	ns.waitReady("mcpserver/desk")
	a := ns.agent()

	By("showing the commands of a sidecar that has started since")
	a.bash("saucer exec --lease writer screen_move x=10 y=10")
	Eventually(events.sent("agent", "command")).Should(includeOne(`"tool":"screen_move"`, `"status":"success"`))
	Eventually(events.sent("", "cluster")).Should(includeOne(`"name":"desk"`, `"ready":true`))
	Eventually(events.sent("agent", "overview")).Should(includeOne(`"name":"writer@"`))

	By("showing its screen, and taking no lease for that")
	theirs := target + "@"
	frame := alice.screen("agent", theirs)
	Expect(frame.Code).To(Equal(http.StatusOK), frame.Body)
	Expect(png.DecodeConfig(strings.NewReader(frame.Body))).To(HaveField("Width", BeNumerically(">", 0)))
	Expect(alice.screen("agent", "desk/ScreenExecutor?lease=nobody")).To(HaveField("Code", http.StatusConflict))
	ns.awaitCounts("desk", 0, 1, 0)

	By("holding the agent's action for as long as the person has control")
	control := alice.dial("/ws/takeover", map[string]string{"source": "agent", "target": theirs})
	Eventually(control.sent("", "taken")).ShouldNot(BeEmpty())
	output := a.as("writer").start("screen_click x=20 y=20")
	Eventually(events.sent("agent", "command")).Should(includeOne(`"tool":"screen_click"`, `"state":"waiting"`, "alice"))
	Expect(output()).NotTo(ContainSubstring("exit"))
	Expect(control.Close(websocket.StatusNormalClosure, "")).To(Succeed())
	Eventually(output).Should(And(ContainSubstring("Sent a single left click"), ContainSubstring("exit 0")))

	By("refusing a caller whom the profile does not name")
	bob := ns.openConsole("lab", "--caller=bob")
	bobsEvents := bob.dial("/ws/events", map[string]string{})
	Eventually(bobsEvents.sent("agent", "synced")).ShouldNot(BeEmpty())
	Expect(bobsEvents.sent("agent", "command")()).To(BeEmpty())
	Expect(bob.screen("agent", theirs)).
		To(And(HaveField("Code", http.StatusForbidden), HaveField("Body", ContainSubstring("console.watch"))))
	refused := bob.dial("/ws/takeover", map[string]string{"source": "agent", "target": theirs})
	Eventually(refused.sent("", "ended")).Should(includeOne("console.takeOver"))

	By("putting on record, at the gate, a takeover from the plugin's own router")
	user := ns.must("auth", "whoami", "--output=jsonpath={.status.userInfo.username}")
	Eventually(events.sent("lab~1", "synced")).ShouldNot(BeEmpty())
	control = alice.dial("/ws/takeover", map[string]string{"source": "lab~1", "target": target})
	Eventually(control.sent("", "taken")).ShouldNot(BeEmpty())
	Expect(control.Close(websocket.StatusNormalClosure, "")).To(Succeed())
	Eventually(func() []string { return strings.Split(ns.must("logs", ns.serverPod("desk"), "--all-containers"), "\n") }).
		Should(includeOne("takeover", user))
})
