package router

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/leases"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// everyone is the holder of a server that sleeps.
const everyone = "everyone:"

// poolOf returns nil for an entry whose URL is not a pool's at a broker.
func (r *Router) poolOf(entry mcpfile.Server) *leases.Pool {
	address, pooled := lease.AddressIn(entry.URL)
	if !pooled || entry.Type != mcpfile.HTTP {
		return nil
	}
	broker, _, _ := strings.Cut(client.PlainURL(entry), address.PoolPath())
	if r.opts.Reach != nil {
		broker = "" // From outside there is one, behind a port that differs from run to run.
	}
	return &leases.Pool{Address: address, URL: broker + address.PoolPath()}
}

// onServer makes a call on the target's connection. That of a pool leads to its broker, so there the
// call is made on the holder's pod instead.
func (r *Router) onServer(ctx context.Context, request *Request, to target, call leases.Call) (json.RawMessage, error) {
	if err := checkJobsApart(request, to); err != nil {
		return nil, err
	}
	if to.pool == nil {
		return call(ctx, to.conn)
	}
	command := r.commandFor(request.Computer, to.attached)
	command.Began, command.Progress = request.began, request.Client.Progress
	command.Earlier = request.step != nil && request.step.earlier != nil
	command.Transfer, command.Bystander = request.transfer != nil, request.subscriber != nil
	if command.Holder.Name == "" {
		return nil, invalidf(`it gives each holder a pod of its own, and this command has no holder, so it was not sent: ` +
			`name one with "lease" in the request, ?lease= in the URL, or --lease`)
	}
	if to.isLeased() {
		request.lease, _ = lease.SplitName(command.Holder.Name)
	}
	opts := to.podOptions()
	if to.keepsSessionState() {
		return r.onOwnSession(ctx, request.Computer, to.mount, command, opts, call)
	}
	command.Open = r.opener(command, opts)
	return r.leases.Do(ctx, command, call)
}

// commandFor returns what leads a computer to its holder's pod.
func (r *Router) commandFor(id Computer, a attached) leases.Command {
	command := leases.Command{Pool: *a.pool, Entry: a.Server}
	command.Pool.Broker = a.conn
	command.Holder, command.Session = r.holderOf(id, a.pool, a.resetsLease())
	if a.Reset && a.pool.OnePod {
		command.Instance = id.short()
	}
	return command
}

func (a attached) podOptions() upstream.Options {
	// A NO_PROXY that covers the broker's name need not cover the addresses of pods.
	return upstream.Options{Known: a.conn.State().Tools, CallsOnly: true, Direct: true, Leased: a.isLeased()}
}

func (r *Router) opener(command leases.Command, opts upstream.Options) leases.Opener {
	name := command.Holder.Name
	return func(settings upstream.Settings, changed func()) *upstream.Server {
		opts.Log = r.opts.Log.With("lease", name)
		opts.Changed = func() {
			changed()
			r.announce()
		}
		return r.open(settings, opts)
	}
}

// onOwnSession is for a reset entry of a server that sleeps. As on any other server, the computer has a session
// of its own, and is told when that has ended with its state.
func (r *Router) onOwnSession(
	ctx context.Context, id Computer, m *mount, command leases.Command, opts upstream.Options, call leases.Call,
) (json.RawMessage, error) {
	root, err := r.table.Load().resolve(id)
	if err != nil {
		return nil, upstream.ErrRetired
	}
	keys := root.ledgerKeys(id, m)
	opts.Own = true
	if id.Capabilities != "" {
		opts.Capabilities = json.RawMessage(id.Capabilities)
	}
	open := r.opener(command, opts)
	command.Open = func(settings upstream.Settings, changed func()) *upstream.Server {
		conn := open(settings, changed)
		if r.ledger.hasAny(keys) {
			conn.ReplacesLost()
		}
		return conn
	}
	return r.leases.Do(ctx, command, func(ctx context.Context, conn *upstream.Server) (json.RawMessage, error) {
		reply, err := call(ctx, conn)
		r.noteState(id, keys, conn, err)
		return reply, err
	})
}

// holderOf returns whose pod a computer's commands go to, and the session with which that lease ends, if
// there is one. The holder has no name where nothing gives it one.
func (r *Router) holderOf(id Computer, pool *leases.Pool, reset bool) (holder lease.Holder, session string) {
	switch {
	case pool.Shared:
		holder.Name = everyone
	case id.Lease != "":
		holder.Name = id.Lease
	case id.Task:
		holder.Name, session = "task:"+short(id.Session), id.Session
	case r.opts.Sidecar:
		name, _, _ := strings.Cut(r.opts.Pod, "/")
		holder.Name, holder.Pod = "pod:"+name+":"+short(r.opts.Pod), r.opts.Pod
	case id.Session != "":
		holder.Name, session = "session:"+short(id.Session), id.Session
	}
	if reset {
		session = id.Session
		holder.Computer = id.label()
	}
	if session != "" && !pool.Shared {
		holder.Pod = r.opts.Pod
	}
	if holder.Name != "" && !pool.Shared {
		holder.Name = lease.OwnedName(holder.Name, id.Owner)
	}
	return holder, session
}

// shortDigits are enough that no two of a pool's holders meet by chance.
const shortDigits = 16

func short(text string) string { return statedir.Digest(text)[:shortDigits] }

// label names a computer that has a lease or an instance of its own.
func (id Computer) label() string {
	return fmt.Sprintf("%.60s/%.60s/%.60s#%s", id.Agent, id.Root, id.Process, id.short())
}

func (id Computer) short() string {
	return id.digest(id.Agent, id.Root, id.Process, id.Session)[:shortDigits]
}
