package terminal

import (
	"context"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/listener/inprocess"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
)

// Router is a router, near or far. A *httpdoor.ResumingClient is one.
type Router interface {
	Execute(ctx context.Context, request httpdoor.Request) ([]router.Result, error)
	// Query is Execute for a batch that does no harm if it runs twice.
	Query(ctx context.Context, request httpdoor.Request) ([]router.Result, error)
	// Ask makes an MCP request that only reads, on the computer of a batch.
	Ask(ctx context.Context, on httpdoor.Request, method mcp.MCPMethod, params rawjson.Object) (rawjson.Object, error)
	Status(ctx context.Context) (httpdoor.Status, error)
	Leases(ctx context.Context) ([]router.LeaseStatus, error)
	// EndLease returns router.ErrNoLease for a name that no lease has.
	EndLease(ctx context.Context, name string) error
	// Files returns a client of the router's /v1/files.
	Files() *httpdoor.ResumingClient
}

// Open reaches the router, and returns it with the function that lets go of it.
type Open func(ctx context.Context) (Router, func(), error)

// InProcess makes a Router of one that runs in this process, for the length of one command.
func InProcess(rt *router.Router) Router {
	return inProcess{router: rt, door: sync.OnceValue(func() http.Handler {
		plan := drain.Plan{Accepting: context.Background(), Working: context.Background()}
		mux := http.NewServeMux()
		for pattern, handler := range mcpdoor.New(rt, plan).Routes() {
			mux.Handle(pattern, handler)
		}
		return mux
	})}
}

type inProcess struct {
	router *router.Router
	// door answers every Ask, since no other would open the cursors that it has sealed.
	door func() http.Handler
}

func (p inProcess) Execute(ctx context.Context, request httpdoor.Request) ([]router.Result, error) {
	return p.router.Execute(ctx, request.Batch())
}

func (p inProcess) Query(ctx context.Context, request httpdoor.Request) ([]router.Result, error) {
	return p.Execute(ctx, request)
}

func (p inProcess) Status(context.Context) (httpdoor.Status, error) {
	return httpdoor.Status{Agents: p.router.Status()}, nil
}

func (p inProcess) Leases(ctx context.Context) ([]router.LeaseStatus, error) {
	return p.router.Leases(ctx)
}

func (p inProcess) EndLease(ctx context.Context, name string) error {
	return p.router.EndLease(ctx, name)
}

func (p inProcess) Ask(
	ctx context.Context, on httpdoor.Request, method mcp.MCPMethod, params rawjson.Object,
) (rawjson.Object, error) {
	return clientOf(p.door()).Ask(ctx, on, method, params)
}

func (p inProcess) Files() *httpdoor.ResumingClient { return clientOf(httpdoor.Files(p.router)) }

func clientOf(routes http.Handler) *httpdoor.ResumingClient {
	direct := &http.Client{Transport: inprocess.Transport{Handler: routes}}
	return &httpdoor.ResumingClient{Client: httpdoor.Client{URL: "saucer://router", HTTP: direct}}
}
