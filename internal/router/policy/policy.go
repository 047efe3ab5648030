package policy

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Policy is a File with its rules compiled. It never changes, and is safe for concurrent use.
type Policy struct {
	File
	// Warnings are what is allowed, but probably not meant.
	Warnings []*FieldError

	conditions []*condition
	plans      *plans
}

// Call is what a rule sees.
type Call struct {
	Caller                              Identity
	Agent, Root, Server, Category, Tool string
	// Arguments is a JSON object in which no key is repeated.
	Arguments json.RawMessage
}

// Decision is what a policy says of a call.
type Decision struct {
	Action Action
	// Rule is the deciding rule's name, or else "rules[N]". It is empty where no rule matched.
	Rule string
	// Message is the rule's, or says why the rule could not be evaluated. It quotes no argument.
	Message   string
	Approvers []string
	// ByArguments says that the deciding rule had to read the arguments: other ones might not have matched it.
	ByArguments bool
	// Failed says that the rule could not be evaluated, and denies for that reason.
	Failed bool
}

// Compile checks a file, and prepares its rules. A fault of the file is a *FieldError.
func Compile(file File) (*Policy, error) {
	if fault := file.check(); fault != nil {
		return nil, fault
	}
	p := &Policy{File: file}
	for i, rule := range file.Rules {
		compiled, fault := compileCondition(rule.When)
		if fault != nil {
			return nil, file.inRule(i, fault)
		}
		compiled.decision = Decision{
			Action: rule.Action, Rule: rule.label(i), Message: rule.Message, Approvers: rule.Approvers,
		}
		p.conditions = append(p.conditions, compiled)
	}
	if len(p.conditions) > 0 {
		p.plans = newPlans()
	}
	p.Warnings = p.warnings()
	return p, nil
}

func (r Rule) label(index int) string {
	if r.Name != "" {
		return r.Name
	}
	return fmt.Sprintf("rules[%d]", index)
}

// Decide returns the decision of the first rule that matches. No match allows.
func (p *Policy) Decide(call Call) Decision {
	decision, _ := p.decide(call)
	return decision
}

// Guarding returns the first Deny or Ask rule that stands before the one which decides the call, and that other
// arguments could make match. It returns "" if there is none.
func (p *Policy) Guarding(call Call) string {
	_, passed := p.decide(call)
	for _, c := range passed {
		if c.decision.Action != Allow {
			return c.decision.Rule
		}
	}
	return ""
}

// decide also returns the rules that only the arguments have kept from deciding.
func (p *Policy) decide(call Call) (decision Decision, passed []*condition) {
	if len(p.conditions) == 0 {
		return Decision{Action: Allow}, nil
	}
	plan := p.plans.find(&call)
	if plan == nil {
		plan = p.plan(call)
		p.plans.keep(plan)
	}
	if len(plan.open) == 0 {
		return plan.otherwise, nil
	}
	e := newEvaluation(call)
	for i, c := range plan.open {
		switch result, err := e.run(c); {
		case err != nil:
			decision = c.failed(err)
			decision.Failed = true
		case result == matches:
			decision = c.decision
		default:
			continue
		}
		decision.ByArguments = true
		return decision, plan.open[:i]
	}
	return plan.otherwise, plan.open
}

// Reads reports whether any rule reads a variable, such as "server" or "caller.subject".
func (p *Policy) Reads(variable string) bool {
	return slices.ContainsFunc(p.conditions, func(c *condition) bool { return c.variables[variable] })
}

// MayCall reports whether any arguments could make Decide allow the call, or ask. It ignores call.Arguments.
func (p *Policy) MayCall(call Call) bool {
	if len(p.conditions) == 0 {
		return true
	}
	return newPartialEvaluation(call).mayPass(p.conditions)
}

// mayPass reports whether any arguments could get a call past these rules.
func (e *evaluation) mayPass(conditions []*condition) bool {
	var outcome plan
	outcome.follow(e, conditions)
	for _, c := range outcome.open {
		if c.decision.Action != Deny {
			return true
		}
	}
	return outcome.otherwise.Action != Deny
}
