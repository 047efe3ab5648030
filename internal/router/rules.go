package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// ruledError is a command that the policy has kept from its server.
type ruledError struct {
	reason Reason
	text   string
}

func (e *ruledError) Error() string { return e.text }

func ruledf(reason Reason, format string, args ...any) error {
	return &ruledError{reason: reason, text: "the command was not sent: " + fmt.Sprintf(format, args...)}
}

// clearance is what the policy has said of one command.
type clearance struct {
	// rule is the one that decided, and approver is who answered for it.
	rule     string
	approver policy.Identity
	// granted is the call that the approver said yes to, and expires is when that no longer counts.
	granted policy.Call
	expires time.Time
}

// asRulesSee returns a caller with a subject, which only those of the policy have by themselves.
func (c Caller) asRulesSee() policy.Identity {
	id := c.Identity
	switch {
	case id.Proof != "":
	case c.Door == StdioDoor || c.Door == AgentServerDoor:
		id.Subject = "saucer:" + string(c.Door)
	default:
		id.Subject = "saucer:token"
	}
	return id
}

// callTo takes its names from the file and the server, since a caller can spell each in several ways.
func (m *mount) callTo(tool string, caller Caller) policy.Call {
	return policy.Call{
		Caller:   caller.asRulesSee(),
		Agent:    m.root.agent,
		Root:     m.root.root,
		Server:   m.Namespace,
		Category: string(m.category),
		Tool:     tool,
	}
}

// call returns the command as rules and approvers see it.
func (request *Request) call(to target) policy.Call {
	name := string(request.Method)
	if to.tool != nil {
		name = to.tool.Name
	}
	call := to.callTo(name, request.Caller)
	call.Arguments = to.argumentsOf(request)
	if to.item.kind == Resources {
		_, call.Arguments = to.item.use()
	}
	if len(to.secrets.values) > 0 {
		call.Arguments = rawjson.ParseObject(call.Arguments).Without(to.secrets.has).JSON()
	}
	return call
}

// obey holds a command to the policy, and waits for an approver where that asks for one.
func (r *Router) obey(ctx context.Context, request *Request, to target) error {
	question, err := r.decide(request, to)
	for question != nil {
		if err := r.ask(ctx, request, to, *question); err != nil && !errors.Is(err, errRuleChanged) {
			return err
		}
		question, err = r.decide(request, to)
		if question == nil && err == nil && !request.clearance.hasYes() {
			// Its caller has been told that a person decides, and may count on that.
			return ruledf(NotApproved, "the policy no longer asks about it, and nobody had answered: send it again")
		}
	}
	return err
}

// decide returns neither a question nor an error for a command that may be sent.
func (r *Router) decide(request *Request, to target) (question *policy.Decision, err error) {
	current, file := r.inForce()
	switch {
	case !admits(current, request.Caller.Identity):
		return nil, ruledf(Denied, "%v", ErrRevoked)
	case current == nil:
		return nil, nil
	case file != request.resolvedBy:
		return nil, upstream.ErrRetired // The target may have gone, together with its rule.
	case len(current.Rules) == 0, to.mount == nil:
		return nil, nil
	case request.Ticket != nil:
		return nil, decideOnTask(current, request, to)
	}
	call := request.call(to)
	decision := current.Decide(call)
	request.clearance.rule = decision.Rule
	if decision.Action == policy.Deny {
		return nil, ruledf(Denied, "it is denied by %s", describeRule(decision))
	}
	if err := keepToOneFile(current, request, call); err != nil {
		return nil, err
	}
	containLinks(request, decision)
	if decision.Action == policy.Ask && !request.clearance.covers(current, call, decision) {
		return &decision, nil
	}
	return nil, nil
}

func describeRule(decision policy.Decision) string {
	if decision.Message == "" {
		return decision.Rule
	}
	return decision.Rule + ": " + decision.Message
}

// keepToOneFile stops the transfer of a directory, where a rule that looks at paths cannot see those of its files.
func keepToOneFile(p *policy.Policy, request *Request, call policy.Call) error {
	t := request.transfer
	if t == nil {
		return nil
	}
	switch rule := p.Guarding(call); {
	case rule == "":
	case t.Method != http.MethodPut:
		if t.Header.Get("Accept") != transfer.FileType {
			request.onlyFileFor = rule
		}
		t.Header.Set("Accept", transfer.FileType)
	case t.Header.Get(transfer.UnpackHeader) != "":
		request.clearance.rule = rule
		return directoryRefusal(rule)
	}
	return nil
}

func directoryRefusal(rule string) error {
	return ruledf(Denied, "%s looks at arguments, and cannot see the files of a directory: copy them one by one", rule)
}

// stillCleared is asked just before a command leaves, since it may have waited long for its server.
func (r *Router) stillCleared(request *Request, to target) func() error {
	admittedUnder := request.admittedUnder
	if admittedUnder == nil {
		return nil
	}
	return func() error {
		if r.Policy() == admittedUnder && !request.clearance.hasYes() {
			return nil
		}
		question, err := r.decide(request, to)
		if question != nil {
			return ruledf(NotApproved, "it waited so long for its server that it needs a new approval: send it again")
		}
		return err
	}
}

// audience says which tools are listed to a caller.
type audience struct {
	// policy is nil where all are.
	policy *policy.Policy
	caller Caller
}

func (r *Router) audienceOf(caller Caller) audience {
	if current := r.Policy(); current != nil && len(current.Rules) > 0 {
		return audience{policy: current, caller: caller}
	}
	return audience{}
}

// StatusFor is Status without the collisions, where they could name tools that are not listed to the caller.
func (r *Router) StatusFor(caller Caller) []AgentStatus {
	agents := r.Status()
	if r.audienceOf(caller).policy != nil {
		for _, agent := range agents {
			for i := range agent.Roots {
				agent.Roots[i].Collisions = nil
			}
		}
	}
	return agents
}

func approvalTimeout(p *policy.Policy) time.Duration {
	return cmp.Or(p.ApprovalTimeout, policy.DefaultApprovalTimeout)
}
