package router_test

import (
	"io"
	"net/http"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

var _ = Describe("An SSE server", func() {
	It("gets a new stream when the old one drops, with pauses that grow", func() {
		server := serveSSE(echo)
		r := ready(actions(entry("S", server, patient)))
		var attempts atomic.Int32
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ string) bool {
			attempts.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		})
		server.DropStreams()
		Eventually(attempts.Load).Should(BeNumerically(">=", 3))
		Consistently(attempts.Load, "500ms").Should(BeNumerically("<", 12))
		Expect(r.first().State).To(Equal(upstream.Down))

		server.Intercept(nil)
		Expect(r.run("echo")).To(succeedWith(`{}`))
		Expect(server.Handshakes()).To(Equal(2))
	})

	It("is not sent a call again that it has answered with 404, when only the end of its stream follows", func() {
		server := serveSSE(echo)
		r := ready(actions(entry("S", server, patient)))
		var calls atomic.Int32
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, method string) bool {
			first := method == "tools/call" && calls.Add(1) == 1
			if first {
				server.DropStreams()
				time.Sleep(100 * time.Millisecond)
				w.WriteHeader(http.StatusNotFound)
			}
			return first
		})
		Expect(r.run("echo")).To(failWith("may have run"))
		Expect(calls.Load()).To(BeEquivalentTo(1))
	})

	It("that is down is named after connect_timeout, also with reset", func() {
		server := serveSSE(echo)
		server.Stop()
		r := start(actions(entry("S", server, "reset: true", "connect_timeout: 0.1")))
		Eventually(func() router.Result { return r.run("echo") }).Should(failWith("server S", "connection refused", "was not sent"))
	})

	It("cannot direct the token to another host", func() {
		server, elsewhere := serveSSE(echo), serveSSE(echo)
		var here, there atomic.Int32
		elsewhere.Intercept(func(http.ResponseWriter, *http.Request, string) bool { there.Add(1); return true })
		server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if r.Method == http.MethodPost {
				here.Add(1)
				http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
				return true
			}
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "event: endpoint\ndata: "+elsewhere.URL+"\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return true
		})
		Expect(start(actions(entry("S", server, patient, "auth: secret"))).run("echo")).To(failWith("redirects to"))
		Expect(here.Load()).NotTo(BeZero())
		Expect(there.Load()).To(BeZero())
	})

	Describe("that holds one stream at a time", func() {
		var server *mcptest.Server
		BeforeEach(func() {
			server = serveSSE(echo)
			server.HoldOneStream()
		})

		It("gets only one, when it is mounted twice with different timeouts", func() {
			r := start(both(entry("D", server, patient, "timeout: 30"), entry("A", server, "connect_timeout: 70", "timeout: 40")))
			Expect(r.run("echo")).To(succeedWith(`{}`))
			Expect(r.on(agent, router.Command{ToolName: "echo", ToolType: "action"})).To(succeedWith(`{}`))
			Expect(server.Handshakes()).To(Equal(1))
		})

		It("serves a computer with reset from the router's first moment", func() {
			r := start(actions(entry("S", server, patient, "reset: true", "timeout: 20")))
			Expect(r.run("echo")).To(succeedWith(`{}`))
			Expect(r.Answering()).To(BeTrue())
			Expect(server.Handshakes()).To(Equal(2))
		})

		It("gives each of two computers with reset its own results, also once the newer has left", func() {
			r := start(actions(entry("S", server, patient, "reset: true", "timeout: 20")))
			run := func(session string) {
				GinkgoHelper()
				mine := `{"from":"` + session + `"}`
				Expect(r.on(router.Computer{Agent: "Agent", Session: session}, command("echo", mine))).To(succeedWith(mine))
			}
			for _, session := range []string{"old", "new", "old", "new"} {
				run(session)
			}
			// A listing may find the loss first. Its new stream must not take a call that is on its way.
			server.Intercept(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
				if r.Method == http.MethodGet {
					time.Sleep(time.Second)
				}
				return false
			})
			r.EndSession("new")
			Eventually(server.OpenStreams).Should(Equal(1))
			Expect(r.on(router.Computer{Agent: "Agent", Session: "old"}, command("echo"))).To(failWith("state was lost"))
			run("old")
			Expect(server.Calls()).To(HaveLen(5))
		})

		It("is waited for while it refuses a second", func() {
			var attempts atomic.Int32
			server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ string) bool {
				busy := attempts.Add(1) < 3
				if busy {
					w.WriteHeader(http.StatusConflict)
				}
				return busy
			})
			Expect(start(actions(entry("S", server, patient))).run("echo")).To(succeedWith(`{}`))
		})
	})
})
