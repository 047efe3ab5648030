package policy

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
)

const (
	// planSlots and maxPlanText bound the memory that remembered plans take.
	planSlots   = 1024
	maxPlanText = 8 << 10
)

// plan is what the rules say of a call before they see its arguments.
type plan struct {
	names  callNames
	groups []string
	// open are the rules that depend on the arguments, in order. otherwise holds if none of them matches.
	open      []*condition
	otherwise Decision
}

// callNames are all that a rule sees of a call, but for the caller's groups and the arguments.
type callNames [7]string

func namesOf(c *Call) callNames {
	return callNames{c.Caller.Name, c.Caller.Subject, c.Agent, c.Root, c.Server, c.Category, c.Tool}
}

func (p *Policy) plan(call Call) *plan {
	made := &plan{names: namesOf(&call), groups: call.Caller.Groups}
	made.follow(newPartialEvaluation(call), p.conditions)
	return made
}

// follow goes through the rules, as far as the first that decides without the arguments.
func (p *plan) follow(e *evaluation, conditions []*condition) {
	p.otherwise = Decision{Action: Allow}
	for _, c := range conditions {
		switch result, err := e.run(c); {
		case result == depends, err != nil && c.variables[argumentsVariable]:
			p.open = append(p.open, c)
		case err != nil:
			p.otherwise = c.failed(err)
			return
		case result == matches:
			p.otherwise = c.decision
			return
		}
	}
}

// plans remembers the plans of recent calls. A new one replaces whichever had its slot.
type plans struct {
	seed  maphash.Seed
	slots [planSlots]atomic.Pointer[plan]
}

func newPlans() *plans { return &plans{seed: maphash.MakeSeed()} }

func (p *plans) slot(names callNames) *atomic.Pointer[plan] {
	return &p.slots[maphash.Comparable(p.seed, names)%planSlots]
}

func (p *plans) find(call *Call) *plan {
	names := namesOf(call)
	found := p.slot(names).Load()
	if found == nil || found.names != names || !slices.Equal(found.groups, call.Caller.Groups) {
		return nil
	}
	return found
}

// keep copies the plan's texts, since any of them may be a part of a large request.
func (p *plans) keep(made *plan) {
	const stringHeader = 16
	made.groups = slices.Clone(made.groups)
	size := 0
	for _, texts := range [][]string{made.names[:], made.groups} {
		for i, text := range texts {
			size += stringHeader + len(text)
			if size > maxPlanText {
				return
			}
			texts[i] = strings.Clone(text)
		}
	}
	p.slot(made.names).Store(made)
}
