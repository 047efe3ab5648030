package router

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// server is a connection that is opened at its first use. Entries with one destination and equal
// credentials share one. For a reset entry that one only learns the tools, and each computer has another.
type server struct {
	opts upstream.Options
	// conn stays nil if the server was released before its first use.
	conn atomic.Pointer[upstream.Server]
	// quota is also for the requests that wait for a computer's own instance.
	quota budget.Quota
	// health is for overviews.
	health health

	// called is true once a computer's own instance has been claimed for a call. Router.mu guards it.
	called bool

	mu       sync.Mutex
	settings upstream.Settings
	released bool
}

// state returns what is known of the server, without connecting to it.
func (s *server) state() *upstream.State {
	if conn := s.conn.Load(); conn != nil {
		return conn.State()
	}
	return &upstream.State{Phase: upstream.Connecting, Tools: s.opts.Known}
}

// update applies a new version of the file, without ending the connection.
func (s *server) update(settings upstream.Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := credentialsOf(settings.Entry) != credentialsOf(s.settings.Entry) ||
		!slices.Equal(settings.Limits, s.settings.Limits)
	s.settings = settings
	if conn := s.conn.Load(); conn != nil && changed {
		conn.Update(settings)
	}
}

// connection returns s's connection, or nil once it has been released without one.
func (r *Router) connection(s *server) *upstream.Server {
	if conn := s.conn.Load(); conn != nil {
		return conn
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn.Load() == nil && !s.released {
		opts := s.opts
		opts.Log, opts.Changed = r.opts.Log, r.announce
		s.conn.Store(r.open(s.settings, opts))
	}
	return s.conn.Load()
}

// open adds to opts what all of the router's connections have.
func (r *Router) open(settings upstream.Settings, opts upstream.Options) *upstream.Server {
	opts.Locals, opts.Budget = r.opts.Locals, r.opts.Budget
	opts.Secrets, opts.CheckEvery = r.secrets, r.opts.CheckEvery
	namespace := settings.Entry.Namespace
	opts.Log = advice.Logger(r.secrets.For(namespace).Logger(opts.Log.With("server", namespace)), settings.Entry.Origin)
	return upstream.Open(r.life, settings, opts)
}

// release ends s's connection after its calls.
func (r *Router) release(s *server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true
	if conn := s.conn.Load(); conn != nil {
		conn.Retire()
		r.workers.Go(conn.Wait)
	}
}
