package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// AwaitingApproval starts the message of the progress report for a command that waits for a person.
const AwaitingApproval = "waiting for approval"

// maxAbsence is how long a question outlasts its caller's connection. MCP's clients come back after 2 s or 4 s.
const maxAbsence = 5 * time.Second

var (
	errRuleChanged = errors.New("the policy has changed")
	errAbsent      = fmt.Errorf("its caller has had no connection for %s", maxAbsence)
)

// Approvals returns the desk at which commands wait, or nil for a router that no approver can reach.
func (r *Router) Approvals() *approvals.Desk { return r.opts.Approvals }

func (c clearance) hasYes() bool { return !c.expires.IsZero() }

// covers reports whether an approver has said yes to this very call, and still may.
func (c clearance) covers(current *policy.Policy, call policy.Call, decision policy.Decision) bool {
	mayApprove := slices.Contains(decision.Approvers, c.approver.Name) && admits(current, c.approver)
	return mayApprove && time.Now().Before(c.expires) && reflect.DeepEqual(c.granted, call)
}

// ask returns nil after a yes, and errRuleChanged under a policy that no longer has this question.
func (r *Router) ask(ctx context.Context, request *Request, to target, decision policy.Decision) error {
	request.clearance = clearance{rule: decision.Rule}
	current, call := r.Policy(), request.call(to)
	ticket, err := r.putOnDesk(ctx, request, to, current, call, decision)
	if err != nil {
		return err
	}
	r.opts.Log.Info("a command waits for approval", "approval", ticket.ID, "command", request.ID, "rule", decision.Rule)
	why := WaitingFor(ticket.Approval)
	request.tell(why)
	request.shown.Wait(why)
	defer request.shown.Wait("")

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.life, func() { cancel(ErrClosed) })()
	defer r.followPolicy(func(next *policy.Policy) {
		now := next.Decide(call)
		if now.Action != policy.Ask || !slices.Equal(now.Approvers, decision.Approvers) || !hasApprover(next, now) {
			cancel(errRuleChanged)
		}
	})()
	if request.Connected != nil {
		go withdrawIfAbsent(ctx, request.Connected, cancel)
	}
	verdict, err := ticket.Wait(ctx)
	switch {
	case errors.Is(err, errRuleChanged):
		return err
	case errors.Is(err, approvals.ErrExpired):
		return ruledf(NotApproved, "nobody approved it within %s, as is needed by %s", ticket.Timeout, describeRule(decision))
	case errors.Is(err, ErrSuspended), errors.Is(err, ErrClosed):
		// This is no ruling, so the next router asks anew for a keyed batch.
		return fmt.Errorf("the command was not sent, and was still waiting for approval: %w", err)
	case err != nil && !admits(r.Policy(), request.Caller.Identity):
		return ruledf(Denied, "%v", ErrRevoked)
	case err != nil:
		return ruledf(NotApproved, "it was withdrawn while waiting for approval: %v", err)
	}
	request.clearance.approver = verdict.Approver
	if !verdict.Approve {
		return ruledf(NotApproved, "approver %s said no: %s", verdict.Approver.Name, cmp.Or(verdict.Reason, "no reason given"))
	}
	request.clearance.granted, request.clearance.expires = call, time.Now().Add(ticket.Timeout)
	request.tell("approved by " + verdict.Approver.Name) // Doors repeat the last report while a server is silent.
	return nil
}

// withdrawIfAbsent returns when ctx ends, at the latest.
func withdrawIfAbsent(ctx context.Context, connected func() bool, withdraw context.CancelCauseFunc) {
	ticker := time.NewTicker(maxAbsence / 20)
	defer ticker.Stop()
	for seen := time.Now(); time.Since(seen) < maxAbsence; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if connected() {
			seen = time.Now()
		}
	}
	withdraw(errAbsent)
}

func (request *Request) tell(message string) {
	if request.Client.Progress != nil {
		request.Client.Progress(Progress{Message: message})
	}
}

func hasApprover(p *policy.Policy, decision policy.Decision) bool {
	return slices.ContainsFunc(p.Callers, func(c policy.Caller) bool { return slices.Contains(decision.Approvers, c.Name) })
}

// WaitingFor tells a caller why its command waits.
func WaitingFor(a approvals.Approval) string {
	rule := describeRule(policy.Decision{Rule: a.Rule, Message: a.Message})
	return fmt.Sprintf("%s %s by %s (%s)", AwaitingApproval, a.ID, strings.Join(a.Approvers, " or "), rule)
}

func (r *Router) putOnDesk(
	ctx context.Context, request *Request, to target, current *policy.Policy, call policy.Call, decision policy.Decision,
) (*approvals.Ticket, error) {
	needs := "it needs approval by " + describeRule(decision)
	switch {
	case r.opts.Approvals == nil:
		return nil, ruledf(NotApproved, "%s; no approver can reach this router, so call one that listens", needs)
	case !hasApprover(current, decision):
		return nil, ruledf(NotApproved, "%s; none of that rule's approvers is a caller", needs)
	}
	claim := budget.From(ctx)
	claim.Settle()
	if err := claim.WaitFor(&r.asking); err != nil {
		return nil, err
	}
	from, holder := r.podOf(request.Caller), r.holderAt(request.Computer, to.mount)
	screen := approvals.Screen{Owner: request.Computer.Owner, Computer: holder.Computer}
	screen.Lease, _ = lease.SplitName(holder.Name)
	ticket, err := r.opts.Approvals.Ask(approvals.Question{
		Asker:   request.Caller.Identity,
		PodUID:  from.PodUID,
		Timeout: approvalTimeout(current),
		Approval: approvals.Approval{
			Command:   request.ID,
			Caller:    cmp.Or(request.Caller.Name, string(request.Caller.Door)),
			Subject:   call.Caller.Subject,
			Pod:       from.Pod,
			Namespace: from.Namespace,
			Agent:     call.Agent,
			Root:      call.Root,
			Lease:     request.Computer.Lease,
			Server:    call.Server,
			Tool:      call.Tool,
			Arguments: slices.Clone(r.secrets.For("").JSON(call.Arguments)),
			Rule:      decision.Rule,
			Message:   decision.Message,
			Approvers: decision.Approvers,
			Screen:    screen,
		},
	})
	if err != nil {
		return nil, ruledf(NotApproved, "%s; %v", needs, err)
	}
	return ticket, nil
}

// podOf returns a caller's identity with its pod, where that is known. Only its own pod reaches a sidecar.
func (r *Router) podOf(caller Caller) policy.Identity {
	id := caller.Identity
	if r.opts.Sidecar && id.Pod == "" {
		id.Pod, id.PodUID, _ = strings.Cut(r.opts.Pod, "/")
		id.Namespace = r.opts.Namespace
	}
	return id
}
