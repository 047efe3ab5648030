package router

import (
	"context"
	"fmt"
	"strings"

	"github.com/saucer-mcp/saucer/internal/router/activity"
)

// Overview is how a router's servers, pools and leases stand, as one caller may see them.
type Overview struct {
	FullAudit   bool            `json:"full_audit"`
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
}

// OverviewFor asks each pool's broker. It takes no lease, and wakes no server.
func (r *Router) OverviewFor(ctx context.Context, caller Caller) Overview {
	rights := r.RightsOf(caller)
	o := Overview{
		FullAudit: r.auditsFully(r.Policy()),
		You:       Person{Name: r.nameOf(caller), WatchAll: rights.WatchAll, TakeOver: rights.TakeOver},
		Agents:    []AgentOverview{},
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
			for _, m := range t.roots[rootKey{agent.Name, declared.Name}].mounts {
				servers = append(servers, m.overview())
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
