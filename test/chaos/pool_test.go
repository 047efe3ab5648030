//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

const (
	// actionsPerLease turns ACTIONS into leases. With fewer than fewestLeases, some faults may meet nothing.
	actionsPerLease = 200
	fewestLeases    = 1200
	leasesPerFault  = 20
	// jobsAtOnce is enough to fill the pool at times, with the pods that are on their way out.
	jobsAtOnce = 32
	// standstill is how long no lease may be granted, and how long the end may take.
	standstill = time.Minute
)

var _ = It("Pools keep their promises while each of their parts is killed", func(ctx context.Context) {
	wanted := int64(max(fewestLeases, *actions/actionsPerLease))
	fmt.Printf("\n%s\nSEED=%d ACTIONS=%d\n", CurrentSpecReport().LeafNodeText, *seed, *actions)
	DeferCleanup(slog.SetDefault, slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))

	began, s := time.Now(), newSite()
	var jobs atomic.Uint64
	var over atomic.Bool
	var holders sync.WaitGroup
	for range jobsAtOnce {
		holders.Go(func() {
			defer GinkgoRecover()
			for !over.Load() {
				s.runJob(jobs.Add(1))
			}
		})
	}
	moving := s.dealFaults(ctx, wanted)
	over.Store(true)
	holders.Wait()
	s.awaitRest(ctx)
	s.close()

	violations := CheckLeases(s.events, poolKinds)
	fmt.Printf("%d leases of %d holders in %s\n", s.leases.Load(), jobs.Load(), time.Since(began).Round(time.Second))
	s.print(violations)
	if len(violations) > 0 {
		Fail("the promises that are listed above were broken")
	}
	Expect(moving).To(BeTrue(), "no lease was granted for %s", standstill)
	Expect(s.counts[succeeded]).To(BeNumerically(">", 9*s.counts[failed]))
	Expect(s.counts).To(HaveKey(toldOfLoss))
	for _, cause := range []lease.Cause{lease.Released, lease.HolderGone, lease.Idle, lease.Lost} {
		Expect(s.counts).To(HaveKey("a gate is spent: "+string(cause)), "no lease ended in this way")
	}
	for pool := range poolKinds {
		served := slices.ContainsFunc(s.events, func(e Event) bool { return e.What == Served && e.Pool == pool })
		Expect(served).To(BeTrue(), "%s served nothing", pool)
	}
})

// awaitRest notes what is still there a minute after the last holder has gone.
func (s *site) awaitRest(ctx context.Context) {
	left := s.leftOver(ctx)
	for began := time.Now(); len(left) > 0 && time.Since(began) < standstill; left = s.leftOver(ctx) {
		time.Sleep(100 * time.Millisecond)
	}
	for _, event := range left {
		event.What = Remained
		s.note(event)
	}
}

// leftOver asks the gates. At rest there are only the warm pods of the last revision, and all is free.
func (s *site) leftOver(ctx context.Context) (left []Event) {
	expectFree := func(pool, name, url, revision string) {
		gate := lease.Peer{Via: http.DefaultTransport, URL: url, Token: poolToken}
		report, err := lease.Call[lease.Report](ctx, gate, http.MethodGet, lease.ReportPath, lease.Nothing{})
		if err != nil || report.State != lease.Free || report.Revision != revision {
			left = append(left, Event{Pool: pool, Pod: fmt.Sprintf("%s (%s, %v)", name, report.State, err)})
		}
	}
	for _, device := range s.devices {
		expectFree(farmPool, device.name, "http://"+device.address, "")
	}
	for pool, api := range s.apis {
		pods, _ := api.List(ctx)
		if len(pods) != warm[pool] {
			left = append(left, Event{Pool: pool, Pod: fmt.Sprint(len(pods), " pods")})
		}
		for _, pod := range pods {
			expectFree(pool, pod.Name, pod.URL, fmt.Sprint(s.revision.Load()))
		}
	}
	demand, err := lease.Call[lease.Demand](ctx, s.asOperator(), http.MethodGet, lease.DemandPath, lease.Nothing{})
	for pool := range poolKinds {
		want := lease.Counts{Free: warm[pool]}
		if pool == farmPool {
			want.Free = devices
		}
		if got := demand.Pools[pool]; err != nil || got.Counts != want || len(got.Spent)+len(got.HolderPods) > 0 {
			left = append(left, Event{Pool: pool, Pod: fmt.Sprintf("the broker's %+v (%v)", got, err)})
		}
	}
	return left
}

func (s *site) print(violations []Violation) {
	for _, event := range s.events {
		if event.What == PodCreated {
			s.counts["a pod is created for "+event.Pool]++
		}
	}
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		if !strings.HasPrefix(what, "a gate is spent") {
			fmt.Printf("%6d %s\n", s.counts[what], what)
		}
	}
	for _, text := range slices.Sorted(maps.Keys(s.failures)) {
		fmt.Printf("%10d %s\n", s.failures[text], text)
	}
	seen := map[Kind]int{}
	for _, v := range violations {
		seen[v.Kind]++
		if seen[v.Kind] <= *shown {
			fmt.Printf("%s: %s\n", v.Kind, v)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(seen)) {
		fmt.Printf("%d times %s\n", seen[kind], kind)
	}
}
