package router

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router/leases"
)

// PoolStatus sums up a pool, a farm or a server that sleeps.
type PoolStatus struct {
	Name string `json:"name"`
	// Kind is pool, farm or sleeper.
	Kind string `json:"kind"`
	Free int    `json:"free"`
	Held int    `json:"held"`
	// Starting also counts the devices that are away or being tidied.
	Starting int    `json:"starting"`
	Waiting  int    `json:"waiting"`
	Max      int    `json:"max"`
	Fault    string `json:"fault,omitempty"`
}

// PoolsOf returns the file's pools, and what LeasesOf would, from one question to each broker. A broker that is away
// is its pool's Fault, and the error then says that leases may be missing.
func (r *Router) PoolsOf(ctx context.Context, caller Caller) ([]PoolStatus, []LeaseStatus, error) {
	pools := r.poolsAndSleepers()
	lists, failures := make([]lease.List, len(pools)), make([]error, len(pools))
	var asking sync.WaitGroup
	for i, pool := range pools {
		asking.Go(func() { lists[i], failures[i] = pool.Survey(ctx) })
	}
	asking.Wait()

	statuses, shown := []PoolStatus{}, []LeaseStatus{}
	for i, pool := range pools {
		shown = append(shown, r.shownTo(caller, pool, lists[i].Leases)...)
		if !slices.ContainsFunc(statuses, func(s PoolStatus) bool { return s.Name == pool.Pool }) {
			statuses = append(statuses, poolStatusOf(pool, lists[i], failures[i]))
		}
	}
	return statuses, shown, errors.Join(failures...)
}

func poolStatusOf(pool leases.Pool, list lease.List, failure error) PoolStatus {
	health := healthIn(list)
	status := PoolStatus{
		Name: pool.Pool, Kind: "pool", Free: health.Free, Held: health.Held, Starting: health.Unready,
		Waiting: health.Waiting, Max: health.Max, Fault: health.Fault,
	}
	switch {
	case pool.Shared:
		status.Kind = "sleeper"
	case health.Farm:
		status.Kind = "farm"
	}
	if failure != nil {
		status.Fault = failure.Error()
	}
	return status
}

// healthIn makes do with the profile's own leases where the broker is too old to count.
func healthIn(list lease.List) lease.Health {
	if list.Health != nil {
		return *list.Health
	}
	var health lease.Health
	for _, l := range list.Leases {
		if l.Position > 0 {
			health.Waiting++
		} else if l.Ended == "" {
			health.Held++
		}
	}
	return health
}
