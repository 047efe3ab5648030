package gate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/router"
)

// journal is a router.Journal in memory.
type journal struct {
	mu      sync.Mutex
	results []router.Result
	last    *router.Departure
}

func (*journal) Begin() error { return nil }

func (j *journal) Depart(departure router.Departure) {
	j.mu.Lock()
	defer j.mu.Unlock()
	stored, err := json.Marshal(departure)
	Expect(err).NotTo(HaveOccurred())
	Expect(string(stored)).NotTo(ContainSubstring(secret))
	j.last = nil
	Expect(json.Unmarshal(stored, &j.last)).To(Succeed())
}

func (j *journal) Keep(_ router.Status, pieces ...[]byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var result router.Result
	Expect(json.Unmarshal(slices.Concat(pieces...), &result)).To(Succeed())
	j.results, j.last = append(j.results, result), nil
	return nil
}

func (j *journal) departed() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.last != nil
}

// resumed is the batch as the next router finds it.
func (j *journal) resumed(batch router.Keyed) router.Keyed {
	batch.Resumed, batch.Last = true, j.last
	for _, result := range j.results {
		batch.Done = append(batch.Done, result.Status)
	}
	return batch
}

func keyed(tools ...string) (router.Keyed, *journal) {
	j := new(journal)
	return router.Keyed{Batch: batchOf(tools...), Journal: j, Seed: "seed"}, j
}

// beginKeyed returns the function that suspends the batch, and where its end arrives.
func beginKeyed(rt *router.Router, batch router.Keyed) (func(), <-chan error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	ended := make(chan error, 1)
	go func() {
		defer GinkgoRecover()
		claim := rt.Budget().Open()
		defer claim.Close()
		ended <- rt.ExecuteKeyed(budget.With(ctx, claim), batch)
	}()
	return func() { cancel(router.ErrSuspended) }, ended
}

func runKeyed(rt *router.Router, batch router.Keyed) []router.Result {
	GinkgoHelper()
	_, ended := beginKeyed(rt, batch)
	Eventually(ended).Should(Receive(BeNil()))
	return batch.Journal.(*journal).results
}

var _ = Describe("A keyed batch", func() {
	DescribeTable("goes on at the next router, which gets the result of the command at the gate", func(transport string) {
		server := newRig(transport)
		url := server.gate("").endpoint()
		first := routerAt(url)
		batch, j := keyed("act", "held", "act")
		suspend, ended := beginKeyed(first, batch)
		Eventually(server.Calls).Should(HaveLen(2))
		suspend()
		Eventually(ended).Should(Receive(MatchError(router.ErrSuspended)))
		first.Close()

		_, ended = beginKeyed(routerAt(url), j.resumed(batch))
		server.release()
		Eventually(ended).Should(Receive(BeNil()))
		Expect(j.results).To(HaveExactElements(gives("done"), gives("released"), gives("done")))
		Expect(server.Calls()).To(HaveLen(3))
		Expect(server.cancelled).To(BeEmpty())
	}, transports)

	It("has the next router send a command that had not reached the gate", func() {
		server := newRig("sessions")
		cable := mcptest.Lay(GinkgoTB(), server.gate("").endpoint())
		first := routerAt(cable.URL)
		cable.Plan("Saucer-Delivery", slices.Repeat([]mcptest.Damage{{Request: mcptest.Lost}}, 1000)...)
		batch, j := keyed("act")
		suspend, ended := beginKeyed(first, batch)
		Eventually(j.departed).Should(BeTrue())
		suspend()
		Eventually(ended).Should(Receive())
		cable.Plan("")
		Expect(server.Calls()).To(BeEmpty())

		Expect(runKeyed(routerAt(cable.URL), j.resumed(batch))).To(HaveExactElements(gives("done")))
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("says that a command may have run that was at a server without a gate", func() {
		server := newRig("sessions")
		batch, j := keyed("held", "act")
		suspend, ended := beginKeyed(routerAt(server.URL), batch)
		Eventually(server.Calls).Should(HaveLen(1))
		suspend()
		Eventually(ended).Should(Receive())
		Expect(runKeyed(routerAt(server.URL), j.resumed(batch))).To(HaveExactElements(
			failsWith("may have run"), HaveField("Status", router.Skipped)))
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("tells a computer that its instance went with the router that had it", func() {
		server := newRig("sessions")
		url := server.gate("").endpoint()
		batch, j := keyed("held", "act")
		suspend, ended := beginKeyed(routerAt(url, "reset: true"), batch)
		Eventually(server.Calls).Should(HaveLen(1))
		suspend()
		Eventually(ended).Should(Receive())
		server.release()
		Expect(runKeyed(routerAt(url, "reset: true"), j.resumed(batch))).To(HaveExactElements(
			gives("released"), failsWith("its state was lost")))
	})

	DescribeTable("runs once at two replicas, of which both get its results", func(transport string) {
		server := newRig(transport)
		url := server.gate("").endpoint()
		one, atOne := keyed("act", "held", "large")
		other, atOther := keyed("act", "held", "large")
		_, oneEnded := beginKeyed(routerAt(url), one)
		Eventually(server.Calls).Should(HaveLen(2))
		_, otherEnded := beginKeyed(routerAt(url), other)
		server.release()
		Eventually(oneEnded).Should(Receive(BeNil()))
		Eventually(otherEnded).Should(Receive(BeNil()))
		for _, j := range []*journal{atOne, atOther} {
			Expect(j.results).To(HaveExactElements(gives("done"), gives("released"), gives(large)))
		}
		Expect(server.Calls()).To(HaveLen(3))
	}, transports)

	It("does not go on with another replica's instance on an empty one", func() {
		server := newRig("sessions")
		url := server.gate("").endpoint()
		begun, _ := keyed("act")
		runKeyed(routerAt(url, "reset: true"), begun)
		whole, _ := keyed("act", "act")
		Expect(runKeyed(routerAt(url, "reset: true"), whole)).To(HaveExactElements(gives("done"), failsWith("may have run")))
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("does not run again at another replica after the gate has restarted", func() {
		server, dir := newRig("stateless"), GinkgoT().TempDir()
		batch, _ := keyed("act")
		runKeyed(routerAt(server.gate(dir).endpoint()), batch)
		again, _ := keyed("act")
		Expect(runKeyed(routerAt(server.gate(dir).endpoint()), again)).To(HaveExactElements(failsWith("may have run")))
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("says that a command ran whose result the gate has let go", func() {
		server := newRig("stateless")
		rt := routerAt(server.gate("").endpoint())
		batch, _ := keyed(slices.Repeat([]string{"large"}, 20)...)
		runKeyed(rt, batch)
		again, _ := keyed("large")
		Expect(runKeyed(rt, again)).To(HaveExactElements(failsWith("the command ran")))
		Expect(server.Calls()).To(HaveLen(20))
	})

	It("runs an action that was turned away at first", func() {
		server := newRig("sessions")
		rt := routerAt(server.gate("").endpoint())
		server.ForgetSessions()
		batch, _ := keyed("act")
		Expect(runKeyed(rt, batch)).To(HaveExactElements(gives("done")))
		Expect(server.Calls()).To(HaveLen(1))
	})

	Describe("that another router may have had", func() {
		doubted := func(tools ...string) router.Keyed {
			batch, _ := keyed(tools...)
			batch.Doubted = true
			return batch
		}

		It("gets the results of what that router has run", func() {
			server := newRig("stateless")
			url := server.gate("").endpoint()
			begun, _ := keyed("act")
			runKeyed(routerAt(url), begun)
			Expect(runKeyed(routerAt(url), doubted("act", "act"))).To(HaveExactElements(gives("done"), failsWith("may have run")))
			Expect(server.Calls()).To(HaveLen(1))
		})

		It("skips nothing after a failure, since that router may have gone on", func() {
			server := newRig("stateless")
			begun, _ := keyed("act", "act")
			runKeyed(routerAt(server.URL), begun)
			Expect(runKeyed(routerAt(server.URL), doubted("act", "act"))).To(HaveEach(failsWith("may have run")))
			Expect(server.Calls()).To(HaveLen(2))
		})

		It("may have run on a server that now refuses this router's greeting", func() {
			var refuses atomic.Bool
			server, err := url.Parse(newRig("sessions").URL)
			Expect(err).NotTo(HaveOccurred())
			proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = server, "" }}
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.Method != http.MethodPost:
					w.WriteHeader(http.StatusMethodNotAllowed)
				case !refuses.Load():
					proxy.ServeHTTP(w, r)
				case r.Header["Mcp-Session-Id"] != nil:
					w.WriteHeader(http.StatusNotFound)
				default:
					w.Header().Set("Content-Type", "application/json")
					fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"not now"}}`)
				}
			}))
			DeferCleanup(front.Close)
			rt := router.New(fileOf(fmt.Sprintf("type: http, url: %q, connect_timeout: 1", front.URL)), router.Options{})
			DeferCleanup(rt.Close)
			Eventually(rt.Answering).Should(BeTrue())
			refuses.Store(true)
			Eventually(rt.Execute).WithArguments(context.Background(), batchOf("act")).Should(ConsistOf(failsWith("not now")))
			Expect(runKeyed(rt, doubted("act"))).To(HaveExactElements(failsWith("may have run")))
		})

		It("may have run a tool that this router lacks", func() {
			rt := routerAt(newRig("stateless").gate("").endpoint())
			results := runKeyed(rt, doubted("other"))
			Expect(results).To(HaveExactElements(And(failsWith("unknown tool"), failsWith("may have run"))))
		})

		It("is not said to be unsent where this router has no room for it", func() {
			rt := routerAt(newRig("stateless").gate("").endpoint())
			const half = 60 << 20 // Of one server's quota, and a little more.
			var results []router.Result
			for _, batch := range []router.Keyed{{Batch: batchOf("act"), Journal: new(journal)}, doubted("act")} {
				claim := rt.Budget().Open()
				DeferCleanup(claim.Close)
				Expect(claim.Hold(half)).To(BeTrue())
				Expect(rt.ExecuteKeyed(budget.With(context.Background(), claim), batch)).To(Succeed())
				results = append(results, batch.Journal.(*journal).results...)
			}
			Expect(results).To(HaveExactElements(gives("done"), failsWith("may have run")))
			Expect(results[1].Error).NotTo(ContainSubstring("was not sent"))
		})

		It("starts nothing at a gate that has not heard of it, nor without a gate", func() {
			server := newRig("stateless")
			for _, url := range []string{server.gate("").endpoint(), server.URL} {
				Expect(runKeyed(routerAt(url), doubted("act"))).To(HaveExactElements(failsWith("may have run")))
			}
			Expect(server.Calls()).To(BeEmpty())
		})
	})
})
