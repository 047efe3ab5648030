package leases

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

var errChanging = errors.New("it is changing between a pool and a server that sleeps, so the command was not sent: " +
	"try again in a moment")

// endedError is for a command that was meant for a lease which has ended.
type endedError struct {
	name  string
	cause lease.Cause
}

func (e *endedError) Error() string {
	return "the command was not sent; " + explain(e.name, e.cause)
}

func (*endedError) Is(target error) bool { return target == upstream.ErrStateLost }

func explain(name string, cause lease.Cause) string {
	return fmt.Sprintf("lease %s has ended, because %s, and its state was lost: "+
		"set that state up again, since the next batch gets a new lease", name, cause)
}

// holder keeps one holder's commands from landing on a new pod as if nothing had happened.
type holder struct {
	table   *Table
	key     key
	session string

	mu sync.Mutex
	// pod stays after the end of its lease, until the holder has been told.
	pod *pod
	// last is the end that the holder learnt of last, and told is when.
	last lease.End
	told time.Time
	// untold is true while only a bystander has learnt of it.
	untold bool
	// toldOfChange is when the holder last learnt that an entry no longer leads to its pod.
	toldOfChange time.Time
	// unanswered is set while the broker may have granted a lease whose answer never came.
	unanswered *Pool
}

func (h *holder) hasPod() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pod != nil && h.pod.cause() == ""
}

// obtain returns the pod for a command, or says why there is none.
func (h *holder) obtain(ctx context.Context, command Command, queued time.Time) (*pod, error) {
	for {
		p, after, err := h.current(command)
		if p != nil || err != nil {
			return p, err
		}
		taken, err := command.take(ctx, after, queued)
		if err := h.accept(command, taken, err); err != nil {
			return nil, err
		}
		if taken.Ended != nil {
			command.Pool.acknowledge(ctx, taken.Ended.ID)
		}
	}
}

// current returns the holder's pod. Without one, it returns the ID of the lease before, or why the command fails.
func (h *holder) current(command Command) (p *pod, after string, err error) {
	h.mu.Lock()
	p = h.pod
	h.mu.Unlock()
	switch {
	case command.Earlier && p == nil:
		return nil, "", upstream.ErrInterrupted
	case command.Earlier:
		return p, "", nil
	case p != nil && p.cause() == lease.Released && p.sent.Load() == 0:
		h.passOver(p)
	case p != nil && p.cause() != "" && command.Bystander && !command.Pool.Shared:
		return nil, "", &endedError{h.key.name(), p.cause()}
	case p != nil && p.cause() != "":
		h.tell(p)
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.tellLate(command)
	if !command.Pool.Shared && (h.untold || !command.Began.After(h.told)) {
		return nil, "", &endedError{h.key.name(), h.last.Cause}
	}
	return h.pod, h.last.ID, nil
}

// accept takes note of how a request to the broker went.
func (h *holder) accept(command Command, taken lease.Taken, err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch grant := taken.Grant; {
	case err != nil:
		h.unanswered = &command.Pool
		return err
	case h.pod != nil:
	case grant == nil && taken.Ended.ID != h.last.ID:
		h.last, h.told, h.untold = *taken.Ended, time.Now(), command.Bystander
	case grant == nil:
	case grant.Terms.Shared != command.Pool.Shared:
		return errChanging
	case grant.ID != h.last.ID:
		h.pod, h.unanswered = h.table.newPod(*grant), nil
		h.table.keep(record{Key: h.key, Session: h.session, Grant: *grant})
	}
	return nil
}

// tell lets go of a pod whose lease has ended. From now on, only commands that begin later get another.
func (h *holder) tell(p *pod) {
	if h.drop(p, p.cause()) && !p.grant.Terms.Shared {
		// Else the broker would tell the holder once more, through another router.
		p.pool().acknowledge(h.table.life, p.grant.ID)
	}
}

// passOver lets go of a pod untold. It is for a lease that was released before this router sent it anything, as
// one is that a broker grants again because it has yet to hear of the release.
func (h *holder) passOver(p *pod) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pod == p {
		h.pod, h.last = nil, lease.End{ID: p.grant.ID, Cause: lease.Released}
		h.table.forget(h.key)
	}
}

func (h *holder) drop(p *pod, cause lease.Cause) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pod != p {
		return false
	}
	h.pod, h.last, h.told = nil, lease.End{ID: p.grant.ID, Cause: cause}, time.Now()
	h.table.forget(h.key)
	return true
}

// giveUp takes the holder's pod away, if it has one, for the caller to release.
func (h *holder) giveUp() *pod {
	h.mu.Lock()
	p := h.pod
	h.mu.Unlock()
	if p == nil || !h.drop(p, lease.Released) {
		return nil
	}
	return p
}

// leave is for a holder that is no longer in the table, and has no command under way.
func (h *holder) leave() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(h.table.life), 3*answerTimeout)
	defer cancel()
	p := h.giveUp()
	switch {
	case p != nil && (p.grant.Terms.Shared || h.session == ""):
		p.end(lease.Released) // Only this router's use of it ends.
	case p != nil:
		if !p.release(ctx) {
			p.pool().acknowledge(ctx, p.grant.ID)
		}
	case h.unanswered != nil && h.session != "":
		// What cannot be ended now ends when it is idle.
		_, _ = h.unanswered.End(ctx, func(other lease.Holder) bool {
			return other.Name == h.key.Name && other.Computer == h.key.Computer
		})
	}
}
