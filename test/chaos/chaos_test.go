//go:build chaos

package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var (
	saucer  = flag.String("saucer", "../../bin/saucer", "the binary under test")
	seed    = flag.Uint64("seed", 0, "decides the actions and the faults (default: Ginkgo's)")
	actions = flag.Int("actions", 100_000, "how many to send, at least, in all parts together")
	within  = flag.Duration("within", 30*time.Minute, "how long a part may send: it then checks what it has, and fails")
	shown   = flag.Int("shown", 5, "how many violations of each kind to print")
)

// The parts run in processes of their own, which have Ginkgo's seed in common.
var _ = BeforeSuite(func() { *seed = cmp.Or(*seed, uint64(GinkgoRandomSeed())) })

var _ = It("A router keeps its promises while its servers, connections and callers fail", func() {
	l := newLab(unruly)
	l.greetTwins()
	tally, _ := l.run(func(byServer map[string][]Result, _ history) []Violation { return checkState(byServer) })
	outcomes := []int{tally.Skipped, tally.NotRun, tally.RanAndFailed, tally.DidRun, tally.MayHaveRun - tally.DidRun}
	Expect(outcomes).NotTo(ContainElement(0), "a kind of result never came")
})

var _ = It("Behind a gate, only the death of the server or the gate loses a result", func() {
	l := newLab(resumable)
	tally, past := l.run(checkGated)
	groups := map[string][]Result{"of a second replica": l.repeats}
	for _, r := range l.results {
		group, _, _ := strings.Cut(r.Server, "-")
		groups["on "+group+" servers"] = append(groups["on "+group+" servers"], r)
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Printf("%d results %s: %s\n", len(groups[name]), name, Judge(groups[name], past.executions))
	}
	Expect(tally.DidRun).NotTo(BeZero(), "no death met an action")
	Expect(l.repeats).NotTo(BeEmpty())
})

// run sends the plan, and makes the checks of every scenario beside its own.
func (l *lab) run(check func(byServer map[string][]Result, past history) []Violation) (Tally, history) {
	fmt.Printf("\n%s\nSEED=%d ACTIONS=%d\n", CurrentSpecReport().LeafNodeText, *seed, *actions)
	began := time.Now()
	before := l.sent
	l.sendPlan()
	ofPlan := l.sent - before
	l.dealMissed()
	unhealed := l.awaitHealth()
	l.do(call{method: http.MethodGet, path: "/v1/status"})
	l.do(call{method: http.MethodGet, path: "/metrics"})
	l.stop()
	l.inspectState()

	past, err := l.journal.read()
	Expect(err).NotTo(HaveOccurred())
	sent, byServer := l.sent, map[string][]Result{}
	for _, r := range slices.Concat(l.results, l.repeats) {
		byServer[r.Server] = append(byServer[r.Server], r)
	}
	tally := Check(sent, l.results, past.executions)
	tally.Violations = slices.Concat(tally.Violations, Judge(l.repeats, past.executions).Violations,
		CheckServers(l.results, past.ranOn), check(byServer, past), l.seen)
	fmt.Printf("%d actions in %s: %s\n", sent, time.Since(began).Round(time.Second), tally)
	for _, f := range slices.Sorted(maps.Keys(past.struck)) {
		fmt.Printf("%6d %s\n", len(past.struck[f]), f)
	}

	if len(tally.Violations) > 0 {
		Fail(l.describe(tally.Violations, past, before))
	}
	Expect(unhealed).To(BeEmpty(), "these servers did not heal")
	Expect(past.missed(l.scenario)).To(BeEmpty(), "these faults never happened")
	for _, s := range l.subjects {
		expectExercised(s, byServer[s.name])
	}
	Expect(tally.Succeeded).To(BeNumerically(">", sent*3/4))
	Expect(ofPlan).To(Equal(l.planned()), "the rest of the plan was not sent within %s", *within)
	return tally, past
}

func checkGated(byServer map[string][]Result, past history) (found []Violation) {
	for _, s := range resumableSubjects {
		if s.gated {
			found = append(found, CheckCauses(byServer[s.name], past.deaths[s.name])...)
		}
	}
	return found
}

func checkState(byServer map[string][]Result) (found []Violation) {
	for _, s := range unrulySubjects {
		if s.reset {
			found = append(found, CheckInstances(byServer[s.name])...)
		}
		if s.lasting {
			found = append(found, CheckLasting(byServer[s.name])...)
		}
	}
	return found
}

// expectExercised fails a run in which the checks had nothing to find.
func expectExercised(s subject, results []Result) {
	succeeded := slices.ContainsFunc(results, func(r Result) bool { return r.Status == "success" })
	Expect(succeeded).To(BeTrue(), "no action succeeded on %s", s.name)
	if s.reset && !s.lasting {
		Expect(slices.ContainsFunc(results, Result.SaysStateLost)).To(BeTrue(), "%s never lost its state", s.name)
	}
}
