//go:build chaos

package chaos

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
)

// The policy's callers. The guest is revoked again and again, and the stranger sends no action.
const alice, bob, guest, approver, stranger = "alice", "bob", "guest", "approver", "stranger"

// ruling is what the policy is to make of an action. Most have none, and are allowed.
type ruling string

const (
	denied        ruling = "denied"
	onlyAlice     ruling = "only-for-alice"
	approved      ruling = "asked-and-approved"
	refused       ruling = "asked-and-refused"
	closedAtTimes ruling = "closed-by-an-edit"
	withOldToken  ruling = "sent-with-a-revoked-token"
)

// rules start with one that denies an action which the router takes for another caller's.
const rules = `rules:
  - {name: mistaken, when: 'has(arguments.caller) && arguments.caller != caller.name', action: Deny}
  - {name: plain, when: '!has(arguments.ruling)', action: Allow}
  - {name: denied, when: 'arguments.ruling == "` + string(denied) + `"', action: Deny}
  - {name: others, when: 'arguments.ruling == "` + string(onlyAlice) + `" && caller.name != "alice"', action: Deny}
  - {name: asks, when: 'arguments.ruling.startsWith("asked")', action: Ask, approvers: [approver]}
`

const (
	closingRule = `  - {name: closed, when: 'arguments.ruling == "` + string(closedAtTimes) + `"', action: Deny}` + "\n"
	// closedFor is how long that rule stays, after the action that has brought it about.
	closedFor = 500 * time.Millisecond
)

// policyFile is what the routers are to obey, and what it has banned so far.
type policyFile struct {
	// revoked is how many of the guest's tokens both routers refuse.
	revoked atomic.Int64

	mu                    sync.Mutex
	edition, guestToken   int64
	closed, withoutGuest  bool
	closures, revocations []Ban
}

func callerToken(name string, version int64) string {
	return fmt.Sprintf("%s-%s-%d", name, Planted, version)
}

// bearer returns what gives a caller's token as it is now. It is nil for the router's own.
func (l *lab) bearer(name string) func() string {
	switch name {
	case "":
		return nil
	case guest:
		return func() string { return callerToken(guest, l.policy.revoked.Load()) }
	}
	return func() string { return callerToken(name, 0) }
}

func (l *lab) policyPath() string { return filepath.Join(l.dir, "policy.yaml") }

// writePolicy gives the file a caller whose token is that of its edition.
func (l *lab) writePolicy() {
	p := &l.policy
	p.edition++
	var text strings.Builder
	text.WriteString("callers:\n")
	admit := func(name string, version int64) {
		fmt.Fprintf(&text, "  - {name: %s, token: %s}\n", name, callerToken(name, version))
	}
	for _, name := range []string{alice, bob, approver, stranger} {
		admit(name, 0)
	}
	admit("edition", p.edition)
	if !p.withoutGuest {
		admit(guest, p.guestToken)
	}
	text.WriteString(rules)
	if p.closed {
		text.WriteString(closingRule)
	}
	replaceFile(l.policyPath(), text.String())
}

// applyPolicy returns when both routers have the file.
func (l *lab) applyPolicy() {
	l.writePolicy()
	token := callerToken("edition", l.policy.edition)
	q := call{method: http.MethodGet, path: approvalsPath, bearer: func() string { return token }}
	for _, router := range []*caller{l.caller, l.keyed} {
		Eventually(router.attempt, patience, 25*time.Millisecond).WithArguments(q).
			Should(WithTransform(func(got reply) int { return got.status }, Equal(http.StatusOK)))
	}
}

// closePolicy has both routers deny more actions, until reopen has returned.
func (l *lab) closePolicy() (reopen func()) {
	p := &l.policy
	p.mu.Lock()
	var ban Ban
	ban.Possible.From = l.journal.now()
	p.closed = true
	l.applyPolicy()
	ban.Certain.From = l.journal.now()
	return func() {
		defer p.mu.Unlock()
		time.Sleep(closedFor)
		ban.Certain.Until = l.journal.now()
		p.closed = false
		l.applyPolicy()
		ban.Possible.Until = l.journal.now()
		p.closures = append(p.closures, ban)
	}
}

// revokeGuest gives the guest a new token, and for removeCaller first takes it out of the policy.
func (l *lab) revokeGuest(f fault) {
	p := &l.policy
	p.mu.Lock()
	defer p.mu.Unlock()
	var ban Ban
	ban.Possible.From = l.journal.now()
	if f == removeCaller {
		p.withoutGuest = true
		l.applyPolicy()
		p.withoutGuest = false
	}
	p.guestToken++
	l.applyPolicy()
	p.revoked.Store(p.guestToken)
	ban.Possible.Until = l.journal.now()
	p.revocations = append(p.revocations, ban)
}
