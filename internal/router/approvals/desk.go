package approvals

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// The limits of a desk.
const (
	MaxWaiting   = 256
	MaxPerCaller = 32
	// MaxArgumentBytes is more than a person will read.
	MaxArgumentBytes = 1 << 20
	MaxReasonBytes   = 1 << 10
)

// The errors of a desk.
var (
	ErrFull      = errors.New("too many commands wait for approval")
	ErrUnknown   = errors.New("no command waits under this id")
	ErrForbidden = errors.New("this token may not answer")
	ErrExpired   = errors.New("nobody answered")
)

// Desk has the commands that wait. Its zero value is ready for use, and it is safe for concurrent use.
type Desk struct {
	mu sync.Mutex
	// waiting is in the order of arrival.
	waiting []*Ticket
	// changed is nil while nobody follows the desk.
	changed chan struct{}
}

// Question is a command for which someone asks.
type Question struct {
	// Approval gets its ID, times and MayAnswer from the desk.
	Approval
	Asker policy.Identity
	// PodUID, if set, is the pod that the command came from.
	PodUID  string
	Timeout time.Duration
}

// Verdict is an answer, and who gave it.
type Verdict struct {
	Answer
	Approver policy.Identity
}

// Ticket is a question on the desk.
type Ticket struct {
	Question
	desk    *Desk
	verdict chan Verdict
}

// Ask puts a question on the desk. The caller must Wait.
func (d *Desk) Ask(q Question) (*Ticket, error) {
	if len(q.Arguments) > MaxArgumentBytes {
		return nil, fmt.Errorf("its arguments are larger than the %d MiB that an approver is shown", MaxArgumentBytes>>20)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	own := 0
	for _, t := range d.waiting {
		if t.Asker.IsSame(q.Asker) {
			own++
		}
	}
	switch {
	case own >= MaxPerCaller:
		return nil, fmt.Errorf("%w: this caller has %d already", ErrFull, own)
	case len(d.waiting) >= MaxWaiting:
		return nil, fmt.Errorf("%w: this router has %d already", ErrFull, len(d.waiting))
	}
	q.ID, q.Since = strings.ToLower(rand.Text()[:16]), time.Now()
	q.Expires = q.Since.Add(q.Timeout)
	t := &Ticket{Question: q, desk: d, verdict: make(chan Verdict, 1)}
	d.waiting = append(d.waiting, t)
	d.announce()
	return t, nil
}

// Wait returns the verdict, ErrExpired, or the cause with which ctx ended. The question has then left the desk.
func (t *Ticket) Wait(ctx context.Context) (Verdict, error) {
	ctx, cancel := context.WithDeadlineCause(ctx, t.Expires, ErrExpired)
	defer cancel()
	select {
	case verdict := <-t.verdict:
		return verdict, nil
	case <-ctx.Done():
	}
	t.desk.mu.Lock()
	defer t.desk.mu.Unlock()
	t.desk.remove(t)
	if len(t.verdict) > 0 {
		return <-t.verdict, nil // The approver has been told that the answer counts.
	}
	return Verdict{}, context.Cause(ctx)
}

func (d *Desk) remove(gone *Ticket) {
	d.waiting = slices.DeleteFunc(d.waiting, func(t *Ticket) bool { return t == gone })
	d.announce()
}

// Changed returns a channel that is closed when the next question comes or goes.
func (d *Desk) Changed() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.changed == nil {
		d.changed = make(chan struct{})
	}
	return d.changed
}

func (d *Desk) announce() {
	if d.changed != nil {
		close(d.changed)
		d.changed = nil
	}
}

// Len counts the commands that wait.
func (d *Desk) Len() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.waiting)
}

// List returns the commands that someone may answer, and their own, the oldest first.
func (d *Desk) List(who policy.Identity) []Approval {
	d.mu.Lock()
	defer d.mu.Unlock()
	listed := []Approval{}
	for _, t := range d.waiting {
		if t.isShownTo(who) {
			approval := t.Approval
			approval.MayAnswer = t.checkApprover(who) == nil
			listed = append(listed, approval)
		}
	}
	return listed
}

// Answer decides one command. Only the first answer counts.
func (d *Desk) Answer(who policy.Identity, id string, answer Answer) error {
	if who.Proof == "" {
		return errOwnToken
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.waiting, func(t *Ticket) bool { return t.ID == id })
	if i < 0 || time.Now().After(d.waiting[i].Expires) {
		return fmt.Errorf("%w: it has been answered, has expired, or its caller has left", ErrUnknown)
	}
	t := d.waiting[i]
	if err := t.checkApprover(who); err != nil {
		return err
	}
	d.remove(t)
	t.verdict <- Verdict{Answer: answer, Approver: who}
	return nil
}

var errOwnToken = fmt.Errorf("%w: it is the router's own, which agents hold; use the token of an approver", ErrForbidden)

func (t *Ticket) isShownTo(who policy.Identity) bool {
	return who.IsSame(t.Asker) || who.Proof != "" && slices.Contains(t.Approvers, who.Name)
}

func (t *Ticket) checkApprover(who policy.Identity) error {
	switch {
	case who.Proof == "":
		return errOwnToken
	case who.IsSame(t.Asker):
		return fmt.Errorf("%w: the command is its own, so another approver must", ErrForbidden)
	case t.PodUID != "" && who.PodUID == t.PodUID:
		return fmt.Errorf("%w: it belongs to the pod that the command came from", ErrForbidden)
	case !slices.Contains(t.Approvers, who.Name):
		return fmt.Errorf("%w: its caller %s is not among the rule's approvers", ErrForbidden, who.Name)
	}
	return nil
}
