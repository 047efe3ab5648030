package toolkit

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/errgroup"

	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/listener/part"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	maxRequestBytes = 32 << 20
	// deviceTimeout is below the time that a gate's own caller waits.
	deviceTimeout = 2 * time.Second
)

// Service is what a built-in server offers over HTTP.
type Service struct {
	// All has every tool, and each of Parts has some.
	All   *server.MCPServer
	Parts Parts
	// KeptApart names the parts that keep state by ComputerOf, and so give `reset: true` its meaning.
	KeptApart []string
	// Left, if set, is told when a client that is no router ends its session. UFO's does so after every call.
	Left func(Computer)
	// Device, if set, answers GET /device and watch.Health. A gate passes its error on to the resource's status.
	// It is called every few seconds, also during calls, and must disturb none.
	Device func(context.Context) error
	// Busy, if set, answers GET /busy: whether work goes on outside of any call, so that a lease is not idle.
	Busy func() bool
	// Tidy, if set, answers POST /tidy. It waits for a holder's last calls, and undoes what they have left
	// pressed or selected.
	Tidy func(context.Context) error
	// Draining, if set, is called when the drain starts. Serve waits for it.
	Draining func()
	// TakesKeyArgument lets a caller on loopback that sends no bearer token list the tools, and pass the
	// token to each as KeyArgument, which the tools must Ignore. It does nothing on a Unix socket.
	TakesKeyArgument bool
	// Scope, if set, is what All declares of its state. Those callers are told the same.
	Scope Scope
}

// Parts are the servers of one device, by the namespaces that UFO knows them under.
type Parts map[string]*server.MCPServer

// Joined returns one server with the tools of all parts, whose names must differ.
func (p Parts) Joined(name, instructions string) *server.MCPServer {
	joined := NewServer(name, instructions)
	for _, one := range p {
		for _, tool := range one.ListTools() {
			joined.AddTools(*tool)
		}
	}
	return joined
}

// Serve answers streamable HTTP, to clients with sessions and to stateless ones, until ctx ends.
// It then takes no new calls, waits up to patience for those under way, and cancels the rest.
func (s Service) Serve(ctx context.Context, patience time.Duration, listeners ...*Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	plan, cutOff := drain.After(ctx, patience)
	defer cutOff()
	stopWarning := context.AfterFunc(plan.Working, func() {
		slog.Warn("cancelling the calls that outlasted the shutdown", "waited", patience)
	})
	defer stopWarning()

	if s.Draining != nil {
		group.Go(func() error {
			<-plan.Accepting.Done()
			s.Draining()
			return nil
		})
	}
	for _, listener := range listeners {
		handler := s.routes(plan, listener.Part)
		if listener.tokens != nil {
			handler = listener.tokens.Require(handler)
			if s.TakesKeyArgument {
				keyed := Service{All: keyedServer(s.All, s.Scope, listener.tokens)}
				handler = byCaller(handler, keyed.routes(plan, part.All))
			}
		}
		group.Go(func() error { return plan.Serve(listener, handler) })
	}
	return group.Wait()
}

// routes answers on the port of the part own.
func (s Service) routes(plan drain.Plan, own string) http.Handler {
	endpoints := map[string]http.Handler{part.All: newEndpoint(plan, s.All)}
	for name, one := range s.Parts {
		endpoints[name] = newEndpoint(plan, one)
	}
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, found := part.At(r.URL.Path, own)
		switch {
		case found && s.Device != nil && AsksHealth(r):
			AnswerHealth(w, r, s.Device)
		case found && endpoints[name] != nil:
			r = withComputer(w, r, slices.Contains(s.KeptApart, name))
			if s.Left != nil && endsDirectSession(r) {
				s.Left(ComputerOf(r.Context()))
			}
			endpoints[name].ServeHTTP(w, r)
		case s.Device != nil && r.Method == http.MethodGet && r.URL.Path == "/device":
			s.serveDevice(w, r)
		case s.Busy != nil && r.Method == http.MethodGet && r.URL.Path == "/busy":
			s.serveBusy(w)
		case s.Tidy != nil && r.Method == http.MethodPost && r.URL.Path == "/tidy":
			s.serveTidy(w, r)
		default:
			problem.Write(w, http.StatusNotFound, "nothing is at this path: the MCP endpoint is /mcp")
		}
	}))
}

func (s Service) serveDevice(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), deviceTimeout)
	defer cancel()
	if err := s.Device(ctx); err != nil {
		problem.Write(w, http.StatusServiceUnavailable, err.Error())
	}
}

type planKey struct{}

// UntilDrain returns a call's context for a wait that may end at any time, and so should hold up no shutdown.
func UntilDrain(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if plan, served := ctx.Value(planKey{}).(drain.Plan); served {
		stop := context.AfterFunc(plan.Accepting, cancel)
		context.AfterFunc(ctx, func() { stop() })
	}
	return ctx, cancel
}

// newEndpoint ends its streams when the drain starts, and its sessions when the drain is over.
func newEndpoint(plan drain.Plan, s *server.MCPServer) http.Handler {
	endpoint := server.NewStreamableHTTPServer(s,
		server.WithStreamableHTTPLogger(slog.Default()),
		server.WithMaxRequestBodyBytes(maxRequestBytes),
		server.WithSessionIdleTTL(time.Hour),
	)
	// With no http.Server of its own, its Shutdown cannot fail.
	context.AfterFunc(plan.Working, func() { _ = endpoint.Shutdown(plan.Working) })
	files := transfer.HandlerOf(s)
	if files == nil {
		files = http.HandlerFunc(refuseTransfer)
	}
	watched := watch.HandlerOf(s)
	if watched == nil {
		watched = http.HandlerFunc(RefuseWatch)
	}
	run := rand.Text()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !frame.InRun(run, w, r) {
			return
		}
		if r.Header[transfer.PathHeader] != nil {
			files.ServeHTTP(w, r)
			return
		}
		if drain.IsStream(r) {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(plan.Accepting, cancel)()
			r = r.WithContext(ctx)
		}
		if r.Header[watch.Header] != nil {
			watched.ServeHTTP(w, r)
			return
		}
		ctx, deferred := rawjson.WithDeferred(context.WithValue(r.Context(), planKey{}, plan))
		defer deferred.Close()
		endpoint.ServeHTTP(expanding{w, deferred}, r.WithContext(ctx))
	})
}

func refuseTransfer(w http.ResponseWriter, _ *http.Request) {
	problem.Write(w, http.StatusNotImplemented, "this server takes no whole files")
}
