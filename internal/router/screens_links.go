package router

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/leases"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

const (
	maxLinks = 1024
	// linkIdle is how long a link outlasts its last request.
	linkIdle = 10 * time.Second
)

// link is the way to a sight's server. Over HTTP it is no command's connection, so that nothing which happens
// on it can be taken for news of a session or a lease.
type link struct {
	conn *client.Conn
	// lease is the ID of the only lease whose pod it leads to, if it leads to a pod.
	lease string
	// instance is the computer whose own instance it leads to, if it leads to one.
	instance *Computer
	// release follows each use, and discard has the next request find the way anew.
	release, discard func()
}

// linkKey has an entry in one version of the file, so that a link follows a change of its credentials.
type linkKey struct {
	entry  *mount
	holder lease.Holder
}

func newLinks() *idle.Table[linkKey, link] {
	return idle.New(idle.Options[linkKey, link]{Max: maxLinks, Timeout: linkIdle, Unused: func(l link) { l.conn.Close() }})
}

// linkTo returns a link that its caller releases.
func (s *Screens) linkTo(ctx context.Context, at sight) (link, error) {
	if at.Type == mcpfile.Local {
		return s.router.localLink(at)
	}
	key := linkKey{entry: at.mount}
	if at.pool != nil {
		key.holder = at.holder
	}
	entry := s.links.Use(key)
	if entry == nil {
		fresh, err := s.router.dialLink(ctx, at)
		if err != nil {
			return link{}, err
		}
		entry, err = s.links.Open(key, func() (link, error) { return fresh, nil })
		if err != nil || entry.Value.conn != fresh.conn {
			fresh.conn.Close()
		}
		if err != nil {
			return link{}, problemf(http.StatusServiceUnavailable, "%d screens are being watched: close some", maxLinks)
		}
	}
	l := entry.Value
	l.release, l.discard = entry.Release, entry.Remove
	if s.router.life.Err() != nil {
		l.discard()
	}
	return l, nil
}

func (r *Router) dialLink(ctx context.Context, at sight) (l link, err error) {
	if at.pool == nil {
		l.conn, err = at.conn.DialForWatching(ctx)
		return l, at.explain(err)
	}
	id, entry, err := r.locate(ctx, at)
	if err != nil {
		return l, at.explain(err)
	}
	l.lease = id
	l.conn, err = client.Dial(ctx, entry, client.Options{Direct: true, Log: r.opts.Log})
	return l, at.explain(err)
}

func (r *Router) localLink(at sight) (l link, err error) {
	l.release, l.discard = func() {}, func() {}
	running := at.conn
	if at.hasInstances() {
		running, l.instance = r.runningInstance(at)
	}
	if running == nil {
		return l, problemf(http.StatusConflict, `server %s has "reset: true", and this computer has no instance of it: `+
			"run a command on it first", at.Namespace)
	}
	l.conn, err = running.LocalForWatching()
	return l, at.explain(err)
}

// runningInstance finds an instance without counting as a use of its computer. Of several it always finds the same.
func (r *Router) runningInstance(at sight) (found *upstream.Server, of *Computer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.computers.RemoveFunc(func(id Computer, own instances) bool {
		instance := own[at.shared]
		switch {
		case instance == nil, instance.conn.Load() == nil, id.Owner != at.computer.Owner:
		case at.holder.Computer != "" && at.holder.Computer != id.label():
		case of == nil || id.label() < of.label():
			found, of = instance.conn.Load(), &id
		}
		return false
	})
	return found, of
}

// diagnose follows a request on a link. After an error that is not the server's, the link may lead to a pod that
// has gone with its lease, and the error is then leases.ErrNoPod.
func (r *Router) diagnose(ctx context.Context, at sight, l link, err error) error {
	if _, refused := errors.AsType[*problem.Document](err); err == nil || refused || ctx.Err() != nil {
		return err
	}
	l.discard()
	if at.pool == nil {
		return err
	}
	away, turnedAway := errors.AsType[*client.TurnedAwayError](err)
	if turnedAway && (away.Status == http.StatusGone || away.Status == http.StatusUnauthorized) {
		return leases.ErrNoPod
	}
	id, _, unknown := r.locate(ctx, at)
	if errors.Is(unknown, leases.ErrNoPod) || unknown == nil && id != l.lease {
		return leases.ErrNoPod
	}
	return err
}

func (r *Router) locate(ctx context.Context, at sight) (id string, entry mcpfile.Server, err error) {
	command := leases.Command{Pool: *at.pool, Entry: at.Server, Holder: at.holder}
	command.Pool.Broker = at.conn
	return r.leases.Locate(ctx, command)
}

// explain turns an error on the way to a sight into what its caller is told, without credentials.
func (s sight) explain(err error) error {
	if err == nil {
		return nil
	}
	switch gone := errors.Is(err, leases.ErrNoPod); {
	case gone && s.pool.Shared:
		return problemf(http.StatusConflict, "server %s is asleep: its next command wakes it", s.Namespace)
	case gone:
		return problemf(http.StatusConflict, "lease %.200s has no pod of server %s now: its next command takes one",
			s.computer.Lease, s.Namespace)
	}
	status := http.StatusConflict
	if refusal, ok := errors.AsType[*problem.Document](err); ok {
		status = passedOn(refusal.Status)
	} else if away, ok := errors.AsType[*client.TurnedAwayError](err); ok && away.Status == http.StatusUnauthorized {
		status = http.StatusBadGateway
	}
	return problemf(status, "%s", target{attached: s.attached}.blame(err))
}

// passedOn returns the router's status for one of a server's own.
func passedOn(status int) int {
	switch status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusGone,
		http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusNotImplemented:
		return status
	case http.StatusServiceUnavailable:
		return http.StatusConflict // Its device is away.
	}
	return http.StatusBadGateway
}
