// Package mcpdoor is the router's MCP front door: it shows a computer's tools as one MCP server.
package mcpdoor

import (
	"crypto/rand"
	"io"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// A session costs little, and few clients get over losing theirs. Its reset servers have bounds of their own.
const (
	maxSessions = 4096
	sessionIdle = 24 * time.Hour
)

// Door serves the HTTP transports.
type Door struct {
	// Tokens, if set before the first request, returns the router's own. Replicas that have one in common can
	// then go on with each other's calls of several rounds.
	Tokens func() []string

	server *server.Server
}

// New returns a door that drains by plan.
func New(rt *router.Router, plan drain.Plan) *Door {
	d := new(Door)
	seal := stateSeal{secrets: d.secrets(rand.Text())}
	open := func(session string, r *http.Request) (server.Service, error) {
		computer := computerOf(r)
		if err := rt.Check(computer); err != nil {
			return nil, &problem.Document{Status: http.StatusNotFound, Detail: err.Error()}
		}
		var err error
		if computer.Lease, err = lease.NameIn(r.URL); err != nil {
			return nil, &problem.Document{Status: http.StatusBadRequest, Detail: err.Error()}
		}
		listing, err := listingIn(r.URL)
		if err != nil {
			return nil, &problem.Document{Status: http.StatusBadRequest, Detail: err.Error()}
		}
		if session != "" {
			// The owner and the path keep apart the clients that chose one name for their instances.
			computer.Session = ownerOf(r) + "mcp " + session + " " + r.URL.Path
		}
		s := newService(rt, callerOf(r, nil), computer)
		s.seal = seal
		// Its client has used this instance, which has ended since, or was another router's.
		used := session != "" && session == r.Header.Get(frame.InstanceHeader) && r.Header.Get(frame.InstanceUsedHeader) != ""
		s.lost = used && rt.Resets(computer)
		return listing.of(s), nil
	}
	refused := func(r *http.Request, m jsonrpc.Message, cause error) { putOnRecord(rt, computerOf(r), r, m, cause) }
	onRevoked := func(r *http.Request, end func()) func() { return rt.OnRevoked(identityOf(r), end) }
	d.server = server.NewServer(server.Options{
		Plan:        plan,
		Budget:      rt.Budget(),
		Open:        open,
		MaxSessions: maxSessions,
		Idle:        sessionIdle,
		Owner:       ownerOf,
		OnRevoked:   onRevoked,
		Refused:     refused,
		Resumable:   true,
	})
	return d
}

// secrets returns the router's tokens, and after them one that only this process has.
func (d *Door) secrets(own string) func() []string {
	return func() []string {
		if d.Tokens == nil {
			return []string{own}
		}
		return append(d.Tokens(), own)
	}
}

func identityOf(r *http.Request) policy.Identity {
	id, _ := policy.IdentityIn(r.Context())
	return id
}

func ownerOf(r *http.Request) string { return identityOf(r).Owner() }

func computerOf(r *http.Request) router.Computer {
	return router.Computer{Agent: r.PathValue("agent"), Root: r.PathValue("root"), Process: r.URL.Query().Get("process")}
}

// callerOf returns who sent one message, maybe with a newer token than opened its session. r is nil on stdio.
func callerOf(r *http.Request, meta rawjson.Object) router.Caller {
	if r == nil {
		return router.Caller{Door: router.StdioDoor, Trace: upstream.TraceOf(nil, meta)}
	}
	caller := router.CallerOf(router.MCPDoor, r)
	caller.Trace = upstream.TraceOf(r.Header, meta)
	return caller
}

// Routes returns the door's handlers by pattern. They check no token.
func (d *Door) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{}
	for _, computer := range []string{"/{agent}", "/{agent}/{$}", "/{agent}/{root}", "/{agent}/{root}/{$}"} {
		routes["/mcp"+computer] = http.HandlerFunc(d.server.ServeStreamable)
		routes["/sse"+computer] = http.HandlerFunc(d.server.ServeSSE)
	}
	return routes
}

// Close ends the sessions.
func (d *Door) Close() { d.server.Close() }

// ServeStdio serves a computer to the client that launched this process.
func (l *Listing) ServeStdio(rt *router.Router, plan drain.Plan, computer router.Computer, in io.Reader, out io.Writer) error {
	if err := rt.Check(computer); err != nil {
		return err
	}
	// Other processes have clients too, and ask the same pools.
	computer.Session = "stdio " + rand.Text()
	refused := func(_ *http.Request, m jsonrpc.Message, cause error) { putOnRecord(rt, computer, nil, m, cause) }
	opts := server.Options{Plan: plan, Budget: rt.Budget(), Refused: refused}
	return server.ServeStdio(opts, l.of(newService(rt, callerOf(nil, nil), computer)), in, out)
}
