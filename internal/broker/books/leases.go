package books

import (
	"cmp"
	"crypto/rand"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// phase is how far a lease has got.
type phase int

const (
	// claiming: its gate has yet to say that it has taken the lease.
	claiming phase = iota
	live
	// ending: it is no longer its holder's, and its gate has yet to say that it knows.
	ending
)

// tenure is a lease at its gate.
type tenure struct {
	lease.Claim
	// pool is nil for a lease that only has to be ended.
	pool  *pool
	gate  *gate
	phase phase
	// cause is set while it is ending.
	cause lease.Cause
	// landed says that the gate has had it, and counted that it has been a holder's.
	landed, counted, used bool
	// closed, if anybody waits for that, is closed when the gate no longer has the lease.
	closed chan struct{}
}

func (t *tenure) key() holderKey { return keyOf(t.Holder, t.Terms) }

// claim sets a free gate aside for the first in a pool's queue.
func (b *Books) claim(p *pool, g *gate) {
	request := p.queue.pop()
	t := &tenure{pool: p, gate: g, phase: claiming}
	t.Lease = lease.Lease{ID: rand.Text(), Pool: p.Name, Holder: request.holder, Since: b.now(), Terms: p.Terms}
	t.Token = rand.Text()
	if p.stock != nil {
		t.Revision = p.stock.Revision
	}
	if !p.Farm && !t.Since.Before(b.headStartEnds) {
		b.headStartEnds = t.Since.Add(b.timing.HeadStart)
	}
	g.lease = t
	p.leases[request.key], p.byID[t.ID] = t, t
	b.order(g, Order{Kind: Claim, Claim: t.Claim, lease: t})
	b.review(g)
}

// confirm follows a gate's word that it has taken a claim.
func (b *Books) confirm(t *tenure) {
	p := t.pool
	t.phase, t.landed = live, true
	request := p.requests[t.key()]
	if request == nil && !t.Terms.Shared && !b.stopped {
		b.end(t, lease.Released) // Its holder has given up, and would keep the gate from others until it is idle.
		return
	}
	t.counted = true
	b.version++
	b.observer.Granted(t.Lease, t.gate.Place)
	if request != nil {
		b.observer.Waited(p.Name, b.now().Sub(request.since))
		b.answer(p, t.key())
	}
}

// end takes a lease from its holder. The gate is told at its next review, and again until it has heard.
func (b *Books) end(t *tenure, cause lease.Cause) {
	if t.phase == ending {
		return
	}
	p, wasClaiming := t.pool, t.phase == claiming
	t.phase, t.cause = ending, cause
	p.ended.put(t.ID, cause)
	b.version++
	if p.leases[t.key()] != t {
		return
	}
	delete(p.leases, t.key())
	if request := p.requests[t.key()]; request != nil && wasClaiming {
		p.queue.insert(request)
	}
}

// closeLease follows the end of a lease at its gate, or that of the gate.
func (b *Books) closeLease(t *tenure, cause lease.Cause) {
	t.gate.lease = nil
	if t.closed != nil {
		close(t.closed)
	}
	p := t.pool
	if p == nil {
		return
	}
	wasLive := t.phase == live
	b.end(t, cause)
	delete(p.byID, t.ID)
	if t.counted {
		b.observer.Ended(t.Lease, cause)
	}
	if wasLive {
		b.remember(p, t.Lease, t.gate.Place, cause)
	}
	b.answer(p, t.key())
}

// endIfOutdated makes way for a newer spec. Only a shared lease does, since nobody loses anything by its end.
func (b *Books) endIfOutdated(g *gate) {
	t := g.lease
	if t != nil && t.phase == live && t.Terms.Shared && (g.outdated() || !t.pool.Terms.Shared) {
		b.end(t, lease.Outdated)
	}
}

// End ends a lease of a group if that lasts, and forgets it. The channel, unless it is nil, is closed when the
// gate has confirmed the end.
func (b *Books) End(at lease.Address, end lease.End) (confirmed <-chan struct{}, err error) {
	p, err := b.open(at.Pool)
	if err != nil {
		return nil, err
	}
	cause := lease.Released
	switch end.Cause {
	case lease.HolderGone, lease.Lost:
		cause = end.Cause
	}
	if untold, found := p.untold.get(end.ID); found && untold.Holder.Group == at.Group {
		b.forget(p, end.ID)
	}
	t := p.byID[end.ID]
	if t == nil {
		if _, known := p.ended.get(end.ID); !known {
			p.ended.put(end.ID, cause) // Its gate may yet show up.
		}
		return nil, nil
	}
	if t.Holder.Group != at.Group && !t.Terms.Shared {
		return nil, nil
	}
	if t.closed == nil {
		t.closed = make(chan struct{})
	}
	b.end(t, cause)
	b.advanceAt(t.gate)
	return t.closed, nil
}

// Find returns the lease that a holder has, or nil.
func (b *Books) Find(at lease.Address, holder lease.Holder) (*lease.Grant, error) {
	p, err := b.open(at.Pool)
	if err != nil {
		return nil, err
	}
	holder.Group = at.Group
	return p.grantFor(keyOf(holder, lease.Terms{Shared: at.Shared})), nil
}

// grantFor returns nil unless a holder is sure to have a lease.
func (p *pool) grantFor(key holderKey) *lease.Grant {
	t := p.leases[key]
	// A lease that nobody has used may be a claim that the last broker gave up, beside the holder's real one.
	if t == nil || t.phase != live || !p.settled && !t.used {
		return nil
	}
	return &lease.Grant{Lease: t.Lease, Place: t.gate.Place, Token: t.Token}
}

// Check returns why a lease has ended, or nothing while it may last.
func (b *Books) Check(pool, id string) (lease.Cause, error) {
	p, err := b.open(pool)
	if err != nil {
		return "", err
	}
	if t := p.byID[id]; t != nil {
		return t.cause, nil
	}
	untold, _ := p.untold.get(id)
	cause, _ := p.ended.get(id)
	if p.settled {
		return cmp.Or(untold.cause, cause, lease.Lost), nil
	}
	return cmp.Or(untold.cause, cause), nil
}

// open returns a pool for a router's request.
func (b *Books) open(name string) (*pool, error) {
	switch p := b.pools[name]; {
	case b.stopped:
		return nil, ErrStopped
	case p == nil:
		return nil, ErrNoPool
	default:
		return p, nil
	}
}
