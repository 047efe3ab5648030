package books

import (
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// maxErrands bounds the questions and retirements under way. A new broker has one for every pod.
const maxErrands = 128

// Kind is what an Order asks of a gate.
type Kind int

// The kinds. All but Learn are answered with a Report.
const (
	Ask Kind = iota + 1
	Claim
	End
	Retire
	// Learn is for the Catalog of the gate's server.
	Learn
)

// Order is a request to make to a gate. Its outcome goes to Answered, Learnt or Failed.
type Order struct {
	Kind Kind
	lease.Place
	// Tokens are for the gate, with the likeliest first.
	Tokens []string
	Claim  lease.Claim
	End    lease.End
	// Parts are those to learn, beside the whole server.
	Parts []string
	// WithContent says that resources and prompts are to be learnt too.
	WithContent bool

	gate  *gate
	lease *tenure
	pool  *pool
	// reports and revision are the gate's when the order was made.
	reports  uint64
	revision string
}

// Orders returns those that have been made since the last call.
func (b *Books) Orders() []*Order {
	orders := b.orders
	b.orders = nil
	return orders
}

func (b *Books) order(g *gate, order Order) {
	order.gate, order.Place, order.reports, order.revision = g, g.Place, g.reports, g.revision
	if g.isDevice() {
		order.Tokens = []string{g.token}
	} else {
		order.Tokens = g.seats[0].pool.Tokens
	}
	b.orders = append(b.orders, &order)
}

// errandFor returns what there is to say to a gate besides claims, or zero.
func errandFor(g *gate) Kind {
	switch {
	case g.URL == "", g.state == lease.Spent && !g.isDevice():
		return 0
	case g.lease != nil && g.lease.phase == ending:
		return End
	case g.isDevice():
		return Ask
	case g.state == "" && !g.started:
		return 0
	case g.lease == nil && g.state != lease.Cleaning && g.unwanted():
		return Retire
	case g.state == "" || g.silent:
		return Ask
	}
	return 0
}

// sendErrand makes a gate's next errand, if one is due. It has at most one at a time.
func (b *Books) sendErrand(g *gate) {
	kind := errandFor(g)
	if kind == 0 || g.busy || b.stopped {
		return
	}
	// Neither an end nor a retirement waits for the next poll.
	if (kind == Ask || g.failures > 0) && b.now().Before(g.notBefore) {
		return
	}
	g.busy = true
	switch {
	case kind == End:
		b.order(g, Order{Kind: End, End: lease.End{ID: g.lease.ID, Cause: g.lease.cause}, lease: g.lease})
	case b.errands < maxErrands:
		b.errands++
		b.order(g, Order{Kind: kind})
	default:
		b.backlog = append(b.backlog, g)
	}
}

// Answered takes a gate's answer to an order.
func (b *Books) Answered(order *Order, report lease.Report) {
	g := order.gate
	if !g.isDevice() && report.Pod != g.Pod || report.State == "" {
		b.Failed(order, nil) // Its address has gone to another pod.
		return
	}
	if b.tracks(g) {
		b.hear(g, report, g.reports == order.reports)
	}
	t := order.lease
	open := t != nil && g.lease == t
	stillHas := open && lasts(report) && report.Claim.ID == t.ID
	switch {
	case open && order.Kind == Claim && t.phase == claiming:
		// A request for this lease may still be on its way. Should it land, the lease is ended when it shows up.
		b.closeLease(t, lease.Released)
		g.restUntil = b.now().Add(b.timing.Retry)
	case open && order.Kind == End && !stillHas:
		b.closeLease(t, t.cause)
	}
	unmoved := order.Kind == End && stillHas || order.Kind == Retire && g.state != lease.Spent && g.lease == nil
	b.finish(order, !unmoved)
}

// Failed says that an order has had no answer.
func (b *Books) Failed(order *Order, cause error) {
	if order.Kind == Learn {
		b.failedToLearn(order.pool, cause)
		return
	}
	g := order.gate
	if order.Kind == Claim && order.lease.phase == claiming {
		b.end(order.lease, lease.Released)
	}
	if g.reports == order.reports {
		g.silent = true
	}
	if g.isDevice() {
		for _, s := range g.seats {
			delete(s.pool.unheard, g)
		}
	}
	b.finish(order, false)
}

// tracks is false for a gate that has been dropped, alone or with its pool.
func (b *Books) tracks(g *gate) bool {
	return len(g.seats) > 0 && b.pools[g.seats[0].pool.Name] == g.seats[0].pool
}

// finish makes room for the next errand.
func (b *Books) finish(order *Order, succeeded bool) {
	g := order.gate
	if order.Kind != Claim {
		g.busy = false
		g.failures++
		if succeeded {
			g.failures = 0
		}
		g.notBefore = b.now().Add(b.pauseFor(g))
	}
	if order.Kind == Ask || order.Kind == Retire {
		b.errands--
	}
	for len(b.backlog) > 0 && b.errands < maxErrands {
		next := b.backlog[0]
		b.backlog = b.backlog[1:]
		next.busy = false
		if b.tracks(next) {
			b.review(next)
		}
	}
	if b.tracks(g) {
		b.advanceAt(g)
	}
}

func (b *Books) pauseFor(g *gate) time.Duration {
	switch {
	case g.isDevice() && g.state == lease.Cleaning && !g.silent:
		return b.TickEvery() / 2 // It is about to be free, so the next tick asks again.
	case g.isDevice():
		return b.timing.Poll
	}
	return min(time.Duration(g.failures)*b.timing.Retry, lease.MaxSilence)
}
