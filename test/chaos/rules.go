package chaos

import "slices"

// Span is a time on the clock of Result.Sent.
type Span struct{ From, Until int64 }

// Ban is a time in which a policy kept some actions from running.
type Ban struct {
	// Certain is while every router had that policy, and Possible while any may have had it.
	Certain, Possible Span
}

// Within reports whether an action was sent and answered while one of the bans was certain.
func (r Result) Within(bans []Ban) bool {
	return slices.ContainsFunc(bans, func(b Ban) bool { return b.Certain.From < r.Sent && r.Answered <= b.Certain.Until })
}

// Touches reports whether an action was under way while one of the bans was possible.
func (r Result) Touches(bans []Ban) bool {
	return slices.ContainsFunc(bans, func(b Ban) bool {
		return b.Possible.From <= r.Answered && r.Sent <= b.Possible.Until
	})
}

// CheckForbidden finds those that ran among some actions which no policy allowed. ranAt has the executions' times.
func CheckForbidden(results []Result, ranAt map[int]int64) (found []Violation) {
	for _, r := range results {
		if _, ran := ranAt[r.Action]; ran {
			found = append(found, violation(Forbidden, r.Action, "of %s ran on %s", r.Caller, r.Server))
		}
	}
	return found
}

// CheckApproved finds those that ran before a yes, or without one, among some actions which needed it.
func CheckApproved(results []Result, ranAt, approvedAt map[int]int64) (found []Violation) {
	for _, r := range results {
		execution, ran := ranAt[r.Action]
		if yes, approved := approvedAt[r.Action]; ran && (!approved || execution < yes) {
			found = append(found, violation(Unapproved, r.Action, "of %s ran on %s", r.Caller, r.Server))
		}
	}
	return found
}
