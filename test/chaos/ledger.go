// Package chaos holds what callers were told about numbered actions against what servers recorded.
// Its suite, which `make test-chaos` runs, sends such actions through a router while things break.
package chaos

import (
	"fmt"
	"strings"
)

// ToolFailed is in every error that a server gives for an action which it has run.
const ToolFailed = "the tool broke halfway"

// Result is what a caller was told about one action.
type Result struct {
	Action        int
	Status, Error string
	// Echo is the number that a success brought back from the server.
	Echo int
	// Computer sent the action, and meant it for Server.
	Computer, Server string
	// Caller is its sender's name in a policy, and Ruling what that policy was to make of it.
	Caller, Ruling string
	// Counter names the state in which the server counted a success, as its call number Count.
	Counter string
	Count   int
	// Router took the action. It is empty if several did.
	Router string
	// Sent and Answered are when its request first left, and when this result came.
	Sent, Answered int64
}

// Tally counts the results of a run, and lists the promises that it broke.
type Tally struct {
	Succeeded, Skipped, NotRun, RanAndFailed, MayHaveRun int
	// DidRun is how many of MayHaveRun ran.
	DidRun     int
	Violations []Violation
}

func (t Tally) String() string {
	return fmt.Sprintf("%d succeeded, %d skipped, %d failed as not run, %d ran and failed, "+
		"%d failed as \"may have run\" (%d of them ran); %d violations",
		t.Succeeded, t.Skipped, t.NotRun, t.RanAndFailed, t.MayHaveRun, t.DidRun, len(t.Violations))
}

// Check judges the actions 1 to sent. executions has an action's number once for each time that it ran.
func Check(sent int, results []Result, executions []int) Tally {
	t := Judge(results, executions)
	runs, answers := map[int]int{}, map[int]int{}
	for _, action := range executions {
		runs[action]++
		if action < 1 || action > sent {
			t.violate(WrongResults, action, "ran, and was never sent")
		}
	}
	for _, r := range results {
		answers[r.Action]++
		if r.Action < 1 || r.Action > sent {
			t.violate(WrongResults, r.Action, "has a result, and was never sent")
		}
	}
	for action := 1; action <= sent; action++ {
		if answers[action] != 1 {
			t.violate(WrongResults, action, "has %d results", answers[action])
		}
		if runs[action] > 1 {
			t.violate(RanAgain, action, "ran %d times", runs[action])
		}
	}
	return t
}

// Judge holds each of some results against whether its action ran.
func Judge(results []Result, executions []int) (t Tally) {
	ran := map[int]bool{}
	for _, action := range executions {
		ran[action] = true
	}
	for _, r := range results {
		t.judge(r, ran[r.Action])
	}
	return t
}

func (t *Tally) judge(r Result, ran bool) {
	switch r.Status {
	case "success":
		t.Succeeded++
		if !ran {
			t.violate(Untruthful, r.Action, "succeeded, and never ran")
		}
		if r.Echo != r.Action {
			t.violate(WrongResults, r.Action, "got the reply of action %d", r.Echo)
		}
	case "skipped":
		t.Skipped++
		if ran {
			t.violate(Untruthful, r.Action, "was skipped, and ran")
		}
	case "failure":
		t.judgeFailure(r, ran)
	default:
		t.violate(WrongResults, r.Action, "has the status %q", r.Status)
	}
}

func (t *Tally) judgeFailure(r Result, ran bool) {
	says := func(words string) bool {
		return strings.Contains(r.Error, words) && !strings.Contains(r.Error, "was not sent")
	}
	switch {
	case says("may have run"):
		t.MayHaveRun++
		if ran {
			t.DidRun++
		}
	case says(ToolFailed), says("the command ran"):
		t.RanAndFailed++
		if !ran {
			t.violate(Untruthful, r.Action, "is said to have run, and never ran: %s", r.Error)
		}
	default:
		// A caller may take any other failure for one that did not run.
		t.NotRun++
		if ran {
			t.violate(Untruthful, r.Action, "ran, and its failure does not say that it may have: %s", r.Error)
		}
	}
}

func (t *Tally) violate(kind Kind, action int, format string, args ...any) {
	t.Violations = append(t.Violations, violation(kind, action, format, args...))
}

// CheckServers finds the actions that ran on a server other than the one meant.
func CheckServers(results []Result, ranOn map[int][]string) (found []Violation) {
	for _, r := range results {
		for _, server := range ranOn[r.Action] {
			if server != r.Server {
				found = append(found, violation(WrongServer, r.Action, "was meant for %s, and ran on %s", r.Server, server))
			}
		}
	}
	return found
}
