package router

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// instances are a Computer's own connections to reset servers, by the server that lists their tools.
// A computer whose root has none is not stored. They change under Router.mu.
type instances map[*server]*server

func newInstances() (instances, error) { return instances{}, nil }

func (own instances) holdState() bool {
	for _, instance := range own {
		if conn := instance.conn.Load(); conn != nil && conn.HoldsState() {
			return true
		}
	}
	return false
}

func (r *Router) newComputers() *idle.Table[Computer, instances] {
	return idle.New(idle.Options[Computer, instances]{
		Max:     r.opts.MaxComputers,
		Timeout: r.opts.ComputerIdle,
		Owner:   func(id Computer) string { return id.Owner },
		Left: func(id Computer, own instances, cause idle.Cause) {
			if cause == idle.Evicted && own.holdState() {
				r.opts.Log.Warn("ended the instances of the computer that was idle longest, to make room: "+
					advice.MoreComputers.For(r.origin()),
					"agent", id.Agent, "process", id.Process)
			}
			for _, instance := range own {
				r.release(instance)
			}
		},
	})
}

func (r *Router) errBusy() error {
	return fmt.Errorf("%w: all %d are running commands; try again later, or %s",
		ErrBusy, r.opts.MaxComputers, advice.MoreComputers.For(r.origin()))
}

// attachOwn is attach for a root with reset entries. It costs no other computer its state: where the
// computer has no instance of an entry, the view has the connection that lists that entry's tools.
func (r *Router) attachOwn(id Computer, why purpose) (view, func(), error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return nil, nil, ErrClosed
	}
	root, err := r.table.Load().resolve(id)
	if err != nil {
		return nil, nil, err
	}
	c, err := r.computers.OpenSparing(id, newInstances, instances.holdState)
	switch {
	case errors.Is(err, idle.ErrFull) && why == toCall:
		return nil, nil, r.errBusy()
	case err != nil:
		return r.view(root, nil), func() {}, nil
	}
	for _, m := range root.mounts {
		if m.hasInstances() && r.opensEarly(id, m, why) {
			r.instanceOf(id, m, c.Value)
		}
	}
	return r.view(root, c.Value), c.Release, nil
}

// opensEarly reports whether an instance is opened before its first call, because its tools may be its
// own. A process is started for that only where the client can answer, which servers offer tools by.
func (r *Router) opensEarly(id Computer, m *mount, why purpose) bool {
	if r.opts.OnDemand || m.Type == mcpfile.Local {
		return true
	}
	if why == toBrowse && slices.ContainsFunc(Kinds, m.has) {
		return true
	}
	return why != toCall && (m.Type != mcpfile.Stdio || id.Capabilities != "")
}

func (r *Router) instanceOf(id Computer, m *mount, own instances) *server {
	if own[m.shared] == nil {
		opts := upstream.Options{Own: true, ProcessName: id.Process, Known: m.shared.state().Tools}
		if m.Type == mcpfile.SSE {
			opts.After = m.shared.conn.Load()
		}
		if id.Capabilities != "" {
			opts.Capabilities = json.RawMessage(id.Capabilities)
		}
		own[m.shared] = &server{settings: *r.table.Load().servers[m.shared], opts: opts}
	}
	return own[m.shared]
}

// claim returns a computer's own connection for a call to a reset entry. The caller gives the call's error to done.
func (r *Router) claim(id Computer, m *mount) (conn *upstream.Server, done func(error), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	root, err := r.table.Load().resolve(id)
	if err != nil || r.life.Err() != nil || !slices.Contains(root.mounts, m) {
		return nil, nil, upstream.ErrRetired
	}
	c, err := r.computers.OpenSparing(id, newInstances, instances.holdState)
	if errors.Is(err, idle.ErrSpared) {
		c, err = r.computers.Open(id, newInstances)
	}
	if err != nil {
		return nil, nil, r.errBusy()
	}

	keys := root.ledgerKeys(id, m)
	instance := r.instanceOf(id, m, c.Value)
	conn = r.connection(instance)
	if !instance.called && r.ledger.hasAny(keys) {
		conn.ReplacesLost()
	}
	instance.called = true
	return conn, func(err error) {
		defer c.Release()
		r.noteState(id, keys, conn, err)
	}, nil
}

// ledgerKeys has one key for each entry that shares a computer's instance of m.
func (root *root) ledgerKeys(id Computer, m *mount) []ledgerKey {
	var keys []ledgerKey
	for _, other := range root.mounts {
		if other.shared == m.shared {
			keys = append(keys, ledgerKeyOf(id, other))
		}
	}
	return keys
}

// noteState follows each call on a computer's own connection.
func (r *Router) noteState(id Computer, keys []ledgerKey, conn *upstream.Server, err error) {
	if conn.HoldsState() {
		r.ledger.add(keys, id.Session)
	} else if errors.Is(err, upstream.ErrStateLost) {
		r.ledger.remove(keys)
	}
}

// follow brings a computer's instances in line with a new version of the file, and reports whether
// the computer can go.
func (r *Router) follow(id Computer, own instances) bool {
	current := r.table.Load()
	root, err := current.resolve(id)
	if err != nil || !root.resets {
		return true
	}
	for shared, instance := range own {
		if slices.ContainsFunc(root.mounts, func(m *mount) bool { return m.shared == shared }) {
			instance.update(*current.servers[shared])
		} else {
			r.release(instance)
			delete(own, shared)
		}
	}
	return false
}

// EndSession drops a session's computers and leases. Their calls under way finish first.
func (r *Router) EndSession(session string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.computers.RemoveFunc(func(id Computer, _ instances) bool { return id.Session == session })
	r.ledger.endSession(session)
	r.leases.EndSession(session)
}
