// Package upstream keeps one long-lived connection to an MCP server: it connects, learns the tools,
// heals after faults, and tells a call that never left from one that may have run.
package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/redact"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Options are what a Server needs beyond its entry in mcp.yaml.
type Options struct {
	// Locals are the local namespaces of this build.
	Locals Locals
	// ProcessName is that of the computer which owns a reset instance.
	ProcessName string
	// Capabilities are what the client that owns a reset instance can answer.
	Capabilities json.RawMessage
	// Own says that the connection is one computer's, which must learn of it if its state is lost.
	Own bool
	// Leased says that the connection is one holder's, which must learn the same. Its server need keep nobody apart.
	Leased bool
	// Direct is that of client.Options.
	Direct bool
	// CheckEvery is the time between two looks at a server that is ready.
	CheckEvery time.Duration
	// Known are the tools to assume until the server has listed its own.
	Known *Catalog
	// CallsOnly says that another connection follows the tools. This one lists them only to check on the server.
	CallsOnly bool
	// ListOnly disconnects as soon as the tools are known.
	ListOnly bool
	// After is a ListOnly connection that must have ended first, since its server may hold only one.
	After *Server
	// Changed is called after each change of State. It must not block.
	Changed func()
	Budget  *budget.Budget
	// Secrets are kept out of what is quoted from the server.
	Secrets *redact.Registry
	// Log receives what happens to the connection.
	Log *slog.Logger
}

// Server is the connection to one MCP server. It is safe for concurrent use.
type Server struct {
	def         mcpfile.Server
	opts        Options
	credentials *client.Credentials
	keeper      *client.Keeper
	opened      time.Time

	slots   slots
	waiting atomic.Int32

	// notBefore is the time, in Unix nanoseconds, until which the server has asked to be left alone.
	notBefore atomic.Int64
	// silent is the supervisor's: the last check found the server dead, so no call excuses it any more.
	silent     bool
	continuity continuity
	news       news
	// left is closed when a ListOnly connection has first ended.
	left chan struct{}

	publishing sync.Mutex
	state      atomic.Pointer[State]
	// wake makes the supervisor look at the state, and stale makes it list the tools.
	// updated ends its pause between attempts.
	wake, stale, updated chan struct{}

	retired <-chan struct{}
	retire  context.CancelFunc
	workers sync.WaitGroup
}

// Settings are what the file says of a connection.
type Settings struct {
	// Entry is the first of the entries that share it.
	Entry mcpfile.Server
	// Limits are the max_concurrency of each of them.
	Limits []int
}

// Open starts connecting in the background, and keeps at it until Retire. When ctx ends, calls
// under way are cut off too.
func Open(ctx context.Context, settings Settings, opts Options) *Server {
	def := settings.Entry
	opts.CheckEvery = cmp.Or(opts.CheckEvery, relistEvery)
	life, retire := context.WithCancel(ctx)
	s := &Server{
		def:         def,
		opts:        opts,
		opened:      time.Now(),
		left:        make(chan struct{}),
		slots:       slots{running: map[int]int{}, parked: map[int]int{}},
		credentials: client.CredentialsIn(opts.Secrets, settings.Entry),
		wake:        make(chan struct{}, 1),
		updated:     make(chan struct{}, 1),
		stale:       make(chan struct{}, 1),
		retired:     life.Done(),
		retire:      retire,
	}
	s.slots.setLimits(settings.Limits)
	first := &State{Phase: Connecting, Tools: opts.Known, next: make(chan struct{})}
	if err := WhyUnavailable(def, opts.Locals); err != nil {
		first.Phase, first.Err, first.Tried = Unavailable, err, true
		s.state.Store(first)
		opts.Log.Warn("server is unavailable", "cause", err)
		return s
	}
	s.state.Store(first)
	s.workers.Go(func() { s.run(ctx, life) })
	return s
}

// run supervises the connection until life ends. Calls under way go on until cutOff does.
func (s *Server) run(cutOff, life context.Context) {
	// A server that accepts and then says nothing must not hold up the others for longer.
	patience := time.AfterFunc(s.def.ConnectTimeout, func() { s.publish(func(next *State) { next.Tried = true }) })
	defer patience.Stop()
	leave := sync.OnceFunc(func() { close(s.left) })
	defer leave()
	for life.Err() == nil {
		s.keeper = client.NewKeeper(cutOff, 0, s.connect)
		s.supervise(life)
		s.keeper.Close()
		leave()

		// A ListOnly connection lists again with new credentials, and now and then where that disturbs nothing.
		var due <-chan time.Time
		if s.def.Type == mcpfile.HTTP {
			due = time.After(10 * s.opts.CheckEvery)
		}
		select {
		case <-s.updated:
		case <-due:
		case <-life.Done():
		}
	}
}

// Update changes the credentials and the limits in place. The session, and the server's state in it, stay.
func (s *Server) Update(settings Settings) {
	s.credentials.Set(settings.Entry)
	s.slots.setLimits(settings.Limits)
	// Other credentials may be accepted where the last were not, or be shown other tools.
	idle.Wake(s.stale)
	idle.Wake(s.updated)
}

// Retire ends the connection once the calls under way have finished. Calls that were not yet sent
// return ErrRetired.
func (s *Server) Retire() {
	s.retire()
	s.slots.setLimits(nil)
}

// Wait returns when a retired server has let go of its connections, goroutines and processes.
func (s *Server) Wait() { s.workers.Wait() }
