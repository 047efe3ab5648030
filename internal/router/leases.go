package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router/leases"
)

// ErrNoLease is the error for a name that no lease has.
var ErrNoLease = errors.New("no such lease")

// LeaseStatus is a holder's lease on one pooled server, or its place in that server's queue.
type LeaseStatus struct {
	// Name ends the lease. That of another caller's has an @ and its owner at its end.
	Name string `json:"name"`
	// Caller is the policy's name for the lease's owner, if it has one.
	Caller string `json:"caller,omitempty"`
	// Pool is the pooled server, or the name of a farm.
	Pool string `json:"pool"`
	// State is held, waiting or ended.
	State string `json:"state"`
	// Computer is set for an entry with reset.
	Computer string `json:"computer,omitempty"`
	// Server and Pod are where the holder's commands go.
	Server string    `json:"server,omitempty"`
	Pod    string    `json:"pod,omitempty"`
	Since  time.Time `json:"since"`
	// Expires is when it reaches its maximum lifetime.
	Expires time.Time `json:"expires,omitzero"`
	// Position counts from 1 in the queue.
	Position int `json:"position,omitempty"`
	// Why it waits, or has ended.
	Why string `json:"why,omitempty"`
}

func statusOf(listed lease.Listed, viewer string) LeaseStatus {
	status := LeaseStatus{
		Pool: listed.Pool, State: "held", Computer: listed.Holder.Computer,
		Server: listed.Server, Pod: listed.Pod, Since: listed.Since, Position: listed.Position, Why: listed.Why,
	}
	name, owner := lease.SplitName(listed.Holder.Name)
	status.Name = name
	if owner != viewer {
		status.Name += "@" + owner // Also for the router's own token, or its lease would pass for the viewer's.
	}
	status.Caller = owner[:max(strings.LastIndex(owner, ":"), 0)]
	switch {
	case listed.Position > 0:
		status.State = "waiting"
	case listed.Ended != "":
		status.State, status.Why = "ended", listed.Ended.String()
	case listed.Terms.MaxLifetime > 0:
		status.Expires = listed.Since.Add(listed.Terms.MaxLifetime)
	}
	return status
}

// Leases is LeasesOf for the router's own token, and for whoever runs the router in its process.
func (r *Router) Leases(ctx context.Context) ([]LeaseStatus, error) { return r.LeasesOf(ctx, Caller{}) }

// EndLease ends all that Leases lists under a name.
func (r *Router) EndLease(ctx context.Context, name string) error {
	return r.EndLeaseOf(ctx, Caller{}, name)
}

// LeasesOf lists a caller's leases: those that it has named, and those of this router's own pod, tasks and sessions.
// One who may watch every computer gets all of the profile's.
func (r *Router) LeasesOf(ctx context.Context, caller Caller) ([]LeaseStatus, error) {
	found := []LeaseStatus{}
	for _, pool := range r.pools() {
		listed, err := pool.List(ctx)
		if err != nil {
			return nil, err
		}
		found = append(found, r.shownTo(caller, pool, listed)...)
	}
	return found, nil
}

func (r *Router) shownTo(caller Caller, pool leases.Pool, listed []lease.Listed) []LeaseStatus {
	var shown []LeaseStatus
	viewer, all := caller.Owner(), r.RightsOf(caller).WatchAll
	for _, l := range listed {
		if all || r.sees(viewer, pool, l.Holder) {
			shown = append(shown, statusOf(l, viewer))
		}
	}
	return shown
}

// EndLeaseOf ends all that LeasesOf lists under a name. The right to watch a lease is none to end it.
func (r *Router) EndLeaseOf(ctx context.Context, caller Caller, name string) error {
	unknown := fmt.Errorf("%w as %.140q", ErrNoLease, name)
	viewer := caller.Owner()
	if _, owner := lease.SplitName(name); owner != "" && !r.seesAll(viewer) {
		return unknown
	}
	name = lease.OwnedName(name, viewer)
	var failures []error
	found := false
	for _, pool := range r.pools() {
		here, ended := r.leases.Release(ctx, pool, name)
		// The broker knows of those that other routers took, and hears of an end that the gate has missed.
		there, err := pool.End(ctx, func(holder lease.Holder) bool {
			return holder.Name == name && r.sees(viewer, pool, holder)
		})
		found = found || here || there
		if !here || !ended {
			failures = append(failures, err)
		}
	}
	if err := errors.Join(failures...); err != nil || found {
		return err
	}
	return unknown
}

func (r *Router) seesAll(viewer string) bool { return r.opts.AllLeases && viewer == "" }

func (r *Router) sees(viewer string, pool leases.Pool, holder lease.Holder) bool {
	if _, owner := lease.SplitName(holder.Name); owner != viewer {
		return r.seesAll(viewer)
	}
	ownPod := holder.Pod != "" && holder.Pod == r.opts.Pod
	return r.opts.AllLeases || holder.Named() || ownPod || r.leases.Knows(pool, holder)
}

// pools returns each pool of the file once, but for servers that sleep.
func (r *Router) pools() []leases.Pool {
	return slices.DeleteFunc(r.poolsAndSleepers(), func(p leases.Pool) bool { return p.Shared })
}

func (r *Router) poolsAndSleepers() []leases.Pool {
	var pools []leases.Pool
	for _, m := range r.table.Load().all {
		if m.pool == nil || slices.ContainsFunc(pools, func(p leases.Pool) bool { return p.URL == m.pool.URL }) {
			continue
		}
		pool := *m.pool
		pool.Broker = r.connection(m.shared)
		pools = append(pools, pool)
	}
	return pools
}
