// Package books is what a broker knows, and all that it decides: which gates are free, who holds the others, and who
// waits. It does no I/O and takes no lock. What has to be said to a gate comes out as an Order.
package books

import (
	"cmp"
	"errors"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// Why a request has no answer. It may be made again.
var (
	ErrNoPool  = errors.New("the broker has no such pool: if it is just starting, the broker's file is about to change")
	ErrChanged = errors.New("the pool has changed its kind: ask again")
	ErrStopped = errors.New("the broker is shutting down: ask the next one")
)

// Timing is how long the books wait for things. Its zero fields have defaults.
type Timing struct {
	// Settle is how long a new broker waits for gates that may exist, when nobody says that they do.
	Settle time.Duration
	// Surplus is how long a pool keeps more spares than it wants, so that bursts do not churn pods.
	Surplus time.Duration
	// Abandon is how long a pod without a lease may be silent and not Ready.
	Abandon time.Duration
	// Poll is the pause between two questions to a device.
	Poll time.Duration
	// Retry is the first pause after an order has failed.
	Retry time.Duration
	// HeadStart is how long the first commands under new leases may run before their pods are replaced.
	HeadStart time.Duration
}

func (t Timing) withDefaults() Timing {
	return Timing{
		Settle:  cmp.Or(t.Settle, 2*lease.MaxSilence),
		Surplus: cmp.Or(t.Surplus, 10*time.Second),
		Abandon: cmp.Or(t.Abandon, 3*time.Minute),
		Poll:    cmp.Or(t.Poll, time.Second),
		Retry:   cmp.Or(t.Retry, 200*time.Millisecond),

		HeadStart: cmp.Or(t.HeadStart, 250*time.Millisecond),
	}
}

// Observer learns what happens to holders. It must not block.
type Observer interface {
	Granted(grant lease.Lease, at lease.Place)
	Ended(ended lease.Lease, cause lease.Cause)
	// Waited is called when a holder has got a new lease, or has given up.
	Waited(pool string, wait time.Duration)
}

// Books are the pools of one broker. They are not safe for concurrent use.
type Books struct {
	now      func() time.Time
	timing   Timing
	observer Observer

	pools map[string]*pool
	// devices are the gates of all farms, by their server's name.
	devices map[string]*gate
	stopped bool

	orders []*Order
	// errands counts the orders under way that are rationed. backlog has the gates that wait their turn.
	errands int
	backlog []*gate

	version, edition uint64
	// headStartEnds is not put off by further claims, or steady ones would drain a pool.
	headStartEnds time.Time
}

// New returns books without pools.
func New(now func() time.Time, timing Timing, observer Observer) *Books {
	return &Books{
		now:      now,
		timing:   timing.withDefaults(),
		observer: observer,
		pools:    map[string]*pool{},
		devices:  map[string]*gate{},
	}
}

// Version grows whenever Demand may have changed, and stands still at rest.
func (b *Books) Version() uint64 { return b.version }

// HeadStart returns how long a new Demand had better be kept from the operator. To start a pod takes a node far
// more work than to run a command, and so slows the holders who have just been served. It is zero if anybody waits.
func (b *Books) HeadStart() time.Duration {
	for _, p := range b.pools {
		if !p.Farm && len(p.queue) > 0 {
			return 0
		}
	}
	return max(b.headStartEnds.Sub(b.now()), 0)
}

// Edition grows whenever a Catalog has changed.
func (b *Books) Edition() uint64 { return b.edition }

// TickEvery is how often Tick is to be called.
func (b *Books) TickEvery() time.Duration { return min(b.timing.Retry, b.timing.Poll) }

// Tick does what is due by now.
func (b *Books) Tick() {
	now := b.now()
	for _, device := range b.devices {
		b.review(device)
	}
	for _, p := range b.pools {
		for _, pod := range p.pods {
			b.age(p, pod, now)
		}
		b.expireUntold(p)
		b.advance(p)
		b.trim(p)
	}
}

// Stop turns away those who wait, and all who come.
func (b *Books) Stop() {
	b.stopped = true
	for _, p := range b.pools {
		b.dismiss(p, ErrStopped)
	}
}

// advance draws the consequences of a change in a pool.
func (b *Books) advance(p *pool) {
	b.settle(p)
	b.dispatch(p)
	b.learn(p)
}
