package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Denials sums up for which arguments the policy denies a call. Two policies with the same text deny the same,
// and it is empty where none are denied. It ignores call.Arguments.
func (p *Policy) Denials(call Call) string {
	if len(p.conditions) == 0 {
		return ""
	}
	plan := p.plan(call)
	var text strings.Builder
	for _, c := range plan.open {
		fmt.Fprintf(&text, "%t if %q, ", c.decision.Action == Deny, p.Rules[slices.Index(p.conditions, c)].When)
	}
	if plan.otherwise.Action == Deny {
		text.WriteString("else true")
	}
	return text.String()
}
