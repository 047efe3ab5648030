package chaos

import (
	"math"
	"slices"
)

// CheckCauses judges the results of one server behind a gate, which answers every action that it runs. Each
// must be a success, unless the server or its gate died while it could have had the action in hand.
// deaths are the times of that, on the clock of Result.Sent.
func CheckCauses(results []Result, deaths []int64) (found []Violation) {
	var outages []Span
	for _, death := range deaths {
		outages = append(outages, Span{death, recovery(results, death)})
	}
	for _, r := range results {
		overlaps := func(o Span) bool { return o.From < r.Answered && r.Sent <= o.Until }
		if r.Status == "failure" && !slices.ContainsFunc(outages, overlaps) {
			found = append(found, violation(Causeless, r.Action, "failed on %s: %s", r.Server, r.Error))
		}
	}
	return found
}

// recovery is when every router has had a success with an action that was sent after a death. Until then,
// one may still make out an action to what has died.
func recovery(results []Result, death int64) (last int64) {
	first := map[string]int64{}
	for _, r := range results {
		if _, known := first[r.Router]; !known {
			first[r.Router] = math.MaxInt64
		}
		if r.Status == "success" && r.Sent > death {
			first[r.Router] = min(first[r.Router], r.Answered)
		}
	}
	delete(first, "")
	for _, answered := range first {
		last = max(last, answered)
	}
	return last
}
