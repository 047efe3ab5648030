package gate_test

import (
	"io"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/gate"
)

var _ = Describe("Draining", func() {
	var (
		address string
		release chan struct{}
	)
	BeforeEach(func() {
		release = make(chan struct{})
		address = startServer(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Hold") == "" {
				_, _ = io.Copy(w, r.Body)
				return
			}
			openStream(w, r)
			select {
			case <-release:
				_, _ = io.WriteString(w, "data: last\n\n")
			case <-r.Context().Done():
			}
		})
	})

	It("takes calls during the delay, on connections that it then retires", func() {
		g := startGate(address, gate.Options{DrainDelay: 3 * time.Second})
		g.stop()
		response := g.post(call)
		Expect(response).To(And(HaveHTTPStatus(200), HaveHTTPBody(call)))
		Expect(response.Close).To(BeTrue())
	})

	It("refuses new calls with proof, and lets a call under way finish and hear from its client", func() {
		g := startGate(address, gate.Options{DrainTimeout: time.Hour})
		underWay := g.post(call, "Hold", "yes")
		g.stop()
		Eventually(func() *http.Response { return g.post(call) }).Should(And(HaveHTTPStatus(503),
			HaveHTTPHeaderWithValue(gate.DrainingHeader, "true"), HaveHTTPHeaderWithValue(gate.UndeliveredHeader, "true")))
		Expect(g.open(http.MethodGet, "/mcp", "")).To(HaveHTTPStatus(503))
		Expect(g.open(http.MethodGet, "/readyz", "")).To(And(HaveHTTPStatus(503), HaveHTTPBody(ContainSubstring("shutting down"))))

		for _, message := range []string{`{"jsonrpc":"2.0","method":"notifications/cancelled"}`, `{"jsonrpc":"2.0","id":0,"result":{}}`} {
			Expect(g.post(message)).To(HaveHTTPBody(message))
		}

		Expect(g.done).NotTo(BeClosed())
		close(release)
		Expect(underWay).To(HaveHTTPBody("data: first\n\ndata: last\n\n"))
		Eventually(g.done).Should(BeClosed())
		Expect(g.err).NotTo(HaveOccurred())
	})

	It("waits for a call that is being polled, and lets its client come back for the result", func() {
		const result = "id: 3\ndata: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n\n"
		next := map[string]string{"": "id: 1\nretry: 60000\ndata:\n\n", "1": "id: 2\r\nretry: 60000\r\n\r\n", "2": result}
		g := startGate(startServer(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, next[r.Header.Get("Last-Event-ID")])
		}), gate.Options{DrainTimeout: time.Hour})
		Expect(g.post(call)).To(HaveHTTPBody(next[""]))
		g.stop()
		Eventually(func() *http.Response { return g.open(http.MethodGet, "/mcp", "", "Last-Event-ID", "other") }).
			Should(refusedWith(503))
		Expect(g.open(http.MethodGet, "/mcp", "", "Last-Event-ID", "1")).To(HaveHTTPBody(next["1"]))
		Consistently(g.done).ShouldNot(BeClosed())
		Expect(g.open(http.MethodGet, "/mcp", "", "Last-Event-ID", "2")).To(HaveHTTPBody(result))
		Eventually(g.done).Should(BeClosed())
		Expect(g.err).NotTo(HaveOccurred())
	})

	It("does not wait for streams that only listen", func() {
		g := startGate(address, gate.Options{DrainTimeout: time.Hour})
		Expect(g.open(http.MethodGet, "/mcp", "", "Hold", "yes")).To(HaveHTTPStatus(200))
		Expect(g.post(`{"id":1,"method":"subscriptions/listen"}`, "Hold", "yes", "Mcp-Method", "subscriptions/listen")).To(HaveHTTPStatus(200))
		g.stop()
		Eventually(g.done).Should(BeClosed())
		Expect(g.err).NotTo(HaveOccurred())
	})

	It("cuts off a call that outlasts the timeout, and says so", func() {
		g := startGate(address, gate.Options{DrainTimeout: time.Millisecond})
		underWay := g.post(call, "Hold", "yes")
		g.stop()
		Eventually(g.done).Should(BeClosed())
		Expect(g.err).To(MatchError(ContainSubstring("--drain-timeout")))
		_, err := io.ReadAll(underWay.Body)
		Expect(err).To(HaveOccurred())
	})
})
