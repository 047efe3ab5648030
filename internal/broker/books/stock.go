package books

import (
	"cmp"
	"slices"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// SetStock takes the operator's word on a pool. Of a farm's, only GoneHolders counts.
func (b *Books) SetStock(pool string, stock lease.Stock) (lease.PoolDemand, error) {
	p := b.pools[pool]
	if p == nil {
		return lease.PoolDemand{}, ErrNoPool
	}
	pods, gone := stock.Pods, stock.GoneHolders
	stock.Pods, stock.GoneHolders = nil, nil
	if p.Farm {
		stock = lease.Stock{}
	}
	if old := p.stock; old == nil || old.Revision != stock.Revision || old.Warm != stock.Warm || old.Max != stock.Max {
		b.version++
	}
	p.stock = &stock
	if !p.Farm {
		b.list(p, pods)
	}
	b.endHolders(p, gone)
	b.advance(p)
	b.trim(p)
	return p.demand(), nil
}

// list makes a pool's pods those of a Stock, and those that are too new to be in it.
func (b *Books) list(p *pool, pods []lease.Pod) {
	named := make(map[*gate]struct{}, len(pods))
	for _, listed := range pods {
		if listed.Name == "" {
			continue
		}
		p.departed.remove(listed.Name)
		pod := b.podNamed(p, listed.Name)
		named[pod] = struct{}{}
		if pod.ready && !listed.Ready {
			pod.unreadySince = b.now()
		}
		pod.listed, pod.ready = true, listed.Ready
		pod.started = pod.started || listed.Started || listed.Ready
		if pod.state == "" {
			pod.URL, pod.revision = listed.URL, listed.Revision
		}
	}
	for _, pod := range p.pods {
		if _, found := named[pod]; !found && pod.listed {
			p.departed.put(pod.Pod, struct{}{})
			b.dropPod(p, pod)
			continue
		}
		b.endIfOutdated(pod)
		b.review(pod)
	}
}

func (b *Books) dropPod(p *pool, pod *gate) {
	if t := pod.lease; t != nil {
		b.closeLease(t, cmp.Or(t.cause, lease.Lost))
	}
	pod.unseat(pod.seats[0])
	pod.seats = nil
	delete(p.pods, pod.Pod)
	b.version++
}

// endHolders ends what belongs to holders whose pods are gone.
func (b *Books) endHolders(p *pool, pods []string) {
	if len(pods) == 0 {
		return
	}
	gone := make(map[string]bool, len(pods))
	for _, pod := range pods {
		gone[pod] = pod != ""
	}
	for _, t := range p.leases {
		if t.phase == live && gone[t.Holder.Pod] {
			b.end(t, lease.HolderGone)
			b.review(t.gate)
		}
	}
	for untold := range p.untold.values() {
		if gone[untold.Holder.Pod] {
			b.forget(p, untold.ID)
		}
	}
}

// age applies the passing of time to a pod.
func (b *Books) age(p *pool, pod *gate, now time.Time) {
	if pod.state != "" && now.After(pod.due) {
		pod.silent = true
	}
	quiet := now.Sub(pod.heard)
	// A Stock has every pod that may exist, so this one was on its way out when it reported.
	if p.stock != nil && !pod.listed && quiet > b.timing.Settle+2*lease.MaxSilence {
		b.dropPod(p, pod)
		return
	}
	dead := pod.started && !pod.ready && min(quiet, now.Sub(pod.unreadySince)) > b.timing.Abandon
	if dead && p.settled && (pod.lease == nil || pod.lease.phase == ending) {
		pod.barred = true
	}
	b.endIfOutdated(pod)
	b.review(pod)
}

// wanted is how many of a pool's pods should not be spent.
func (p *pool) wanted() int {
	if p.Farm || p.stock == nil {
		return 0
	}
	wanted := p.count(held) + len(p.queue) + p.stock.Warm
	if !p.hasCurrentCatalog() {
		wanted = max(wanted, p.heldOutdated()+1) // Only a pod of the current revision has its tools.
	}
	if p.lacksContent() {
		wanted = max(wanted, p.count(held)+len(p.queue)+1) // Only a pod that nobody has used shows it.
	}
	if p.Terms.Shared {
		wanted = min(wanted, 1)
	}
	return min(wanted, p.stock.Max)
}

func (p *pool) heldOutdated() int {
	return len(slices.DeleteFunc(p.having(held), func(pod *gate) bool { return !pod.outdated() }))
}

// trim retires the spares that a pool has had too many of for a while, and gives up those that never ran.
func (b *Books) trim(p *pool) {
	if p.Farm || p.stock == nil || !p.settled {
		return
	}
	switch surplus := p.count(away) + p.count(free) + p.count(held) - p.wanted(); {
	case surplus <= 0:
		p.surplusSince = time.Time{}
	case p.surplusSince.IsZero():
		p.surplusSince = b.now()
	case b.now().Sub(p.surplusSince) >= b.timing.Surplus:
		p.surplusSince = time.Time{}
		b.retire(p, surplus)
	}
	for pod := range p.unheard {
		if !pod.started && pod.unwanted() {
			pod.barred = true
			b.review(pod)
		}
	}
}

// retire picks the spares that are furthest from being of use.
func (b *Books) retire(p *pool, surplus int) {
	spares := slices.Concat(p.having(free), p.having(away))
	for _, pod := range slices.Backward(spares) {
		if surplus > 0 && pod.listed {
			surplus--
			pod.retiring = true
			b.review(pod)
		}
	}
}
