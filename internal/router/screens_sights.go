package router

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Sight names what a person wants to see: one of a computer's servers.
type Sight struct {
	Agent, Root, Namespace string
	// Lease and Computer are as LeasesOf lists them to that person.
	Lease, Computer string
	// Viewer, if set, is a secret that tells the person from others who bear the same token.
	Viewer string
}

// sight is a Sight that its caller may see, under one version of the file and of the policy.
type sight struct {
	attached
	// machine has the caller's entries for the same machine, this one too.
	machine view
	// computer has the owner of what is seen, who need not be the caller.
	computer Computer
	// holder is set at a pool. Elsewhere its Computer may name one that has an instance.
	holder lease.Holder
	// foreign says that only a grant shows it.
	foreign bool
	rights  Rights
}

func problemf(status int, format string, args ...any) error {
	return &problem.Document{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// sightOf resolves and admits a Sight. It opens no instance, and takes no lease.
func (r *Router) sightOf(ctx context.Context, caller Caller, asked Sight, need watch.What) (sight, error) {
	id := Computer{Agent: asked.Agent, Root: asked.Root, Owner: caller.Owner()}
	entries, err := r.entriesOf(ctx, id, asked.Namespace, need)
	if err != nil {
		return sight{}, err
	}
	s := sight{attached: entries[0], machine: entries, computer: id, rights: r.RightsOf(caller)}
	if err := r.findHolder(&s, asked); err != nil {
		return sight{}, err
	}
	grant, granted := "watch", s.rights.WatchAll
	if need == watch.Control {
		grant, granted = "takeOver", s.rights.TakeOver
	}
	if s.foreign && !granted {
		return sight{}, forbiddenError(fmt.Sprintf("lease %.200q is another's: %s", asked.Lease, grantAdvice(caller, grant)))
	}
	err = r.mayWatch(caller, entries, need)
	if errors.Is(err, ErrToolsUnknown) || err != nil && need != watch.Control && r.isStarting(id) {
		return sight{}, problemf(http.StatusConflict, "%v", ErrToolsUnknown)
	}
	return s, err
}

// isStarting reports whether one of a computer's servers, which may have the tool that a right depends on, has yet
// to be tried.
func (r *Router) isStarting(id Computer) bool {
	root, err := r.table.Load().resolve(id)
	return err == nil && slices.ContainsFunc(root.mounts, func(m *mount) bool { return !m.shared.state().Tried })
}

// entriesOf returns a computer's entries for the machine behind a namespace. The first offers what is needed.
func (r *Router) entriesOf(ctx context.Context, id Computer, namespace string, need watch.What) (view, error) {
	root, err := r.table.Load().resolve(id)
	if err != nil {
		return nil, err
	}
	all := r.view(root, nil)
	if slices.ContainsFunc(all, func(a attached) bool { return a.conn == nil }) {
		return nil, problemf(http.StatusConflict, "the router's file is changing, or the router is stopping: try again")
	}
	named, err := all.named(namespace)
	if err != nil {
		return nil, problemf(http.StatusNotFound, "%v", err)
	}
	for _, a := range named {
		a.conn.AwaitTried(ctx)
		if a.hasFor(need) {
			others := slices.DeleteFunc(all, func(b attached) bool { return b.mount == a.mount || !a.sameMachine(b) })
			return append(view{a}, others...), nil
		}
	}
	return nil, named[0].whyNot(need)
}

func (a attached) hasFor(need watch.What) bool {
	switch offer := a.conn.State().Identity.Watch; {
	case a.Type != mcpfile.HTTP && a.Type != mcpfile.Local:
		return false
	case need == watch.Screen:
		return offer.Screen
	case need == watch.Jobs:
		return offer.Jobs
	default:
		return offer.Pointer != ""
	}
}

func (a attached) whyNot(need watch.What) error {
	switch state := a.conn.State(); {
	case !state.Listed && state.Err != nil:
		return problemf(http.StatusConflict, "%s", target{attached: a}.blame(state.Err))
	case !state.Listed:
		return problemf(http.StatusConflict, "server %s has not answered yet: try again in a moment", a.Namespace)
	}
	lacks := map[watch.What]string{watch.Screen: "screen", watch.Control: "mouse or keyboard", watch.Jobs: "jobs"}
	return problemf(http.StatusNotImplemented, "server %s has no %s for a person: only Saucer's servers do, over HTTP "+
		"or as local ones, so name such an entry or upgrade this one", a.Namespace, lacks[need])
}

func (a attached) sameMachine(b attached) bool {
	if a.pool != nil || b.pool != nil {
		return a.pool != nil && b.pool != nil && a.pool.URL == b.pool.URL && a.resetsLease() == b.resetsLease()
	}
	// A server's own word is not enough, or one could lend its tools to another's screen.
	device := a.conn.State().Identity.Watch.Device
	return device != "" && device == b.conn.State().Identity.Watch.Device && hostIn(a.URL) == hostIn(b.URL)
}

func hostIn(link string) string {
	parsed, err := url.Parse(link)
	if err != nil {
		return link
	}
	return parsed.Hostname()
}

// findHolder says whose computer is meant. Where all callers share the server, it is everybody's own.
func (r *Router) findHolder(s *sight, asked Sight) error {
	name, owner, owned := strings.Cut(asked.Lease, "@")
	if owned && owner != s.computer.Owner && (s.isLeased() || s.hasLocalInstances()) {
		s.computer.Owner, s.foreign = owner, true
	}
	if s.Reset {
		s.holder.Computer = asked.Computer
	}
	if s.pool == nil {
		return nil
	}
	usual, _ := r.holderOf(s.computer, s.pool, false)
	if s.pool.Shared {
		s.holder = usual
		return nil
	}

	s.holder.Name = usual.Name
	if name != "" {
		s.holder.Name = lease.OwnedName(name, s.computer.Owner)
	}
	if s.holder.Name == "" {
		return problemf(http.StatusConflict, "server %s gives each holder a pod of its own: "+
			"name one with ?lease=, as GET /v1/leases lists them", s.Namespace)
	}
	if !s.resetsLease() {
		s.holder.Computer = ""
	}
	s.computer.Lease, _ = lease.SplitName(s.holder.Name)
	// The pods, tasks and sessions of other routers are not the caller's, though they have its token.
	reachable := s.holder.Named() || s.holder.Name == usual.Name || r.leases.Knows(*s.pool, s.holder)
	s.foreign = s.foreign || !reachable
	return nil
}

// hasLocalInstances reports whether there is nothing to see but through a computer's own instance.
func (m *mount) hasLocalInstances() bool { return m.hasInstances() && m.Type == mcpfile.Local }
