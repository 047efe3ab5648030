// Package router is the pipeline: it finds a command's computer and server, sends it, and turns whatever
// happens next into exactly one result. pipeline.go is the place to start.
package router

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/redact"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/activity"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
	"github.com/saucer-mcp/saucer/internal/router/leases"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// The bounds on computers that hold servers of their own.
const (
	DefaultMaxComputers = 256
	DefaultComputerIdle = 30 * time.Minute
)

// Options configure a Router. The zero value of each is a good default.
type Options struct {
	// Locals are the local namespaces of this build.
	Locals upstream.Locals
	// OnDemand connects to a server only when a command needs it, for a router that lives for one batch.
	OnDemand bool
	// MaxComputers and ComputerIdle bound the computers that hold reset instances.
	MaxComputers int
	ComputerIdle time.Duration
	Log          *slog.Logger
	// CheckEvery is the time between two looks at a server that is ready.
	CheckEvery time.Duration
	// StateDir, if set, is where the router keeps what must outlast it. Routers may share one, and
	// Name tells this router's computers from theirs.
	StateDir, Name string
	// KnownToolsFile, if set, may hold what the operator knows of the servers' tools.
	KnownToolsFile string
	// Pod, if set, is the router's own, as NAME/UID. The leases of its tasks and sessions end with it.
	Pod string
	// Namespace is that pod's.
	Namespace string
	// Sidecar makes that pod the holder for commands that have neither a name for their lease nor a task.
	Sidecar bool
	// AllLeases lets callers list and end the leases of other routers' pods, tasks and sessions.
	AllLeases bool
	// LeaseDir, if set, is where routers without a Name keep named leases for one another.
	LeaseDir string
	// Reach, if set, returns the URL at which this router finds a leased gate, from outside its cluster.
	Reach func(lease.Place) (string, error)
	// Policy, if set, is in force from the start. ApplyPolicy replaces it.
	Policy *policy.Policy
	// Console says that the router's only user holds the servers' credentials, and so has all Rights.
	Console bool
	// ConsoleUser is that user's name.
	ConsoleUser string
	// Approvals is where commands wait for a person. Without it, those that would are not sent.
	Approvals *approvals.Desk
	// Budget bounds the memory of the router and its doors.
	Budget *budget.Budget
	// Observer, if set, learns of every command, and with Contents of its arguments and result too.
	Observer Observer
	Contents bool
}

func (o Options) inStateDir(names ...string) string {
	if o.StateDir == "" {
		return ""
	}
	return filepath.Join(o.StateDir, filepath.Join(names...))
}

// ownDir is a directory that no other router uses. It is empty for a router without a name.
func (o Options) ownDir(topic string) string {
	if o.Name == "" {
		return ""
	}
	return o.inStateDir(topic, statedir.Digest(o.Name))
}

// Router routes commands by an mcp.yaml. It is safe for concurrent use.
type Router struct {
	opts      Options
	table     atomic.Pointer[table]
	policy    atomic.Pointer[policy.Policy]
	followers followers
	// switching is held while the file and the policy change as one.
	switching sync.RWMutex
	// asking is the memory of the requests that wait for approval.
	asking budget.Quota
	// secrets outlive the version of the file that had them.
	secrets *redact.Registry

	// A command's id is idPrefix, which is random, and its number.
	idPrefix string
	lastID   atomic.Uint64

	life    context.Context
	abort   context.CancelFunc
	workers sync.WaitGroup

	changed atomic.Pointer[chan struct{}]

	history activity.History

	tools  *toolMemory
	ledger *ledger
	leases *leases.Table
	shown  *idle.Table[string, *shown]

	// mu orders changes of the file, of the computers, and closing.
	mu        sync.Mutex
	computers *idle.Table[Computer, instances]
}

// New returns a router for file, which starts connecting to the servers in the background.
func New(file *mcpfile.File, opts Options) *Router {
	opts.MaxComputers = cmp.Or(opts.MaxComputers, DefaultMaxComputers)
	opts.ComputerIdle = cmp.Or(opts.ComputerIdle, DefaultComputerIdle)
	opts.Log = cmp.Or(opts.Log, slog.Default())
	opts.Budget = cmp.Or(opts.Budget, &budget.Budget{Dir: opts.StateDir})
	r := &Router{opts: opts, secrets: new(redact.Registry), idPrefix: rand.Text()[:16] + "-"}
	r.computers = r.newComputers()
	r.shown = idle.New(idle.Options[string, *shown]{Max: maxShownComputers, Timeout: shownFor})
	r.tools = &toolMemory{dir: opts.inStateDir("tools"), operatorFile: opts.KnownToolsFile, stored: map[string]*upstream.Catalog{}}
	r.ledger = openLedger(opts.ownDir("instances"))
	r.life, r.abort = context.WithCancel(context.Background())
	leaseDir := cmp.Or(opts.LeaseDir, opts.ownDir("leases"))
	r.leases = leases.Open(r.life, leases.Options{Dir: leaseDir, NamedOnly: opts.LeaseDir != "", Reach: opts.Reach, Log: opts.Log})
	if leaseDir != "" {
		r.tools.poolDir = filepath.Join(leaseDir, "tools")
	}
	r.changed.Store(new(make(chan struct{})))
	r.table.Store(&table{file: &mcpfile.File{}})
	r.policy.Store(opts.Policy)
	r.followPolicy(func(p *policy.Policy) { r.history.Audit(r.auditsFully(p)) })
	r.Apply(file)
	r.workers.Go(r.followChanges)
	return r
}

// Apply switches to another file. Calls under way finish, and servers whose destination is
// unchanged keep their connections.
func (r *Router) Apply(file *mcpfile.File) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return
	}
	file = r.withOrigins(file)
	if r.opts.Policy != nil {
		file = file.UnderPolicy()
	}
	old := r.table.Load()
	next := newTable(file, old, r.poolOf)
	next.guard(r.secrets)
	next.noteFormerPools(old)
	for _, m := range next.all {
		if m.pool != nil && old.servers[m.shared] == nil && m.shared.opts.Known == nil {
			m.shared.opts.Known = r.tools.definitions(m)
		}
	}
	for s, settings := range next.servers {
		s.update(*settings)
	}
	r.table.Store(next)
	r.tools.keepOnly(next.all)
	for s := range old.servers {
		if next.servers[s] == nil {
			r.release(s)
		}
	}
	r.computers.RemoveFunc(r.follow)
	if !r.opts.OnDemand {
		for shared := range next.servers {
			r.connection(shared)
		}
	}
	r.announce()
}

// Budget is where a door accounts for its requests.
func (r *Router) Budget() *budget.Budget { return r.opts.Budget }

// Changed returns a channel that is closed at the next change of the file, or of a server's state
// or tools.
func (r *Router) Changed() <-chan struct{} { return *r.changed.Load() }

func (r *Router) announce() { close(*r.changed.Swap(new(make(chan struct{})))) }

// followChanges does what each change of the servers' tools asks for, beside the commands' path.
func (r *Router) followChanges() {
	// Servers come up in bursts, and one look after a burst is enough.
	const burst = 100 * time.Millisecond
	var collisions map[Collision]bool
	for {
		changed := r.Changed()
		collisions = r.warnOfCollisions(collisions)
		r.rememberTools()
		select {
		case <-changed:
		case <-r.life.Done():
			return
		}
		select {
		case <-time.After(burst):
		case <-r.life.Done():
			return
		}
	}
}

// Close cuts off the calls under way, and returns when every connection and process has ended.
func (r *Router) Close() {
	r.mu.Lock()
	r.abort()
	r.computers.RemoveFunc(func(Computer, instances) bool { return true })
	for shared := range r.table.Load().servers {
		r.release(shared)
	}
	r.mu.Unlock()
	r.leases.Close()
	r.workers.Wait()
	r.shown.RemoveFunc(func(string, *shown) bool { return true })
	r.rememberTools()
}
