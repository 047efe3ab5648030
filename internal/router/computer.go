package router

import (
	"errors"
	"slices"

	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// Computer names what a batch acts on.
type Computer struct {
	Agent, Process, Root string
	// Owner keeps the computers of the policy's callers apart. It is the caller's policy.Identity.Owner.
	Owner string
	// Session keeps the computers of one task or one MCP client apart from equally named ones.
	Session string
	// Capabilities is the JSON of what that client answers, which its reset servers are told.
	Capabilities string
	// Lease, if set, is the caller's name for the holder of its pooled servers. It has passed lease.CheckName.
	Lease string
	// Task says that Session is a task of an Agent Server.
	Task bool
}

// ErrBusy is in the chain of the error for a new computer when there is no room for one.
var ErrBusy = errors.New("too many computers")

// ErrClosed says that the router has been closed.
var ErrClosed = errors.New("the router is shutting down")

// view is a computer's servers under one version of the file, in the order of lookup.
type view []attached

// attached is an entry together with the connection that serves it for one computer.
type attached struct {
	*mount
	conn *upstream.Server
	// shortcuts are the whole view's.
	shortcuts *shortcuts
}

// purpose is what a view is for, which decides which of a computer's own instances it needs.
type purpose int

const (
	toCall purpose = iota
	toList
	// toBrowse is for lists of content, which may be an instance's own.
	toBrowse
)

// attach returns a computer's view. The computer is not dropped before done is called.
func (r *Router) attach(id Computer, why purpose) (v view, done func(), err error) {
	for r.life.Err() == nil {
		current := r.table.Load()
		root, err := current.resolve(id)
		if err != nil {
			return nil, nil, err
		}
		if root.resets {
			return r.attachOwn(id, why)
		}
		if v := root.shared.Load(); v != nil {
			return *v, func() {}, nil
		}
		// A connection is missing only where a reload got in between, and then there is a newer table.
		if v := r.view(root, nil); !slices.ContainsFunc(v, func(a attached) bool { return a.conn == nil }) {
			root.shared.Store(&v)
		}
	}
	return nil, nil, ErrClosed
}

func (r *Router) view(root *root, own instances) view {
	v := make(view, len(root.mounts))
	var known *shortcuts
	if !root.resets && len(v) > fewServers {
		known = &shortcuts{router: r}
	}
	for i, m := range root.mounts {
		s := own[m.shared]
		if s == nil {
			s = m.shared
		}
		v[i] = attached{m, r.connection(s), known}
	}
	return v
}

// Resets reports whether a computer has instances or pods that end with its session.
func (r *Router) Resets(id Computer) bool {
	root, err := r.table.Load().resolve(id)
	if err != nil {
		return false
	}
	holdsItsLeases := id.Lease == "" && (id.Task || !r.opts.Sidecar)
	return root.holds || root.leases && holdsItsLeases
}

// Check returns the error that Execute would for a computer which the file lacks.
func (r *Router) Check(id Computer) error {
	_, err := r.table.Load().resolve(id)
	return err
}
