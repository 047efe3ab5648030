//go:build chaos

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
)

// The parts' output is long and comes part by part, so the end of a log would not say what has failed.
var _ = ReportAfterSuite("What failed", func(report Report) {
	for _, part := range report.SpecReports {
		if part.Failed() {
			fmt.Printf("FAILED with SEED=%d ACTIONS=%d: %s\n%s\n", *seed, *actions, part.FullText(), part.Failure.Message)
		}
	}
})

// describe gives the first violations of each kind, with all that is known of their actions.
func (l *lab) describe(violations []Violation, past history, before int) string {
	planned, doors := map[int]action{}, map[int]door{}
	for r := range l.plan(*seed, l.planned(), before) {
		for _, a := range r.actions {
			planned[a.Number], doors[a.Number] = a, r.door
		}
	}
	byKind := map[Kind][]Violation{}
	for _, v := range violations {
		byKind[v.Kind] = append(byKind[v.Kind], v)
	}
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		found := byKind[kind]
		fmt.Fprintf(&text, "%d times %s:\n", len(found), kind)
		for _, v := range found[:min(len(found), *shown)] {
			fmt.Fprintf(&text, "  %s\n", v)
			if a, found := planned[v.Action]; found {
				fmt.Fprintf(&text, "    it was %s, at the door for %s\n", encode(a), doors[v.Action])
			}
			l.describeFate(&text, v.Action, past)
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (l *lab) describeFate(text *strings.Builder, number int, past history) {
	for i, results := range [][]Result{l.results, l.repeats} {
		at := slices.IndexFunc(results, func(r Result) bool { return r.Action == number })
		if at < 0 {
			continue
		}
		r := results[at]
		fmt.Fprintf(text, "    its %s, asked for at %d and given at %d: %s %q\n",
			[]string{"result", "result at the second replica"}[i], r.Sent, r.Answered, r.Status, r.Error)
		if ranAt, ran := past.ranAt[number]; ran && i == 0 {
			fmt.Fprintf(text, "    it ran on %s, first at %d\n", past.ranOn[number], ranAt)
		}
		if i == 0 {
			fmt.Fprintf(text, "    faults around it: %s\n", Around(r, past.faults))
		}
	}
}
