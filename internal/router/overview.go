package router

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router/activity"
)

// Overview is how a router's servers, pools and leases stand, as one caller may see them.
type Overview struct {
	FullAudit   bool            `json:"full_audit"`
	HasCallers  bool            `json:"has_callers"`
	You         Person          `json:"you"`
	Agents      []AgentOverview `json:"agents"`
	Pools       []PoolStatus    `json:"pools"`
	Leases      []LeaseStatus   `json:"leases"`
	LeasesError string          `json:"leases_error,omitempty"`
}

// Person is a caller, with its Rights.
type Person struct {
	Name     string `json:"name"`
	WatchAll bool   `json:"watch_all"`
	TakeOver bool   `json:"take_over"`
}

// AgentOverview is an agent of the file in force.
type AgentOverview struct {
	Name  string         `json:"name"`
	Roots []RootOverview `json:"roots"`
}

// RootOverview is a root and its servers.
type RootOverview struct {
	Name    string           `json:"name"`
	Servers []ServerOverview `json:"servers"`
}

// ServerOverview is an entry's state, and what its server has for a person.
type ServerOverview struct {
	ServerStatus
	Device string `json:"device"`
	Screen bool   `json:"screen"`
	Input  bool   `json:"input"`
	Jobs   bool   `json:"jobs"`
	Pool   string `json:"pool,omitempty"`
	// Fault is why a server that is ready, or its device, does not work at this moment.
	Fault string `json:"fault,omitempty"`
	// TakeoverRefusal is why the caller may not take its screen over.
	TakeoverRefusal string `json:"takeover_refusal,omitempty"`
}

// OverviewFor asks each pool's broker, and Saucer's servers for their health. It takes no lease, and wakes no server.
func (r *Router) OverviewFor(ctx context.Context, caller Caller) Overview {
	rights := r.RightsOf(caller)
	o := Overview{
		FullAudit: r.auditsFully(r.Policy()),
		You:       Person{Name: r.nameOf(caller), WatchAll: rights.WatchAll, TakeOver: rights.TakeOver},
		Agents:    []AgentOverview{},
	}
	if current := r.Policy(); current != nil {
		o.HasCallers = len(current.Callers) > 0
	}
	var err error
	o.Pools, o.Leases, err = r.PoolsOf(ctx, caller)
	if err != nil {
		o.LeasesError = err.Error()
	}
	t := r.table.Load()
	for _, agent := range t.file.Agents {
		roots := []RootOverview{}
		for _, declared := range agent.Roots {
			servers := []ServerOverview{}
			mounts := t.roots[rootKey{agent.Name, declared.Name}].mounts
			for _, m := range mounts {
				server := m.overview()
				if fault := r.faultOf(m); fault != nil {
					server.Fault = m.blame(fault)
				}
				if server.Input && !rights.TakeOver {
					server.TakeoverRefusal = r.takeoverRefusal(caller, m, mounts)
				}
				servers = append(servers, server)
			}
			roots = append(roots, RootOverview{Name: declared.Name, Servers: servers})
		}
		o.Agents = append(o.Agents, AgentOverview{Name: agent.Name, Roots: roots})
	}
	return o
}

func (m *mount) overview() ServerOverview {
	offer := m.shared.state().Identity.Watch
	server := ServerOverview{
		ServerStatus: m.status(), Device: m.device(), Screen: offer.Screen, Input: offer.Pointer != "", Jobs: offer.Jobs,
	}
	if m.pool != nil {
		server.Pool = m.pool.Pool
	}
	return server
}

// takeoverRefusal is empty unless a takeover of m, which is one of a root's mounts, is sure to be forbidden.
func (r *Router) takeoverRefusal(caller Caller, m *mount, mounts []*mount) string {
	own := attached{mount: m, conn: m.shared.conn.Load()}
	machine := view{own}
	for _, other := range mounts {
		entry := attached{mount: other, conn: other.shared.conn.Load()}
		if other != m && own.conn != nil && entry.conn != nil && own.sameMachine(entry) {
			machine = append(machine, entry)
		}
	}
	if err := r.mayWatch(caller, machine, watch.Control); errors.Is(err, ErrForbidden) {
		return err.Error()
	}
	return ""
}

// ScopeOf returns what a caller's recording of a computer covers. leaseName is as LeasesOf lists it to that caller.
func (r *Router) ScopeOf(caller Caller, agent, rootName, leaseName string) (activity.Scope, error) {
	t, id := r.table.Load(), Computer{Agent: agent, Root: rootName}
	if _, err := t.resolve(id); err != nil {
		return activity.Scope{}, err
	}
	scope := activity.Scope{Viewer: r.ViewerOf(caller), Lease: leaseName}
	scope.Agent, scope.Root = t.namesOf(id)
	switch name, owner, hasOwner := strings.Cut(leaseName, "@"); {
	case !hasOwner, owner == scope.Owner:
		scope.Lease = name
	case !scope.All:
		return scope, forbiddenError(fmt.Sprintf("lease %.200q is another caller's: %s", leaseName, grantAdvice(caller, "watch")))
	}
	return scope, nil
}
