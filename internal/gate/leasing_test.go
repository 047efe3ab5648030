package gate_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

const listTools = `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`

var _ = Describe("A gate with leases", func() {
	var (
		g              *running
		address        string
		ran, waiting   atomic.Int32
		busy, away     atomic.Bool
		proceed        chan struct{}
		closed         atomic.Pointer[string]
		announced      atomic.Pointer[lease.Report]
		lasting, brief = lease.Terms{IdleTimeout: time.Hour}, lease.Terms{IdleTimeout: time.Second}
	)

	tools := func() *server.MCPServer {
		hooks := &server.Hooks{}
		hooks.AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) {
			closed.Store(new(session.SessionID()))
		})
		s := toolkit.NewServer("test", "", server.WithHooks(hooks))
		toolkit.Add(s, toolkit.Tool{Name: "count"}, func(context.Context, struct{}) (string, error) {
			return []string{"first", "second", "later"}[min(ran.Add(1), 3)-1], nil
		})
		toolkit.Add(s, toolkit.Tool{Name: "wait"}, func(ctx context.Context, _ struct{}) (string, error) {
			waiting.Add(1)
			defer waiting.Add(-1)
			select {
			case <-proceed:
			case <-ctx.Done():
			}
			return "waited", ctx.Err()
		})
		return s
	}

	BeforeEach(func() {
		ran.Store(0)
		busy.Store(false)
		away.Store(false)
		announced.Store(&lease.Report{})
		proceed = make(chan struct{})
		address = serveOnSocket(toolkit.Service{All: tools(), Busy: busy.Load, Device: func(context.Context) error {
			if away.Load() {
				return io.ErrClosedPipe
			}
			return nil
		}})
	})

	Context("in a pool", func() {
		BeforeEach(func() {
			var hearing sync.Mutex
			hear := func(w http.ResponseWriter, r *http.Request) {
				report, ok := lease.Read[lease.Report](w, r)
				if !ok || r.URL.Path != lease.AnnouncePath {
					return
				}
				hearing.Lock()
				defer hearing.Unlock()
				// An announcement that the gate gave up on can arrive after the next one.
				if report.Sequence >= announced.Load().Sequence {
					announced.Store(&report)
				}
				lease.Write(w, lease.Heard{})
			}
			broker := httptest.NewServer(token.Fixed(secret).Require(http.HandlerFunc(hear)))
			DeferCleanup(broker.Close)
			g = startGate(address, gate.Options{
				StateDir: GinkgoT().TempDir(), DrainDelay: time.Hour, DrainTimeout: time.Hour,
				Leasing: &gate.Leasing{Pool: "shell", Pod: "shell-1", Broker: broker.URL},
			})
		})

		It("lets the server's token list, and nothing else however it is spelt", func() {
			v := g.visit(secret)
			Expect(v.send(http.MethodPost, listTools)).To(saying("count"))
			Expect(v.call("count", `{}`)).To(And(refusedWith(503), saying("call it through a router")))
			Expect(v.call("count", `{}`, "Mcp-Method", "ping")).To(refusedWith(503))
			Expect(v.call("count", `{}`, v.ticket("1")...)).To(refusedWith(503))
			Expect(v.send(http.MethodGet, "", transfer.PathHeader, "notes")).To(refusedWith(503))
			for _, methods := range []string{
				`"method":"ping","method":"tools/call"`, `"method":"tools/call","method":"ping"`,
				`"method":"ping","METHOD":"tools/call"`, `"method":"ping","m\u0065thod":"tools/call"`,
			} {
				body := `{"jsonrpc":"2.0","id":1,` + methods + `,"params":{"name":"count"}}`
				Expect(v.send(http.MethodPost, body)).To(refusedWith(503))
			}
			Expect(v.send(http.MethodPost, "["+listTools+"]")).To(refusedWith(503))
			Expect(ran.Load()).To(BeZero())
		})

		It("lets the server's token list content only until a holder comes, and never read or follow it", func() {
			ask := func(v visitor, method, params string) *http.Response {
				return v.send(http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`)
			}
			owner := g.visit(secret)
			Eventually(g.report).Should(HaveField("State", lease.Free))
			for _, kind := range lease.ContentKinds {
				Expect(ask(owner, string(kind.Method), `{}`)).To(HaveHTTPStatus(200))
			}
			Expect(ask(owner, "resources/read", `{"uri":"note://a"}`)).To(refusedWith(503))
			holder := g.hold("a", lasting)
			for _, kind := range lease.ContentKinds {
				Expect(ask(owner, string(kind.Method), `{}`)).To(refusedWith(503))
				Expect(ask(holder, string(kind.Method), `{}`)).To(HaveHTTPStatus(200))
			}
			for _, params := range []string{
				`{"notifications":{"resourceSubscriptions":["note://a"]}}`,
				`{"notifications":{},"Notifications":{"resourceSubscriptions":["note://a"]}}`,
			} {
				Expect(ask(owner, "subscriptions/listen", params)).To(refusedWith(503))
			}
			Expect(ask(owner, "subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)).NotTo(refusedWith(503))
		})

		It("opens to a lease's token nothing but calls, and to no other token anything", func() {
			v := g.hold("a", lasting)
			Expect(v.call("count", `{}`)).To(saying("first"))
			for _, path := range []string{lease.ReportPath, "/v1/status"} {
				Expect(g.open(http.MethodGet, path, "", "Authorization", "Bearer "+v.token)).To(HaveHTTPStatus(401))
			}
			Expect(g.open(http.MethodGet, lease.HolderPath, "")).To(HaveHTTPStatus(401))
			Expect(visitor{gate: g, token: "another"}.call("count", `{}`)).To(refusedWith(401))
			Expect(g.open(http.MethodPost, lease.ClaimPath, `{"id":"b"}`)).To(And(HaveHTTPStatus(400), saying("token")))
		})

		It("cancels calls at a release, refuses new ones, and still hands out a kept reply", func() {
			v := g.hold("a", lasting)
			Expect(v.call("count", `{}`, v.ticket("1")...)).To(saying("first"))
			underWay := v.begin("wait", `{}`)
			Eventually(waiting.Load).Should(BeEquivalentTo(1))
			Expect(v.onLease(http.MethodGet)).To(HaveHTTPBody(MatchJSON(`{"id":"a","cause":""}`)))
			Expect(v.onLease(http.MethodDelete)).To(HaveHTTPBody(MatchJSON(`{"id":"a","cause":"released"}`)))

			var cut *http.Response
			Eventually(underWay).Should(Receive(&cut))
			Expect(cut).To(And(HaveHTTPStatus(502), saying("may have run: the lease has ended")))
			Expect(cut.Header).NotTo(HaveKey(gate.UndeliveredHeader))
			Eventually(waiting.Load).Should(BeZero())
			Expect(v.call("count", `{}`)).To(And(refusedWith(410), saying("it was released")))
			Expect(v.call("count", `{}`, v.ticket("2")...)).To(refusedWith(410))
			Expect(v.send(http.MethodGet, "", v.ticket("1")...)).
				To(And(saying("first"), HaveHTTPHeaderWithValue(delivery.IDHeader, "1")))
			Eventually(announced.Load).Should(And(HaveField("State", lease.Spent), HaveField("Used", true)))
			Expect(ran.Load()).To(BeEquivalentTo(1))
		})

		It("is kept alive by a job, and by no listing or ping", func() {
			busy.Store(true)
			v := g.hold("a", brief)
			Consistently(g.report, 2*brief.IdleTimeout).Should(HaveField("State", lease.Held))
			busy.Store(false)
			Eventually(func() *http.Response {
				v.send(http.MethodPost, `{"jsonrpc":"2.0","id":3,"method":"ping"}`)
				return v.send(http.MethodPost, listTools)
			}).WithPolling(50 * time.Millisecond).Should(And(refusedWith(410), saying("idle")))
		})

		It("lets a shared lease's call finish after its end", func() {
			v := g.hold("a", lease.Terms{IdleTimeout: time.Hour, Shared: true})
			underWay := v.begin("wait", `{}`)
			Eventually(waiting.Load).Should(BeEquivalentTo(1))
			end := lease.End{ID: "a", Cause: lease.Outdated}
			Expect(askGate(g, http.MethodPost, lease.EndPath, end)).To(HaveField("State", lease.Cleaning))
			Expect(v.call("count", `{}`)).To(refusedWith(410))
			Expect(v.send(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`)).
				To(HaveHTTPStatus(202))
			close(proceed)
			Eventually(underWay).Should(Receive(saying("waited")))
			Eventually(announced.Load).Should(HaveField("State", lease.Spent))
		})

		It("announces a lease as lost when it is stopped, and waits for no delay", func() {
			g.hold("a", lasting)
			g.stop()
			Eventually(g.done).Should(BeClosed())
			Expect(g.err).NotTo(HaveOccurred())
			Eventually(announced.Load).Should(HaveField("Ended", lease.Lost))
		})
	})

	Context("on a device", func() {
		BeforeEach(func() {
			g = startGate(address, gate.Options{StateDir: GinkgoT().TempDir(), Leasing: &gate.Leasing{Reusable: true}})
		})

		It("takes calls with the server's token only between leases", func() {
			owner := g.visit(secret)
			underWay := owner.begin("wait", `{}`)
			Eventually(waiting.Load).Should(BeEquivalentTo(1))
			Eventually(g.report).Should(HaveField("Why", ContainSubstring("without a lease")))
			close(proceed)
			Eventually(underWay).Should(Receive(saying("waited")))

			v := g.hold("a", lasting)
			Expect(owner.call("count", `{}`)).To(And(refusedWith(503), saying("the device is leased")))
			Expect(owner.send(http.MethodPost, listTools)).To(saying("count"))
			v.onLease(http.MethodDelete)
			Eventually(func() *http.Response { return owner.call("count", `{}`) }).Should(saying("first"))
		})

		It("gives nobody another's kept reply", func() {
			first := g.hold("a", lasting)
			Expect(first.call("count", `{}`, first.ticket("1")...)).To(saying("first"))
			first.onLease(http.MethodDelete)
			second := g.hold("b", lasting)
			Expect(second.call("count", `{}`, second.ticket("1")...)).To(saying("second"))
			Expect(g.visit(secret).send(http.MethodGet, "", first.ticket("1")...)).
				To(HaveHTTPHeaderWithValue(delivery.FateHeader, string(delivery.Unknown)))
			Expect(first.send(http.MethodGet, "", first.ticket("1")...)).To(saying("first"))
			Expect(first.call("count", `{}`)).To(refusedWith(410))
		})

		It("ends the last holder's sessions, and no others", func() {
			owner, v := g.visit(secret), g.hold("a", lasting)
			Expect(v.send(http.MethodPost, listTools)).To(HaveHTTPStatus(200))
			Expect(owner.send(http.MethodPost, listTools)).To(HaveHTTPStatus(200))
			v.onLease(http.MethodDelete)
			Eventually(g.report).Should(HaveField("State", lease.Free))
			Expect(owner.send(http.MethodPost, listTools)).To(HaveHTTPStatus(200))
			Expect(closed.Load()).To(HaveValue(Equal(v.session)))
		})

		It("is not free while the device is away", func() {
			Eventually(g.report).Should(HaveField("State", lease.Free))
			away.Store(true)
			Eventually(g.report).Should(And(HaveField("State", lease.Unready), HaveField("Why", ContainSubstring("away"))))
		})
	})
})
