//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// cause brings about an action's fault, where that comes from outside.
func (l *lab) cause(a action) {
	notes := l.journal.about(a.Server)
	target, struck := l.hosts[a.Server], false
	if a.Server == farm && a.Fault != killBroker {
		target = l.devices[a.Number%len(l.devices)]
	}
	if slices.Contains(ofCables, a.Fault) && subjectNamed(a.Server).secure {
		target.armed.Store(&a)
	}
	switch a.Fault {
	case editLimit, rotate:
		notes.note(a.Fault, a.Number) // It acts long before the router has the file.
		l.edit(a)
	case replaceToken, removeCaller:
		l.revokeGuest(a.Fault)
		struck = true
	case closeAndOpen:
		struck = true // It lasts as long as its request, so send has begun it.
	case kill:
		notes.note(aimedAt, a.Number)
		struck = target.strike(a.Fault)
	case cutAll, terminate, outage, killBroker:
		struck = target.strike(a.Fault)
	case dropAll, killRouter, stopRouter:
		struck = l.replica.strike(a.Fault)
	}
	if struck {
		notes.note(a.Fault, a.Number)
	}
}

// ask returns a request's results, with those of a second replica, and the one router that has had it.
func (l *lab) ask(r request) (results, repeats []Result, router string) {
	if r.actions[0].Ruling == withOldToken {
		results, router = l.askRevoked(r)
		return results, nil, router
	}
	switch r.door {
	case batchDoor:
		if r.caller == guest {
			return l.askOnce(r, r.batchCall()), nil, l.url
		}
		return batchResults(l.do(r.batchCall())), nil, l.url
	case waitingDoor:
		return l.keyed.await(r), nil, l.keyed.url
	case pollingDoor:
		return l.keyed.poll(r), nil, l.keyed.url
	case bothReplicas:
		results, repeats = l.askBoth(r)
	case otherReplica:
		results, repeats = l.collect(r)
	default:
		return l.callTool(r), nil, l.url
	}
	Expect(repeats).To(HaveLen(len(r.actions)), "the results of %s at the second replica", r.key())
	return results, repeats, ""
}

// send causes the request's fault, and keeps its results.
func (l *lab) send(r request) []Result {
	first := r.actions[0]
	if first.Fault == closeAndOpen {
		reopen := l.closePolicy()
		defer reopen()
	}
	l.cause(first)
	r.bearer = l.bearer(r.caller)
	sent := l.journal.now()
	results, repeats, router := l.ask(r)
	answered := l.journal.now()
	computer := r.computer
	if r.lease != "" {
		computer = fmt.Sprintf("%s in its lease %d", r.computer, r.tenure)
	}
	for _, list := range [][]Result{results, repeats} {
		for i := range min(len(list), len(r.actions)) {
			list[i].Computer, list[i].Server, list[i].Router = computer, r.actions[i].Server, router
			list[i].Caller, list[i].Ruling = r.caller, string(r.actions[i].Ruling)
			list[i].Sent, list[i].Answered = sent, answered
		}
	}
	if len(results) > 0 && results[0].Status == "success" && slices.Contains(ofCallers, first.Fault) {
		l.journal.about(first.Server).note(first.Fault, first.Number)
	}
	if r.releases {
		l.release(r)
	}
	if r.door >= waitingDoor && r.caller != "" && r.turn%peekEvery == 0 {
		l.peek(r)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.results, l.repeats = append(l.results, results...), append(l.repeats, repeats...)
	return results
}

// sendPlan gives each holder a queue and a caller of its own. The queues are short, to keep all in step.
func (l *lab) sendPlan() {
	// A caller that has failed leaves its queue full.
	stopped, stop := context.WithCancel(context.Background())
	defer stop()
	var calling sync.WaitGroup
	queues := map[string]chan request{}
	serve := func(computer string, callers int) {
		queue := make(chan request, 128)
		queues[computer] = queue
		for range callers {
			calling.Go(func() {
				defer stop()
				defer GinkgoRecover()
				for r := range queue {
					l.send(r)
				}
			})
		}
	}
	serve("", callers)
	for _, h := range l.holders {
		serve(h.computer, 1)
	}
	deadline, before := time.Now().Add(*within), l.sent
	for r := range l.plan(*seed, l.planned(), before) {
		if time.Now().After(deadline) {
			break
		}
		select {
		case queues[r.computer] <- r:
			l.sent += len(r.actions)
		case <-stopped.Done():
		}
	}
	for _, queue := range queues {
		close(queue)
	}
	calling.Wait()
}

// sendExtra sends an action that is not in the plan, and reports whether it succeeded.
func (l *lab) sendExtra(from request, a action) bool {
	l.sent++
	a.Number = l.sent
	from.actions, from.tenure = []action{a}, a.Number
	results := l.send(from)
	return len(results) == 1 && results[0].Status == "success"
}

// greetTwins calls for the first twin at each door before it has ever answered, and then lets it answer.
func (l *lab) greetTwins() {
	for d := range sessionDoor + 1 {
		l.sendExtra(request{door: d}, action{Server: firstTwin})
	}
	l.sendExtra(request{door: batchDoor}, action{Server: secondTwin})
	first := l.hosts[firstTwin]
	first.plug(first.current.Load().address)
}

// dealMissed sends again the faults whose actions never arrived, because another fault was in the way.
func (l *lab) dealMissed() {
	for range 20 {
		past, err := l.journal.read()
		Expect(err).NotTo(HaveOccurred())
		missed := past.missed(l.scenario)
		if len(missed) == 0 {
			return
		}
		for _, a := range missed {
			a.Status = http.StatusNotFound
			from := subjectNamed(a.Server).computers()[0]
			if l.replicated {
				from.door = waitingDoor
			}
			l.sendExtra(from, a)
		}
		time.Sleep(connectTimeout / 2)
	}
}

// awaitHealth sends further actions until each server that met faults has run one, for each of its computers.
func (l *lab) awaitHealth() (unhealed []string) {
	deadline := time.Now().Add(patience)
	for _, s := range l.subjects {
		for _, from := range s.computers() {
			for s.outages != nil && !l.sendExtra(from, action{Server: s.name}) {
				if time.Now().After(deadline) {
					unhealed = append(unhealed, s.name)
					break
				}
				time.Sleep(100 * time.Millisecond)
			}
		}
	}
	return unhealed
}
