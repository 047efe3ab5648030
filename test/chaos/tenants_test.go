//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/saucer-mcp/saucer/internal/idle"
)

const (
	approvalsPath = "/v1/approvals"
	// rulingEvery, peekEvery and releaseEvery are averages: of actions, of keyed batches, and of a holder's requests.
	rulingEvery, peekEvery, releaseEvery = 10, 8, 16
)

// casting gives a plan's requests their callers, keys, rulings and leases.
type casting struct {
	random *rand.Rand
	// holders are as they will send their next request.
	holders []request
	// turns counts the requests of each caller. They name its keys, so each key is also other callers'.
	turns map[string]int
}

func (c *casting) cast(r *request) {
	plain := r.actions[0].Fault == ""
	switch {
	case r.lease != "":
		c.moveOn(r)
	case slices.Contains([]door{batchDoor, waitingDoor, pollingDoor}, r.door):
		r.caller = pick(c.random, []string{alice, bob, guest})
	default:
		r.caller = pick(c.random, []string{alice, bob})
	}
	c.turns[r.caller]++
	r.turn = c.turns[r.caller]
	stale := r.caller == guest && plain && c.random.IntN(rulingEvery) == 0
	for i := range r.actions {
		a := &r.actions[i]
		a.Caller = r.caller
		switch {
		case stale:
			a.Ruling = withOldToken
		case a.Fault == "" && c.random.IntN(rulingEvery) == 0:
			a.Ruling = pick(c.random, []ruling{denied, onlyAlice, approved, refused, closedAtTimes, closedAtTimes})
		}
		// Two replicas do not get an edit at one moment, so one may run what the other denies.
		if a.Ruling == closedAtTimes && r.door == bothReplicas {
			a.Ruling = ""
		}
		if a.Fault == closeAndOpen {
			a.Ruling = closedAtTimes
		}
	}
}

// moveOn ends a holder's lease at times. It takes the next by any door.
func (c *casting) moveOn(r *request) {
	r.releases = c.random.IntN(releaseEvery) == 0
	if r.releases {
		next := &c.holders[slices.IndexFunc(c.holders, func(h request) bool { return h.computer == r.computer })]
		next.tenure++
		next.door = pick(c.random, []door{batchDoor, statelessDoor, waitingDoor, pollingDoor})
	}
}

// askOnce is for a batch whose token is revoked, or may be meanwhile. It takes a 401 for proof that nothing ran.
func (c *caller) askOnce(r request, q call) (results []Result) {
	got, err := c.attempt(q)
	failure := fmt.Sprintf("the command may have run: %v %s", err, got.body)
	switch {
	case err != nil, got.status == http.StatusServiceUnavailable:
	case got.status == http.StatusUnauthorized:
		failure = fmt.Sprintf("the command was not sent: %s", got.body)
	default:
		return batchResults(c.inspect(q, got))
	}
	c.report(CheckSecrecy("a refusal", got.body)...)
	for _, a := range r.actions {
		results = append(results, Result{Action: a.Number, Status: "failure", Error: failure})
	}
	return results
}

// askRevoked sends a batch with the last token that the guest has lost.
func (l *lab) askRevoked(r request) (results []Result, router string) {
	token := callerToken(guest, l.policy.revoked.Load()-1)
	r.bearer = func() string { return token }
	if r.door == batchDoor {
		return l.askOnce(r, r.batchCall()), l.url
	}
	return l.keyed.askOnce(r, r.keyedCall()), l.keyed.url
}

// peek asks for another caller's batch.
func (l *lab) peek(r request) {
	q := call{method: http.MethodGet, path: "/v1/batches/" + r.key(), bearer: l.bearer(stranger)}
	if got, err := l.keyed.persist(q); err != nil || got.status != http.StatusNotFound {
		l.see(violation(WrongResults, r.actions[0].Number, "gave a stranger %d (%v): %.200s", got.status, err, got.body))
	}
}

// startApprovers answers what waits at each router, until stop.
func (l *lab) startApprovers() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var approving sync.WaitGroup
	for _, router := range []*caller{l.caller, l.keyed} {
		approving.Go(func() {
			defer GinkgoRecover()
			for idle.Sleep(ctx, 20*time.Millisecond) == nil {
				l.answerAll(router)
			}
		})
	}
	return func() { cancel(); approving.Wait() }
}

// answerAll leaves to its next round what a fault keeps it from. Before each no, a stranger says yes.
func (l *lab) answerAll(router *caller) {
	got, err := router.attempt(call{method: http.MethodGet, path: approvalsPath, bearer: l.bearer(approver)})
	var list struct {
		Approvals []struct {
			ID        string
			Arguments action
		}
	}
	if err != nil || json.Unmarshal(got.body, &list) != nil {
		return
	}
	l.see(CheckMessage("a list of approvals", got.body)...)
	for _, waiting := range list.Approvals {
		answer := func(who string, yes bool) {
			_, _ = router.attempt(call{
				method: http.MethodPost, path: approvalsPath + "/" + waiting.ID, bearer: l.bearer(who),
				body: fmt.Sprintf(`{"approve":%t}`, yes),
			})
		}
		a := waiting.Arguments
		if a.Ruling == approved {
			l.journal.about(a.Server).note(saidYes, a.Number)
		} else {
			answer(stranger, true)
		}
		answer(approver, a.Ruling == approved)
	}
}
