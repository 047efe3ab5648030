package stock_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/controllers/stock"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

func TestStock(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Stock")
}

// cluster is an API server, and a cache that catches up only when it is told to.
type cluster struct {
	mu       sync.Mutex
	pods     map[string]stock.Pod
	cache    []stock.Pod
	attempts []string
	peak     int
	// fault, if set, decides whether a request to create a pod takes effect, and what it answers.
	fault func(name string) (bool, error)
	ended []string
}

func (c *cluster) all() []stock.Pod { return slices.Collect(maps.Values(c.pods)) }

func (c *cluster) names() []string { return slices.Sorted(maps.Keys(c.pods)) }

func (c *cluster) catchUp() {
	c.cache = slices.DeleteFunc(c.all(), func(pod stock.Pod) bool { return pod.Finished != "" })
}

func (c *cluster) change(name string, change func(*stock.Pod)) {
	pod := c.pods[name]
	change(&pod)
	c.pods[name] = pod
}

func (c *cluster) finishDeletions() {
	maps.DeleteFunc(c.pods, func(_ string, pod stock.Pod) bool { return pod.Deleting })
}

func (c *cluster) Cached(context.Context) ([]stock.Pod, error) { return c.cache, nil }

func (c *cluster) Inherited(context.Context) ([]stock.Pod, error) { return c.all(), nil }

func (c *cluster) Get(_ context.Context, name string) (*stock.Pod, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if pod, exists := c.pods[name]; exists {
		return &pod, nil
	}
	return nil, nil
}

func (c *cluster) Create(_ context.Context, name string) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.attempts = append(c.attempts, name)
	takesEffect := true
	if c.fault != nil {
		takesEffect, err = c.fault(name)
	}
	_, exists := c.pods[name]
	if exists && err == nil {
		return errors.New("it exists already")
	}
	if takesEffect && !exists {
		c.pods[name] = stock.Pod{Pod: lease.Pod{Name: name, Revision: "r1"}}
		c.peak = max(c.peak, len(c.pods))
	}
	return err
}

func (c *cluster) Delete(_ context.Context, name string, _ bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, exists := c.pods[name]; exists {
		c.change(name, func(pod *stock.Pod) { pod.Deleting = true })
	}
	return nil
}

func (c *cluster) HolderEnded(_ context.Context, pod string) (bool, error) {
	return slices.Contains(c.ended, pod), nil
}

func overQuota(name string) (bool, error) {
	return false, &stock.RefusedError{Cause: fmt.Errorf("pods %q is forbidden: exceeded quota", name)}
}

var errTimeout = errors.New("timeout")

var _ = Describe("A keeper", func() {
	var (
		api    *cluster
		keeper *stock.Keeper
		now    time.Time
		demand lease.PoolDemand
		told   lease.Stock
	)
	plan := stock.Plan{Prefix: "box-", Revision: "r1", Warm: 1, Max: 5}
	restart := func() { keeper = &stock.Keeper{Now: func() time.Time { return now }} }
	syncAfter := func(pause time.Duration) stock.Outcome {
		GinkgoHelper()
		now = now.Add(pause)
		outcome, err := keeper.Sync(context.Background(), plan, api,
			func(_ context.Context, given lease.Stock) (lease.PoolDemand, error) {
				told = given
				return demand, nil
			})
		Expect(err).NotTo(HaveOccurred())
		return outcome
	}
	stockUp := func(pods int) []string {
		demand.Wanted = pods
		syncAfter(0)
		api.catchUp()
		syncAfter(0)
		return api.names()
	}

	BeforeEach(func() {
		api, now, demand = &cluster{pods: map[string]stock.Pod{}}, time.Unix(0, 0), lease.PoolDemand{}
		restart()
	})

	It("creates each pod once, however long the cache lags, and through a restart", func() {
		demand.Wanted = 3
		for range 5 {
			syncAfter(time.Minute)
		}
		restart()
		syncAfter(time.Minute)
		Expect(api.attempts).To(HaveLen(3))
		Expect(told.Pods).To(HaveLen(3))
	})

	It("rests once the cache has caught up", func() {
		stockUp(3)
		Expect(syncAfter(0).Again).To(BeZero())
	})

	It("deletes only what is spent, and counts that against max until it has gone", func() {
		names := stockUp(5)
		demand.Wanted = 1
		syncAfter(0)
		Expect(api.all()).To(HaveEach(HaveField("Deleting", false)))

		demand.Wanted, demand.Spent = 5, names[:2]
		syncAfter(0)
		syncAfter(0)
		Expect(told.Pods).To(HaveLen(3))
		Expect(api.names()).To(Equal(names))

		api.finishDeletions()
		api.catchUp()
		syncAfter(0)
		Expect(api.names()).To(And(HaveLen(5), ContainElements(names[2:])))
	})

	DescribeTable("repeats a name after an unclear failure", func(tookEffect bool, next func(string) (bool, error)) {
		demand.Wanted = 1
		api.fault = func(string) (bool, error) { return tookEffect, errTimeout }
		syncAfter(0)
		api.fault = next
		syncAfter(time.Second)
		Expect(told.Pods).To(HaveLen(1))
		Expect(syncAfter(time.Minute).Trouble).To(BeEmpty())
		Expect(api.attempts).To(Equal(slices.Repeat(api.names(), 2)))
	},
		Entry("that made no pod", false, nil),
		Entry("that made the pod", true, nil),
		Entry("that made the pod, and so filled a quota", true, overQuota),
	)

	It("backs off under a quota, in words that stay the same, and recovers", func() {
		demand.Wanted, api.fault = 5, overQuota
		for range 600 {
			Expect(syncAfter(100 * time.Millisecond)).To(And(
				HaveField("Trouble", `a pod cannot be created: pods "box-…" is forbidden: exceeded quota`),
				HaveField("Again", BeNumerically(">", 0))))
		}
		Expect(told.Trouble).To(ContainSubstring("quota"))
		Expect(len(api.attempts)).To(BeNumerically("<", 10))

		api.fault = nil
		Expect(syncAfter(time.Minute).Trouble).To(BeEmpty())
		Expect(api.pods).To(HaveLen(5))
	})

	It("replaces a pod that failed while no operator ran", func() {
		failed := stockUp(1)[0]
		api.change(failed, func(pod *stock.Pod) { pod.Started, pod.Finished = true, "evicted" })
		api.catchUp()
		restart()
		Expect(syncAfter(0).Trouble).To(BeEmpty())
		Expect(told.Pods).To(BeEmpty())
		Expect(api.pods).To(And(HaveLen(2), HaveKeyWithValue(failed, HaveField("Deleting", true))))
	})

	It("slows down while pods end before they start, until one works", func() {
		demand.Wanted = 1
		for range 600 {
			syncAfter(100 * time.Millisecond)
			api.finishDeletions()
			for name := range api.pods {
				api.change(name, func(pod *stock.Pod) { pod.Finished = "OutOfcpu" })
			}
		}
		Expect(told.Trouble).To(ContainSubstring("OutOfcpu"))
		Expect(len(api.attempts)).To(BeNumerically("<", 10))

		syncAfter(time.Minute)
		api.finishDeletions()
		syncAfter(time.Minute)
		api.change(api.names()[0], func(pod *stock.Pod) { pod.Ready = true })
		api.catchUp()
		Expect(syncAfter(0).Trouble).To(BeEmpty())
	})

	It("names the holders that have ended", func() {
		demand.HolderPods, api.ended = []string{"a/1", "b/2"}, []string{"b/2"}
		syncAfter(0)
		Expect(told.GoneHolders).To(Equal([]string{"b/2"}))
	})

	It("clears a pool, also of pods that the cache has yet to show", func(ctx context.Context) {
		demand.Wanted = 3
		syncAfter(0)
		Expect(keeper.Clear(ctx, api)).To(BeNumerically(">", 0))
		Expect(api.all()).To(And(HaveLen(3), HaveEach(HaveField("Deleting", true))))
		api.finishDeletions()
		now = now.Add(time.Minute)
		Expect(keeper.Clear(ctx, api)).To(BeZero())
	})

	It("never exceeds max, nor leaves a live pod out of the stock, amid faults", func() {
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		api.fault = func(name string) (bool, error) {
			switch random.IntN(10) {
			case 0:
				return random.IntN(2) == 0, errTimeout
			case 1:
				return overQuota(name)
			}
			return true, nil
		}
		var views [][]stock.Pod
		for range 20_000 {
			views = append(views, api.all())
			switch names := api.names(); random.IntN(8) {
			case 0:
				views = views[random.IntN(len(views)):]
				api.cache = views[0]
			case 1:
				api.finishDeletions()
			case 2:
				demand.Wanted = random.IntN(plan.Max + 1)
			case 3:
				demand.Spent = names[:random.IntN(len(names)+1)/2]
			case 4:
				if random.IntN(20) == 0 {
					restart()
				}
			}
			live := slices.DeleteFunc(api.all(), func(pod stock.Pod) bool { return pod.Deleting })
			syncAfter(300 * time.Millisecond)
			for _, pod := range live {
				Expect(told.Pods).To(ContainElement(pod.Pod))
			}
		}
		Expect(api.peak).To(Equal(plan.Max))
		Expect(len(api.attempts)).To(BeNumerically(">", 500))
	})
})
