package screens_test

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router"
)

func queryFor(l router.LeaseStatus) string {
	return url.Values{"lease": {l.Name}, "computer": {l.Computer}}.Encode()
}

var _ = Describe("The screen of a pool's pod", func() {
	var (
		pool *brokertest.Pool
		keys string
	)

	BeforeEach(func() {
		pool = startPool(brokertest.Options{Warm: 1, Max: 4})
		keys = pool.Keys("lab")
	})

	It("is its holder's, and a look takes no lease", func() {
		s := start(keys, usualGrants())
		Expect(s.as("alice").screen("lease=a")).To(answering(http.StatusConflict, "has no pod"))
		Expect(s.as("alice").screen("")).To(answering(http.StatusConflict, "?lease="))
		Expect(s.as("viewer").leases()).To(BeEmpty())

		alices, bobs, routers := s.as("alice").use("a"), s.as("bob").use("a"), s.use("a")
		Expect(s.as("alice").screen("lease=a")).To(showing(alices))
		Expect(s.as("bob").screen("lease=a")).To(showing(bobs))
		all := s.as("viewer").leases()
		Expect(all).To(HaveLen(3))
		for i, width := range []int{alices, bobs, routers} {
			Expect(s.as("viewer").screen(queryFor(all[i]))).To(showing(width))
		}
		Expect(s.as("bob").screen(queryFor(all[0]))).To(answering(http.StatusForbidden, "console.watch"))
		Expect(s.as("bob").screen(queryFor(all[2]))).To(answering(http.StatusForbidden, "console.watch"))
		Expect(s.screen(queryFor(all[0]))).To(HaveField("Status", http.StatusForbidden))
		Expect(s.as("viewer").tryTakeover(queryFor(all[0]))).To(answering(http.StatusForbidden, "console.takeOver"))
		Expect(s.EndLeaseOf(context.Background(), router.Caller{Identity: identityOf("viewer")}, all[0].Name)).
			To(MatchError(router.ErrNoLease))
	})

	It("is seen by a granted caller at another router, once on record, and never from another profile", func() {
		opts := usualGrants()
		opts.Sidecar, opts.Pod = true, "agent-1/uid-1"
		first := start(keys+", reset: true", opts).as("alice")
		width := first.use("")
		opts.Pod = "agent-2/uid-2"
		second := start(keys+", reset: true", opts)
		Expect(second.as("alice").screen(queryFor(first.leases()[0]))).To(HaveField("Status", http.StatusForbidden))
		Expect(first.screen(queryFor(first.leases()[0]))).To(showing(width))

		query := queryFor(second.as("viewer").leases()[0])
		for range 5 {
			Expect(second.as("viewer").screen(query)).To(showing(width))
		}
		second.as("pilot").takeOver(query)
		Eventually(second.recorded).Should(MatchRegexp(`"tool":"takeover/start".*"name":"pod:agent-1:\w+@alice:`))
		Expect(strings.Count(second.recorded(), `"tool":"watch"`)).To(Equal(1))

		elsewhere := start(pool.Keys("other")+", reset: true", usualGrants()).as("viewer")
		Expect(elsewhere.screen(query)).To(HaveField("Status", http.StatusConflict))
	})

	It("is not shown by its gate for the pool's own token", func() {
		s := start(keys, router.Options{})
		s.use("a")
		at := pool.GateURL(s.leases()[0].Pod)
		Expect(lookAtGate(at, brokertest.Token, "")).To(HaveField("Status", http.StatusServiceUnavailable))
		header := http.Header{"Authorization": {"Bearer " + brokertest.Token}, watch.Header: {string(watch.Control)}}
		Expect(send(context.Background(), http.MethodPost, at+"/mcp", `{"method":"ping","id":"x","person":"y"}`, header)).
			To(HaveField("Status", http.StatusServiceUnavailable))
	})

	It("ends with its lease, takeover and all, and leaves that news to the holder's next command", func() {
		s, other := start(keys, router.Options{}), start(keys, router.Options{})
		s.use("a")
		t := s.takeOver("lease=a")
		Expect(other.EndLease(context.Background(), "a")).To(Succeed())
		Eventually(t.ended).Should(Receive(ContainSubstring("lease a")))
		Eventually(s.screen).WithArguments("lease=a").Should(HaveField("Status", http.StatusConflict))
		next := other.use("a")
		Eventually(s.screen).WithArguments("lease=a").Should(showing(next))
		Expect(s.run("a", "screen_capture").Reason).To(Equal(router.StateLost))
	})

	It("is seen while the broker is away, which is the pool's fault", func() {
		s := start(keys, router.Options{})
		width := s.use("a")
		pools := func() []router.PoolStatus {
			pools, _, _ := s.PoolsOf(context.Background(), router.Caller{})
			return pools
		}
		Eventually(pools).Should(ConsistOf(router.PoolStatus{Name: brokertest.Name, Kind: "pool", Free: 1, Held: 1, Max: 4}))
		pool.StopBroker()
		Expect(s.screen("lease=a")).To(showing(width))
		Expect(pools()).To(ConsistOf(HaveField("Fault", ContainSubstring("did not answer"))))
	})
})

var _ = Describe("An idle timeout", func() {
	const timeout = 3 * time.Second

	It("is put off by a takeover, and not by watching", func() {
		s := start(startPool(brokertest.Options{Warm: 1, Max: 2, Terms: lease.Terms{IdleTimeout: timeout}}).Keys("lab"),
			router.Options{})
		width := s.use("a")
		t := s.takeOver("lease=a")
		Consistently(s.screen, 2*timeout, timeout/10).WithArguments("lease=a").Should(showing(width))
		t.handBack()
		Eventually(s.screen).WithArguments("lease=a").Should(HaveField("Status", http.StatusConflict))
		Expect(s.run("a", "screen_capture").Error).To(ContainSubstring("idleTimeout"))
	})

	It("puts a watched server to sleep, and no look or takeover wakes it", func() {
		pool := startPool(brokertest.Options{Max: 1, Terms: lease.Terms{IdleTimeout: timeout, Shared: true}})
		s := start(pool.Keys("lab"), router.Options{})
		width := s.use("")
		Expect(s.screen("")).To(showing(width))
		Eventually(s.screen).WithArguments("").Should(answering(http.StatusConflict, "asleep"))
		Eventually(pool.Pods).Should(BeEmpty())
		Expect(s.tryTakeover("")).To(answering(http.StatusConflict, "asleep"))
		Consistently(pool.Pods).Should(BeEmpty())
	})
})

var _ = Describe("The screen of a farm's device", func() {
	It("is shown between leases without counting as a use, and during one only for that lease's token", func() {
		m := newMachine(5)
		address, _ := m.behindGate(gate.Options{Leasing: &gate.Leasing{Reusable: true}})
		broker := lease.Peer{Via: &http.Transport{DisableKeepAlives: true}, URL: "http://" + address, Token: gateToken}
		hold := func(id string) (lease.Report, error) {
			claim := lease.Claim{Lease: lease.Lease{ID: id, Terms: lease.Terms{IdleTimeout: time.Hour}}, Token: "of-" + id}
			return lease.Call[lease.Report](context.Background(), broker, http.MethodPost, lease.ClaimPath, claim)
		}
		Eventually(func() (lease.Report, error) {
			return lease.Call[lease.Report](context.Background(), broker, http.MethodGet, lease.ReportPath, lease.Nothing{})
		}).Should(HaveField("State", lease.Free))
		free := lookAtGate(broker.URL, gateToken, "")
		Expect(free).To(showing(5))

		waiting := make(chan reply, 1)
		go func() {
			defer GinkgoRecover()
			waiting <- lookAtGate(broker.URL, gateToken, url.Values{"after": {free.Header.Get("ETag")}}.Encode())
		}()
		time.Sleep(watch.Wait / 5) // Whether or not the look has arrived by then, it must not show the holder's screen.
		Expect(hold("first")).To(HaveField("State", lease.Held))
		m.width.Store(6)
		Eventually(waiting).Should(Receive(HaveField("Width", 0)))
		Expect(lookAtGate(broker.URL, gateToken, "")).To(answering(http.StatusServiceUnavailable, "only to its holder"))
		Eventually(lookAtGate).WithArguments(broker.URL, "of-first", "").Should(showing(6))

		_, err := lease.Call[lease.Report](context.Background(), broker, http.MethodPost, lease.EndPath,
			lease.End{ID: "first", Cause: lease.Released})
		Expect(err).NotTo(HaveOccurred())
		Eventually(hold).WithArguments("second").Should(HaveField("State", lease.Held))
		Expect(lookAtGate(broker.URL, "of-first", "")).To(HaveField("Status", http.StatusGone))
	})
})
