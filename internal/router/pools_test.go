package router_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/router"
)

func startPool(opts brokertest.Options) *brokertest.Pool { return brokertest.Start(GinkgoTB(), opts) }

// pooled writes a file whose two agents have the pool, with more keys in flow style.
func pooled(pool *brokertest.Pool, keys ...string) string {
	if !strings.Contains(strings.Join(keys, ""), "connect_timeout") {
		keys = append(keys, "connect_timeout: 30s")
	}
	list := fmt.Sprintf("{default: {action: [{namespace: shell, %s, %s}]}}", pool.Keys("lab"), strings.Join(keys, ", "))
	return "Agent: " + list + "\nOther: " + list
}

func holding(name string) router.Computer { return router.Computer{Agent: "Agent", Lease: name} }

// podOf runs a command, and returns the pod that it ran on.
func (r fixture) podOf(computer router.Computer) string {
	GinkgoHelper()
	result := r.on(computer, command("hostname"))
	Expect(result.Error).To(BeEmpty())
	var pod string
	Expect(json.Unmarshal(result.Value, &pod)).To(Succeed())
	return pod
}

func (r fixture) beginOn(computer router.Computer, tool string) <-chan router.Result {
	result := make(chan router.Result, 1)
	go func() {
		defer GinkgoRecover()
		result <- r.on(computer, command(tool))
	}()
	return result
}

func (r fixture) leases() ([]router.LeaseStatus, error) {
	return r.Leases(context.Background())
}

func (r fixture) release(name string) error {
	return r.EndLease(context.Background(), name)
}

func leased(name, state string) OmegaMatcher {
	return And(HaveField("Name", HavePrefix(name)), HaveField("State", state))
}

// delayingFirstGrant returns a file whose broker's first grant is held back until deliver.
func delayingFirstGrant(file string) (delayed string, granted <-chan struct{}, deliver func()) {
	broker, err := url.Parse(regexp.MustCompile(`http://[^/]+`).FindString(file))
	Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(broker)
	proxy.ErrorLog = log.New(GinkgoWriter, "", 0)
	held, due := make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte(lease.TakeMethod)) || taken.Swap(true) {
			proxy.ServeHTTP(w, r)
			return
		}
		grant := httptest.NewRecorder()
		proxy.ServeHTTP(grant, r)
		close(held)
		<-due
		maps.Copy(w.Header(), grant.Header())
		_, _ = grant.Body.WriteTo(w)
	}))
	deliver = sync.OnceFunc(func() { close(due) })
	DeferCleanup(front.Close)
	DeferCleanup(deliver)
	return strings.ReplaceAll(file, broker.String(), front.URL), held, deliver
}

var _ = Describe("A pool", func() {
	var pool *brokertest.Pool

	BeforeEach(func() { pool = startPool(brokertest.Options{Warm: 1, Max: 4}) })

	It("gives each holder a pod, which all its agents share, and a fresh one after a release", func() {
		r := start(pooled(pool))
		first, second := r.podOf(holding("a")), r.podOf(holding("b"))
		Expect(first).NotTo(Equal(second))
		Expect(r.podOf(router.Computer{Agent: "Other", Process: "p", Lease: "a"})).To(Equal(first))
		Expect(r.leases()).To(HaveExactElements(leased("a", "held"), leased("b", "held")))

		Expect(r.release("a")).To(Succeed())
		Eventually(pool.Pods).ShouldNot(ContainElement(first))
		Expect(r.podOf(holding("a"))).NotTo(BeElementOf(first, second))
		Expect(r.release("c")).To(MatchError(router.ErrNoLease))
	})

	It("sends a new lease's first command without waiting for its pod to list the tools", func() {
		server := mcptest.Start(GinkgoTB(), mcptest.Sessions, mcptest.Returning("hostname", mcptest.Text("shared")))
		r := ready(pooled(startPool(brokertest.Options{Warm: 1, Max: 1, Upstream: server.URL})))
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, method string) bool {
			if method == "tools/list" {
				http.Error(w, "no listing", http.StatusInternalServerError)
			}
			return method == "tools/list"
		})
		Expect(r.podOf(holding("a"))).To(Equal("shared"))
	})

	It("gives commands of one holder that come at once one pod", func() {
		r := start(pooled(pool))
		var results []<-chan router.Result
		for range 20 {
			results = append(results, r.beginOn(holding("a"), "hostname"))
		}
		pod := r.podOf(holding("a"))
		for _, result := range results {
			Eventually(result).Should(Receive(succeedWith(`"` + pod + `"`)))
		}
		Expect(r.leases()).To(HaveLen(1))
	})

	It("gives each computer a pod where the entry has reset", func() {
		r := start(pooled(pool, "reset: true"))
		first := r.podOf(holding("a"))
		Expect(r.podOf(holding("a"))).To(Equal(first))
		Expect(r.podOf(router.Computer{Agent: "Agent", Process: "p", Lease: "a"})).NotTo(Equal(first))
		Expect(r.release("a")).To(Succeed())
		Expect(r.leases()).To(BeEmpty())
	})

	It("gives each computer a session in the holder's pod where the address says so", func() {
		session := mcptest.Tool{Name: "session", Run: func(_ context.Context, call mcptest.Call) string {
			return mcptest.Text(call.Header.Get("Mcp-Session-Id"))
		}}
		keys := startPool(brokertest.Options{Warm: 1, Max: 1, Tools: []mcptest.Tool{session}}).Keys("lab") + ", connect_timeout: 30s"
		own := strings.Replace(keys, "/lab/", "/lab/one-pod/", 1)
		r := ready(actions("{namespace: all, tools: {allow: [hostname]}, "+keys+"}", "{namespace: own, reset: true, "+own+"}"))
		r.podOf(holding("a"))
		first := r.on(holding("a"), command("session"))
		Expect(r.on(holding("a"), command("session"))).To(succeedWith(string(first.Value)))
		other := r.on(router.Computer{Agent: "Agent", Process: "p", Lease: "a"}, command("session"))
		Expect(other).To(And(HaveField("Status", router.Success), HaveField("Value", Not(Equal(first.Value)))))
		Expect(r.leases()).To(HaveLen(1))
	})

	It("lists its tools without a holder, and asks a command for one", func() {
		r := ready(pooled(pool))
		Expect(r.keys()).To(ConsistOf("action::hostname"))
		Expect(r.run("hostname")).To(failWith("has no holder", "--lease"))
		Expect(r.leases()).To(BeEmpty())
	})

	It("keeps one name apart in two profiles, and together at two routers of one", func() {
		pod := start(pooled(pool)).podOf(holding("a"))
		Expect(start(pooled(pool)).podOf(holding("a"))).To(Equal(pod))
		Expect(start(strings.ReplaceAll(pooled(pool), "/lab/", "/other/")).podOf(holding("a"))).NotTo(Equal(pod))
	})

	DescribeTable("ends a lease with its", func(computer router.Computer, opts router.Options, name string) {
		r := startWith(pooled(pool), opts)
		pod := r.podOf(computer)
		Expect(r.leases()).To(ConsistOf(leased(name, "held")))
		r.EndSession(computer.Session)
		Eventually(pool.Pods).ShouldNot(ContainElement(pod))
	},
		Entry("session", router.Computer{Agent: "Agent", Session: "s"}, router.Options{}, "session:"),
		Entry("task, also in a sidecar", router.Computer{Agent: "Agent", Session: "s", Task: true},
			router.Options{Pod: "job/1", Sidecar: true}, "task:"),
	)

	It("counts as a session's state only where the session is the holder", func() {
		Expect(start(pooled(pool)).Resets(agent)).To(BeTrue())
		Expect(start(pooled(pool)).Resets(holding("a"))).To(BeFalse())
		Expect(startWith(pooled(pool), router.Options{Pod: "job/1", Sidecar: true}).Resets(agent)).To(BeFalse())
	})

	It("ends its sessions' leases when a router stops, and no other", func() {
		r := start(pooled(pool))
		named, session := r.podOf(holding("a")), r.podOf(router.Computer{Agent: "Agent", Session: "s"})
		r.Close()
		Eventually(pool.Pods).ShouldNot(ContainElement(session))
		Expect(pool.Pods()).To(ContainElement(named))
	})

	Describe("for a sidecar", func() {
		var opts router.Options

		BeforeEach(func() {
			opts = router.Options{Pod: "job/1", Sidecar: true, StateDir: GinkgoT().TempDir(), Name: "sidecar"}
		})

		It("has one lease for the pod and its sessions, which other pods neither see nor end", func() {
			r := startWith(pooled(pool), opts)
			pod := r.podOf(agent)
			Expect(r.podOf(router.Computer{Agent: "Agent", Session: "s"})).To(Equal(pod))
			r.EndSession("s")
			own, err := r.leases()
			Expect(own, err).To(ConsistOf(leased("pod:job:", "held")))

			namesake := startWith(pooled(pool), router.Options{Pod: "job/2", Sidecar: true})
			Expect(namesake.leases()).To(BeEmpty())
			Expect(namesake.release(own[0].Name)).To(MatchError(router.ErrNoLease))
			Expect(namesake.podOf(agent)).NotTo(Equal(pod))
			Expect(startWith(pooled(pool), router.Options{AllLeases: true}).leases()).To(HaveLen(2))

			pool.EndHolder("job/1")
			Eventually(pool.Pods).ShouldNot(ContainElement(pod))
		})

		It("finds the lease again after a restart, even without the broker", func() {
			r := startWith(pooled(pool), opts)
			pod := r.podOf(agent)
			r.Close()
			pool.StopBroker()
			Expect(startWith(pooled(pool), opts).podOf(agent)).To(Equal(pod))
		})

		It("tells of a lease that was lost while both it and the broker were down", func() {
			r := startWith(pooled(pool), opts)
			pod := r.podOf(agent)
			r.Close()
			pool.StopBroker()
			pool.Delete(pod)
			pool.StartBroker()
			r = startWith(pooled(pool), opts)
			Expect(r.run("hostname")).To(failWith("its pod was lost", "not sent"))
			Expect(r.podOf(agent)).NotTo(Equal(pod))
		})
	})

	It("fails the whole batch after its pod is lost, and only that batch", func() {
		r := start(pooled(pool))
		pod := r.podOf(holding("a"))
		pool.Delete(pod)
		batch := router.Batch{Computer: holding("a"), Commands: []router.Command{command("hostname"), command("hostname")}}
		Expect(r.Execute(context.Background(), batch)).To(HaveEach(failWith("lease a has ended", "its pod was lost", "not sent")))
		Expect(r.podOf(holding("a"))).NotTo(Equal(pod))
	})

	It("tells a router that never used a lease of its loss, once", func() {
		pod := start(pooled(pool)).podOf(holding("a"))
		pool.Delete(pod)
		Eventually(start(pooled(pool)).leases).Should(ConsistOf(leased("a", "ended")))
		Expect(start(pooled(pool)).on(holding("a"), command("hostname"))).To(failWith("its pod was lost"))
		Expect(start(pooled(pool)).podOf(holding("a"))).NotTo(Equal(pod))
	})

	It("tells a holder that its lease was released through another router", func() {
		r := start(pooled(pool))
		r.podOf(holding("a"))
		Expect(start(pooled(pool)).release("a")).To(Succeed())
		Expect(r.on(holding("a"), command("hostname"))).To(failWith("it was released"))
	})

	It("tells nothing to a router that was granted a lease too late to send it a command", func() {
		first := start(pooled(pool))
		released := first.podOf(holding("a"))
		late, granted, deliver := delayingFirstGrant(pooled(pool))
		result := start(late).beginOn(holding("a"), "hostname")
		Eventually(granted).Should(BeClosed())
		Expect(first.release("a")).To(Succeed())
		deliver()
		var got router.Result
		Eventually(result).Should(Receive(&got))
		Expect(got.Error).To(BeEmpty())
		Expect(got).NotTo(succeedWith(`"` + released + `"`))
	})

	It("keeps a name's lease for the short-lived routers of one user, who need no broker and learn of its end", func() {
		opts := router.Options{OnDemand: true, LeaseDir: GinkgoT().TempDir()}
		first := startWith(pooled(pool), opts)
		pod := first.podOf(holding("a"))
		first.Close()
		pool.StopBroker()
		Expect(startWith(pooled(pool), opts).podOf(holding("a"))).To(Equal(pod))

		pool.StartBroker()
		Eventually(start(pooled(pool)).release).WithArguments("a").Should(Succeed())
		Expect(startWith(pooled(pool), opts).on(holding("a"), command("hostname"))).To(failWith("lease a has ended"))
		Expect(startWith(pooled(pool), opts).podOf(holding("a"))).NotTo(Equal(pod))

		Expect(startWith(pooled(pool), opts).release("a")).To(Succeed())
		startWith(pooled(pool), opts).podOf(holding("a"))
	})

	It("lists its leases beside a pool that has never had a pod", func() {
		broken := startPool(brokertest.Options{Max: 0})
		r := start(actions("{namespace: good, connect_timeout: 30s, "+pool.Keys("lab")+"}", "{namespace: bad, "+broken.Keys("lab")+"}"))
		r.podOf(holding("a"))
		Expect(r.leases()).To(ConsistOf(leased("a", "held")))
		Expect(r.release("a")).To(Succeed())
	})

	It("serves running leases while the broker is down, and has new ones wait", func() {
		r := start(pooled(pool))
		first, second := r.podOf(holding("a")), r.podOf(holding("b"))
		pool.StopBroker()
		waiting := r.beginOn(holding("c"), "hostname")
		Expect(r.podOf(holding("a"))).To(Equal(first))
		pool.StartBroker()
		Eventually(waiting).Should(Receive(HaveField("Status", router.Success)))
		Expect(start(pooled(pool)).podOf(holding("b"))).To(Equal(second))
	})
})

var _ = Describe("A pool at its max", func() {
	It("has holders wait in order, and says why", func() {
		r := start(pooled(startPool(brokertest.Options{Warm: 1, Max: 1})))
		r.podOf(holding("a"))
		second := r.beginOn(holding("b"), "hostname")
		Eventually(r.leases).Should(HaveLen(2))
		third := r.beginOn(holding("c"), "hostname")
		Eventually(r.leases).Should(HaveExactElements(leased("a", "held"),
			And(leased("b", "waiting"), HaveField("Why", ContainSubstring("pool.max is 1"))),
			And(leased("c", "waiting"), HaveField("Position", 2))))

		Expect(r.release("a")).To(Succeed())
		Eventually(second).Should(Receive(HaveField("Status", router.Success)))
		Expect(third).NotTo(Receive())
		Expect(r.release("b")).To(Succeed())
		Eventually(third).Should(Receive(HaveField("Status", router.Success)))
	})

	It("ends the waiting of a holder that is released", func() {
		r := start(pooled(startPool(brokertest.Options{Warm: 1, Max: 1})))
		r.podOf(holding("a"))
		waiting := r.beginOn(holding("b"), "hostname")
		Eventually(r.leases).Should(HaveLen(2))
		Expect(r.release("b")).To(Succeed())
		Eventually(waiting).Should(Receive(failWith("ended while it waited", "not sent")))
		Expect(r.leases()).To(ConsistOf(leased("a", "held")))
	})

	It("gives up after connect_timeout, with the cause as progress and in the error", func() {
		pool := startPool(brokertest.Options{Warm: 1, Max: 1})
		start(pooled(pool)).podOf(holding("a"))
		r := ready(pooled(pool, "connect_timeout: 2s"))
		reports := make(chan string, 100)
		results, err := r.Execute(context.Background(), router.Batch{
			Computer: holding("b"), Commands: []router.Command{command("hostname")},
			Progress: func(_ int, report router.Progress) { reports <- report.Message },
		})
		Expect(results, err).To(ConsistOf(failWith("pool.max is 1", "waited 2s", "was not sent")))
		Expect(reports).To(Receive(ContainSubstring("pool.max is 1")))
		Eventually(r.leases).Should(HaveLen(1))
	})
})

var _ = Describe("The end of a lease", func() {
	It("comes when it is idle", func() {
		pool := startPool(brokertest.Options{Warm: 1, Max: 2, Terms: lease.Terms{IdleTimeout: time.Second}})
		r := start(pooled(pool))
		pod := r.podOf(holding("a"))
		Eventually(pool.Pods).ShouldNot(ContainElement(pod))
		Expect(r.on(holding("a"), command("hostname"))).To(failWith("idle for longer than idleTimeout"))
	})

	It("cuts off a command at maxLifetime, which may have run", func() {
		slow, _ := held("slow")
		terms := lease.Terms{IdleTimeout: time.Hour, MaxLifetime: 2 * time.Second}
		r := start(pooled(startPool(brokertest.Options{Warm: 1, Max: 2, Terms: terms, Tools: []mcptest.Tool{slow}})))
		Expect(r.on(holding("a"), command("slow"))).To(failWith("may have run", "it reached maxLifetime"))
		r.podOf(holding("a"))
	})
})

var _ = Describe("A server that sleeps", func() {
	var pool *brokertest.Pool

	BeforeEach(func() {
		pool = startPool(brokertest.Options{Max: 1, Terms: lease.Terms{IdleTimeout: time.Second, Shared: true}})
	})

	It("is listed while asleep, and wakes for any caller's command, each time", func() {
		r := ready(pooled(pool))
		Eventually(pool.Pods).Should(BeEmpty())
		Expect(ready(pooled(pool)).keys()).To(ConsistOf("action::hostname"))
		Expect(pool.Made()).To(Equal(1))

		Expect(r.podOf(agent)).To(Equal("pod-2"))
		Expect(r.leases()).To(BeEmpty())
		Eventually(pool.Pods).Should(BeEmpty())
		Expect(r.podOf(holding("a"))).To(Equal("pod-3"))
	})

	It("tells a computer with reset that its session has ended", func() {
		r := start(pooled(pool, "reset: true"))
		r.podOf(agent)
		Eventually(pool.Pods).Should(BeEmpty())
		Expect(r.run("hostname")).To(failWith("its state was lost"))
		r.podOf(agent)
	})
})
