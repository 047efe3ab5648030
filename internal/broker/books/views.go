package books

import (
	"cmp"
	"slices"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// Demand returns the broker's word on each pool.
func (b *Books) Demand() map[string]lease.PoolDemand {
	demand := make(map[string]lease.PoolDemand, len(b.pools))
	for name, p := range b.pools {
		demand[name] = p.demand()
	}
	return demand
}

// Counts returns those of each pool.
func (b *Books) Counts() map[string]lease.Counts {
	counts := make(map[string]lease.Counts, len(b.pools))
	for name, p := range b.pools {
		counts[name] = p.counts()
	}
	return counts
}

func (p *pool) counts() lease.Counts {
	counts := lease.Counts{Free: p.count(free), Held: p.count(held), Unready: p.count(away), Waiting: len(p.queue)}
	if p.Farm {
		counts.Unready += p.count(leaving)
	}
	return counts
}

func (p *pool) demand() lease.PoolDemand {
	demand := lease.PoolDemand{Stocked: p.stock != nil, Wanted: p.wanted(), Why: p.gateWord(), Counts: p.counts()}
	if p.catalog.known != nil {
		demand.Catalog = p.catalog.known.Revision
	}
	if demand.Why == "" && p.catalog.failure != nil && !p.hasCurrentCatalog() {
		demand.Why = p.catalog.failure.Error()
	}
	if demand.Stocked {
		for _, pod := range p.having(spent) {
			demand.Spent = append(demand.Spent, pod.Pod)
		}
	}
	add := func(holder lease.Holder) {
		if holder.Pod != "" {
			demand.HolderPods = append(demand.HolderPods, holder.Pod)
		}
	}
	for _, t := range p.leases {
		add(t.Holder)
	}
	// An end need not be kept for a holder that is gone.
	for untold := range p.untold.values() {
		add(untold.Holder)
	}
	slices.Sort(demand.Spent)
	slices.Sort(demand.HolderPods)
	demand.HolderPods = slices.Compact(demand.HolderPods)
	return demand
}

// List returns a group's leases and its holders that wait. A shared lease is of no group.
func (b *Books) List(at lease.Address) (lease.List, error) {
	p, err := b.open(at.Pool)
	if err != nil {
		return lease.List{}, err
	}
	all := []lease.Listed{}
	for _, t := range p.leases {
		if t.phase == live && t.Holder.Group == at.Group {
			all = append(all, lease.Listed{Lease: t.Lease, Place: t.gate.Place})
		}
	}
	for untold := range p.untold.values() {
		if untold.Holder.Group == at.Group {
			all = append(all, lease.Listed{Lease: untold.Lease, Place: untold.place, Ended: untold.cause})
		}
	}
	slices.SortFunc(all, func(a, b lease.Listed) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
	})
	for ahead, request := range p.queue {
		if request.holder.Group == at.Group {
			waiting := lease.Lease{Pool: p.Name, Holder: request.holder, Since: request.since, Terms: p.Terms}
			all = append(all, lease.Listed{Lease: waiting, Position: ahead + 1, Why: p.why(ahead)})
		}
	}
	return lease.List{Leases: all, Health: p.health()}, nil
}

func (p *pool) health() *lease.Health {
	health := &lease.Health{Counts: p.counts(), Farm: p.Farm}
	switch {
	case p.Farm && len(p.Devices) == 0:
		health.Fault = p.farmShortage()
	case p.Farm:
		health.Max, health.Fault = len(p.Devices), p.gateWord()
	case p.stock == nil:
		health.Fault = "the operator has not been heard from: check that it is running"
	default:
		// A gate's word is no fault here, since every pod has one while its server starts.
		health.Max, health.Fault = p.stock.Max, p.stock.Trouble
	}
	if health.Fault == "" && p.catalog.failure != nil && !p.hasCurrentCatalog() {
		health.Fault = p.catalog.failure.Error()
	}
	return health
}
