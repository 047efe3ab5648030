// Package httpdoor is the router's plain HTTP front door: batches, files, leases, status and probes, and the
// client that calls them.
package httpdoor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/batches"
	"github.com/saucer-mcp/saucer/internal/router/callers"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/version"
)

// Options configure the door.
type Options struct {
	// Tokens are the router's own. They and the policy's callers open all routes.
	Tokens *token.Set
	// WaitForServers keeps /readyz failing until every server answers, for at most this long.
	WaitForServers time.Duration
	// FileProblem, if set, says why the file on disk is not the one in force.
	FileProblem func() error
	// AgentServer, if set, says how the router stands with the Agent Server that it joins.
	AgentServer func() router.AgentServerStatus
	// Metrics, if set, answers GET /metrics.
	Metrics http.Handler
	// Routes are those of the MCP door, by pattern.
	Routes map[string]http.Handler
	// Watch are those of the door for a person who watches.
	Watch map[string]http.Handler
	// Batches has the batches with a key. Without it, the door refuses those.
	Batches *batches.Store
	// KeyScope, if set, takes the place of the caller's token in what replicas tell their gates of a key.
	KeyScope string
	// KeepAlive, if set, replaces the 15 s for which a reply in plain JSON may be silent.
	KeepAlive time.Duration
	// TransferPatience, if set, replaces the 2 minutes for which a transfer may stall.
	TransferPatience time.Duration
}

// Status is the reply of GET /v1/status.
type Status struct {
	Version     string                    `json:"version"`
	FileError   string                    `json:"file_error,omitempty"`
	AgentServer *router.AgentServerStatus `json:"agent_server,omitempty"`
	Agents      []router.AgentStatus      `json:"agents"`
}

type door struct {
	router  *router.Router
	opts    Options
	callers *callers.Guard
	started time.Time
	ready   atomic.Bool
}

// New returns the handler of the door's routes.
func New(rt *router.Router, opts Options) http.Handler {
	mux := http.NewServeMux()
	if opts.Batches == nil {
		opts.Batches = batches.Open(context.Background(), rt, batches.Options{})
	}
	d := newDoor(rt, opts)
	routes := d.routes()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	// The mux takes the key "/", though it is escaped, for the end of the path.
	mux.Handle(batchesRoute, routes[batchesRoute+"{key}"]) // For a key whose slashes are not escaped.
	mux.HandleFunc("/", d.notFound)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		nameStore(w, opts.Batches)
		if strings.HasPrefix(r.URL.Path, filesRoute) {
			routes[filesPattern].ServeHTTP(w, r) // The mux would redirect a file's path that has ".." or "//".
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// Routes returns every route by its pattern. docs/reference/openapi.yaml describes each.
func Routes(rt *router.Router, opts Options) map[string]http.Handler {
	return newDoor(rt, opts).routes()
}

func newDoor(rt *router.Router, opts Options) *door {
	opts.KeepAlive = cmp.Or(opts.KeepAlive, defaultKeepAlive)
	return &door{router: rt, opts: opts, callers: callers.NewGuard(opts.Tokens, rt.Policy), started: time.Now()}
}

func (d *door) routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"/healthz":    only(http.MethodGet, d.healthz),
		"/readyz":     only(http.MethodGet, d.readyz),
		"/v1/execute": d.guard(router.HTTPDoor, only(http.MethodPost, d.execute)),
		"/v1/status":  d.guard(router.HTTPDoor, only(http.MethodGet, d.status)),

		leasesRoute:             d.guard(router.HTTPDoor, only(http.MethodGet, d.leases)),
		leasesRoute + "/{name}": d.guard(router.HTTPDoor, only(http.MethodDelete, d.endLease)),

		approvalsRoute:           d.guard(router.HTTPDoor, only(http.MethodGet, d.approvals)),
		approvalsRoute + "/{id}": d.guard(router.HTTPDoor, only(http.MethodPost, d.answer)),

		callers.MetadataPath:                http.HandlerFunc(d.callers.ServeMetadata),
		callers.MetadataPath + "/{path...}": http.HandlerFunc(d.callers.ServeMetadata),

		batchesRoute + "{key}": d.guard(router.HTTPDoor, http.HandlerFunc(d.batch)),
		filesPattern:           d.guard(router.HTTPDoor, http.HandlerFunc(d.files)),
	}
	if d.opts.Metrics != nil {
		routes["/metrics"] = only(http.MethodGet, d.opts.Metrics.ServeHTTP)
	}
	for pattern, handler := range d.opts.Watch {
		routes[pattern] = d.guard(router.HTTPDoor, handler)
	}
	for pattern, handler := range d.opts.Routes {
		routes[pattern] = server.ForLocalPages(d.guard(router.MCPDoor, handler))
	}
	return routes
}

func (d *door) guard(name router.Door, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		admitted := d.callers.Admit(w, r)
		if admitted == nil {
			d.router.Refuse(router.Batch{Caller: router.Caller{Door: name}}, router.Unauthorized, nil)
			return
		}
		if who, _ := policy.IdentityIn(admitted.Context()); who.Proof != "" {
			ctx, release := d.router.UntilRevoked(admitted.Context(), who)
			defer release()
			admitted = admitted.WithContext(ctx)
		}
		next.ServeHTTP(w, admitted)
	})
}

// only refuses other methods itself, because the mux would not answer with a problem document.
func only(method string, handle http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method && (method != http.MethodGet || r.Method != http.MethodHead) {
			w.Header().Set("Allow", method)
			problem.Write(w, http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s", r.URL.Path, method))
			return
		}
		handle(w, r)
	})
}

func (d *door) notFound(w http.ResponseWriter, r *http.Request) {
	if d.callers.Admit(w, r) == nil {
		return
	}
	problem.Write(w, http.StatusNotFound, fmt.Sprintf("no route %.100q: commands go to POST /v1/execute, and MCP clients to /mcp/AGENT", r.URL.Path))
}

func (*door) healthz(w http.ResponseWriter, _ *http.Request) {
	_, _ = w.Write([]byte("ok\n"))
}

// readyz never goes back to failing: a router with a server down still serves the others.
func (d *door) readyz(w http.ResponseWriter, r *http.Request) {
	switch {
	case d.ready.Load():
	case time.Since(d.started) < d.opts.WaitForServers && !d.router.Answering():
		problem.Write(w, http.StatusServiceUnavailable, "waiting for servers to answer; the router's log says which")
		return
	case d.opts.WaitForServers == 0 && !d.router.Tried():
		problem.Write(w, http.StatusServiceUnavailable, "connecting to servers")
		return
	}
	d.ready.Store(true)
	d.healthz(w, r)
}

func (d *door) status(w http.ResponseWriter, r *http.Request) {
	caller := router.CallerOf(router.HTTPDoor, r)
	status := Status{Version: version.String(), Agents: d.router.StatusFor(caller)}
	if d.opts.AgentServer != nil {
		status.AgentServer = new(d.opts.AgentServer())
	}
	status.FileError = router.FileErrorFor(caller, d.opts.FileProblem)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status)
}
