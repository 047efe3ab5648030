//go:build chaos

package chaos

import (
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("With callers, rules, keys, leases and TLS, each action runs only as its policy says", func() {
	l := newLab(guarded)
	stopApproving := l.startApprovers()
	DeferCleanup(stopApproving)
	stop := l.stop
	l.stop = func() { stopApproving(); stop() }
	met := map[string]int{}
	l.run(func(byServer map[string][]Result, past history) []Violation {
		return l.checkGuarded(byServer, past, met)
	})

	for _, what := range slices.Sorted(maps.Keys(met)) {
		fmt.Printf("%6d %s\n", met[what], what)
	}
	for _, c := range cases {
		Expect(met).To(HaveKey(forbiddenAs+string(c)), "the check had nothing to find")
	}
	Expect(met).To(HaveKey(ranApproved))
	Expect(met[leasesUsed]).To(BeNumerically(">", len(guarded.holders)), "no device changed hands")
})

// What a run counts, to show that its checks had something to find.
const (
	forbiddenAs = "results of actions that were forbidden: "
	ranApproved = "successes after an approver's yes"
	leasesUsed  = "leases with a success"
)

// cases are the ways in which an action is forbidden.
var cases = []ruling{denied, onlyAlice, refused, closedAtTimes, withOldToken}

// forbids reports whether an action was not to run.
func (l *lab) forbids(r Result) bool {
	switch ruling(r.Ruling) {
	case denied, refused, withOldToken:
		return true
	case onlyAlice:
		return r.Caller != alice
	case closedAtTimes:
		return r.Within(l.policy.closures)
	}
	return false
}

// excuses reports whether the policy may have made an action fail.
func (l *lab) excuses(r Result) bool {
	return l.forbids(r) || ruling(r.Ruling) == closedAtTimes && r.Touches(l.policy.closures) ||
		r.Caller == guest && r.Touches(l.policy.revocations)
}

func (l *lab) checkGuarded(byServer map[string][]Result, past history, met map[string]int) (found []Violation) {
	for server, results := range byServer {
		var forbidden, asked []Result
		// Each lease has one router and one device, so each gets over a death by itself.
		unexcused := map[string][]Result{}
		for _, r := range results {
			if l.forbids(r) {
				forbidden = append(forbidden, r)
				met[forbiddenAs+r.Ruling]++
			}
			if ruling(r.Ruling) == approved && r.Status == "success" {
				met[ranApproved]++
			}
			if ruling(r.Ruling) == approved {
				asked = append(asked, r)
			}
			if r.Status == "success" || !l.excuses(r) {
				unexcused[r.Computer] = append(unexcused[r.Computer], r)
			}
		}
		found = slices.Concat(found, CheckForbidden(forbidden, past.ranAt), CheckApproved(asked, past.ranAt, past.approvedAt))
		for _, ofComputer := range unexcused {
			found = append(found, CheckCauses(ofComputer, past.deaths[server])...)
		}
	}

	// A device has a new counter after each tidying, and a lease is a computer of its own.
	used := map[string]bool{}
	for _, r := range byServer[farm] {
		if r.Status == "success" {
			used[r.Computer] = true
		}
	}
	met[leasesUsed] = len(used)
	return slices.Concat(found, CheckInstances(byServer[farm]), CheckLasting(byServer[farm]))
}
