package books

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// sharedHolder stands in a shared lease for all its holders, so that it ends with none of them.
var sharedHolder = lease.Holder{Name: "shared:all"}

// Request is a holder's wait for its lease. Concurrent Takes of one holder have the same.
type Request struct {
	// Done is closed when Taken or Err is set.
	Done  chan struct{}
	Taken lease.Taken
	Err   error

	pool   *pool
	key    holderKey
	holder lease.Holder
	// since and then number give the order of the queue.
	since   time.Time
	number  uint64
	callers int
}

func (r *Request) compare(other *Request) int {
	return cmp.Or(r.since.Compare(other.since), cmp.Compare(r.number, other.number))
}

// queue has the longest waiter first.
type queue []*Request

func (q queue) position(r *Request) (ahead int, found bool) {
	return slices.BinarySearchFunc(q, r, (*Request).compare)
}

func (q *queue) insert(r *Request) {
	ahead, _ := q.position(r)
	*q = slices.Insert(*q, ahead, r)
}

func (q *queue) remove(r *Request) {
	if ahead, found := q.position(r); found {
		*q = slices.Delete(*q, ahead, ahead+1)
	}
}

func (q *queue) pop() *Request {
	first := (*q)[0]
	(*q)[0] = nil
	*q = (*q)[1:]
	return first
}

// Take asks for a holder's lease. A caller that stops waiting before the request is done calls Leave.
func (b *Books) Take(at lease.Address, take lease.Take) (*Request, error) {
	p, err := b.open(at.Pool)
	if err != nil {
		return nil, err
	}
	if at.Shared && !p.Terms.Shared {
		return nil, ErrChanged // That router names no holder, so all its callers would share one pod of the pool.
	}
	if take.After != "" {
		_, _ = b.End(at, lease.End{ID: take.After}) // It fails only as open does.
	}
	holder := take.Holder
	holder.Group = at.Group
	key := keyOf(holder, lease.Terms{})
	// A lease from when the server was a pool stays its holder's.
	if p.Terms.Shared && p.leases[key] == nil {
		holder, key = sharedHolder, holderKey{}
	}
	if request := p.requests[key]; request != nil {
		request.callers++
		return request, nil
	}

	b.version++
	request := &Request{Done: make(chan struct{}), pool: p, key: key, holder: holder, number: b.version, callers: 1}
	request.since = b.now().Add(-max(take.Waited, 0))
	p.requests[key] = request
	b.answer(p, key)
	claimed := p.leases[key] != nil && p.leases[key].phase == claiming
	if p.requests[key] != nil && !claimed {
		p.queue.insert(request)
		b.dispatch(p)
	}
	return request, nil
}

// Leave says that one caller no longer waits for a request.
func (b *Books) Leave(request *Request) {
	p := request.pool
	request.callers--
	if request.callers == 0 && p.requests[request.key] == request {
		b.observer.Waited(p.Name, b.now().Sub(request.since))
		b.conclude(request)
	}
}

// ErrWithdrawn is the Err of a request that Withdraw has ended.
var ErrWithdrawn = errors.New("the lease was ended while it waited")

// Withdraw ends a holder's waiting, or else the lease that it has just been given.
func (b *Books) Withdraw(at lease.Address, holder lease.Holder) error {
	p, err := b.open(at.Pool)
	if err != nil {
		return err
	}
	holder.Group = at.Group
	key := keyOf(holder, lease.Terms{})
	if request := p.requests[key]; request != nil {
		request.Err = ErrWithdrawn
		b.conclude(request)
	} else if t := p.leases[key]; t != nil {
		_, err = b.End(at, lease.End{ID: t.ID})
	}
	return err
}

// answer gives a holder that waits what the books have for it, if anything.
func (b *Books) answer(p *pool, key holderKey) {
	request := p.requests[key]
	if request == nil {
		return
	}
	grant := p.grantFor(key)
	switch untold, found := p.untoldFor(key); {
	case found:
		request.Taken.Ended = &lease.End{ID: untold.ID, Cause: untold.cause}
	case grant != nil:
		request.Taken.Grant = grant
	default:
		return
	}
	b.conclude(request)
}

func (b *Books) conclude(request *Request) {
	request.pool.queue.remove(request)
	delete(request.pool.requests, request.key)
	close(request.Done)
	b.version++
}

func (b *Books) dismiss(p *pool, cause error) {
	p.queue = nil
	for _, request := range p.requests {
		request.Err = cause
		b.conclude(request)
	}
}

// dispatch claims free gates for those who wait. A device goes to the longest waiter of all its farms.
func (b *Books) dispatch(p *pool) {
	for p.settled && len(p.queue) > 0 && p.count(free) > 0 {
		g := p.gates[free].Front().Value.(*gate)
		first := p
		for _, s := range g.seats {
			if other := s.pool; other.settled && len(other.queue) > 0 && other.queue[0].compare(first.queue[0]) < 0 {
				first = other
			}
		}
		b.claim(first, g)
	}
}
