// Package leases is the router's side of pools: it gets a holder its pod from the broker, takes the holder's
// commands there, and tells the holder when that pod is gone.
package leases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// maxHolders bounds those that the table knows. Only one without a lease is ever forgotten.
const maxHolders = 8192

// ErrFull is the error of a new holder's command while the table has no room.
var ErrFull = fmt.Errorf("this router serves %d leases already, so the command was not sent: "+
	"release some, or add routers", maxHolders)

// Options configure a Table.
type Options struct {
	// Dir, if set, keeps the leases for the next router.
	Dir string
	// NamedOnly is for a Dir that routers share, which gets only the leases that a caller has named.
	NamedOnly bool
	// Reach, if set, returns the URL at which a gate is found.
	Reach func(lease.Place) (string, error)
	Log   *slog.Logger
}

// Table has the leases that a router uses. It is safe for concurrent use.
type Table struct {
	// Origin is that of the router's file, for messages.
	Origin atomic.Pointer[mcpfile.Origin]

	opts    Options
	holders *idle.Table[key, *holder]
	// gates carries the requests about leases, and no command.
	gates *http.Transport

	life    context.Context
	workers sync.WaitGroup
	// inUse is held for reading by each command, so that Close can wait for them.
	inUse sync.RWMutex
}

// key is one holder at one pool.
type key struct {
	// Pool is its URL, without a part.
	Pool     string `json:"pool"`
	Name     string `json:"name"`
	Computer string `json:"computer,omitempty"`
}

func keyOf(pool Pool, holder lease.Holder) key { return key{pool.URL, holder.Name, holder.Computer} }

// name is the lease's, as its holder knows it.
func (k key) name() string {
	name, _ := lease.SplitName(k.Name)
	return name
}

func (k key) owner() string {
	_, owner := lease.SplitName(k.Name)
	return owner
}

// Pool is a pooled server as one entry sees it.
type Pool struct {
	lease.Address
	// URL is the same for all its parts.
	URL string
	// Broker is the connection to the entry's own URL.
	Broker *upstream.Server
}

// Command is what the table must know of a command, to find its pod.
type Command struct {
	Pool   Pool
	Entry  mcpfile.Server
	Holder lease.Holder
	// Session, if set, is the one with which the lease ends.
	Session string
	// Instance, if set, gives the command's computer a connection of its own to the pod.
	Instance string
	// Began is when the command's batch did.
	Began time.Time
	// Earlier says that an earlier router sent the command, so that no other pod than that router's will do.
	Earlier bool
	// Transfer says that it moves a file. Its caller may then see only a cut, and no error's text.
	Transfer bool
	// Bystander says that it only subscribes, and leaves the news of a lease's end for another command to get.
	Bystander bool
	Progress  func(upstream.Progress)
	// Open may be nil for a look, which then uses only a connection that is open.
	Open Opener

	onlyLooks bool
}

// Opener makes the connection to a leased pod, which calls changed at each change of its state.
type Opener func(settings upstream.Settings, changed func()) *upstream.Server

// Call sends a command on the connection to its pod.
type Call func(context.Context, *upstream.Server) (json.RawMessage, error)

// Open returns a table with the leases of the last router. It is of use until life ends.
func Open(life context.Context, opts Options) *Table {
	t := &Table{opts: opts, life: life, gates: &http.Transport{IdleConnTimeout: 2 * busyLook}}
	t.holders = idle.New(idle.Options[key, *holder]{
		Max:     maxHolders,
		Timeout: math.MaxInt64,
		Keep:    func(_ key, h *holder, _ time.Duration) bool { return h.hasPod() },
		Owner:   key.owner,
		Unused:  func(h *holder) { t.workers.Go(h.leave) },
	})
	for _, kept := range readRecords(opts.Dir) {
		t.resume(kept)
	}
	return t
}

func (t *Table) resume(kept record) {
	if limit := kept.Grant.Terms.MaxLifetime; limit > 0 && time.Since(kept.Grant.Since) > limit+recordMemory {
		t.forget(kept.Key)
		return
	}
	entry, err := t.open(kept.Key, kept.Session)
	if err != nil {
		return
	}
	defer entry.Release()
	entry.Value.pod = t.newPod(kept.Grant)
	entry.Value.pod.sent.Add(1) // The last router's.
	if kept.Session != "" {
		entry.Remove() // Sessions end with their router.
	}
}

func (t *Table) open(k key, session string) (*idle.Entry[key, *holder], error) {
	return t.holders.Open(k, func() (*holder, error) { return &holder{table: t, key: k, session: session}, nil })
}

// Do makes a call on the holder's pod, which it takes from the pool if there is none yet.
func (t *Table) Do(ctx context.Context, command Command, call Call) (json.RawMessage, error) {
	t.inUse.RLock()
	defer t.inUse.RUnlock()
	entry, err := t.open(keyOf(command.Pool, command.Holder), command.Session)
	if err != nil {
		return nil, ErrFull
	}
	defer entry.Release()
	h, queued := entry.Value, time.Now()
	for {
		p, err := h.obtain(ctx, command, queued)
		if err != nil {
			return nil, err
		}
		p.sent.Add(1)
		reply, err := p.run(ctx, command, call)
		_, answered := errors.AsType[*jsonrpc.Error](err)
		if err == nil || answered || ctx.Err() != nil || !p.hasEnded(ctx) {
			return reply, err
		}
		switch {
		case upstream.Left(err) && (p.grant.Terms.Shared || command.Transfer):
			return nil, err // After a transfer, it is the holder's next command that is told.
		case upstream.Left(err):
			h.tell(p)
			return nil, fmt.Errorf("%w; %s", err, explain(h.key.name(), p.cause()))
		case command.Earlier:
			return nil, err
		}
		// It was not sent. The next round says so, or wakes the server.
		p.sent.Add(-1)
	}
}

// EndSession ends the leases of a task or an MCP session, once their calls under way have finished.
func (t *Table) EndSession(session string) {
	t.holders.RemoveFunc(func(_ key, h *holder) bool { return h.session == session })
}

// Close follows the end of the table's life. It ends the leases of sessions, and leaves the others to their holders.
func (t *Table) Close() {
	t.inUse.Lock()
	defer t.inUse.Unlock()
	t.holders.RemoveFunc(func(_ key, h *holder) bool { return h.session != "" })
	t.workers.Wait()
	t.gates.CloseIdleConnections()
}

// matching returns the holders of a name at a pool: one, and one more for each computer with reset.
func (t *Table) matching(pool Pool, name string) []*holder {
	var found []*holder
	t.holders.RemoveFunc(func(k key, h *holder) bool {
		if k.Pool == pool.URL && k.Name == name {
			found = append(found, h)
		}
		return false
	})
	return found
}

// Knows reports whether a holder has used a pool through this router.
func (t *Table) Knows(pool Pool, holder lease.Holder) bool {
	entry := t.holders.Use(keyOf(pool, holder))
	if entry != nil {
		entry.Release()
	}
	return entry != nil
}

// Release ends the leases that this router uses under a name, at their gates, so that this needs no broker.
// It reports whether there were any, and whether all are known to have ended.
func (t *Table) Release(ctx context.Context, pool Pool, name string) (found, ended bool) {
	ended = true
	for _, h := range t.matching(pool, name) {
		if p := h.giveUp(); p != nil {
			found = true
			ended = p.release(ctx) && ended
		}
	}
	return found, ended
}
