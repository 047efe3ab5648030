package policy

import "cel.dev/cel-go/common/types"

// MayCallAt returns MayCall for the calls that differ from this one only in their tool. It is for a long list of
// tools, and asks no more about the rules that match none of them. It is not safe for concurrent use.
func (p *Policy) MayCallAt(call Call) func(tool string) bool {
	e := newPartialEvaluation(call)
	e.tool = types.NewUnknown(0, nil)
	var left []*condition
	for _, c := range p.conditions {
		result, err := e.run(c)
		onlyByArguments := result == depends && !c.variables[toolVariable] && c.decision.Action == Deny
		if err != nil || result != differs && !onlyByArguments {
			left = append(left, c)
		}
	}
	if left == nil {
		return func(string) bool { return true }
	}
	return func(tool string) bool {
		e.tool = types.String(tool)
		return e.mayPass(left)
	}
}
