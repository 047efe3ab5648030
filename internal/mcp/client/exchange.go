package client

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// Handler takes what a server says besides its responses.
type Handler interface {
	// Notify takes a notification.
	Notify(method mcp.MCPMethod, params json.RawMessage)
	// Ask answers a request, such as one for sampling.
	Ask(ctx context.Context, method mcp.MCPMethod, params json.RawMessage) (json.RawMessage, error)
}

// Exchange is one request and what becomes of it.
type Exchange struct {
	Params json.RawMessage
	// Fields, if set, take the place of Params, and spare a large argument a copy.
	Fields rawjson.Object
	// Header goes with the request where the transport is streamable HTTP.
	Header http.Header
	// Handler, if set, gets the server's messages about this request: its notifications one at a time
	// and in order, and none after Do has returned.
	Handler Handler
	// Owner, if set, is the same for the exchanges of one client.
	Owner string
	// Claim, if set, makes room for the response, and has it until its owner settles it.
	Claim *budget.Claim
	// Patience is the least time for which the server is waited for after a connection was cut.
	Patience time.Duration
	// Once is set for an action of a keyed batch.
	Once *Once
	// Outline is that of the response, once Do has returned.
	Outline rawjson.Outline

	// gated is true where the request goes to a gate as a delivery, and recovers where an earlier router took it there.
	gated, recovers bool
	// greets is true for a request of the handshake.
	greets bool
	// proves is true for a listing on behalf of a call under way, which a retired connection still takes.
	proves bool
	// sending is true while the transport has not finished with the request.
	sending atomic.Bool
	// answeredTo is the delivery whose reply came. If that is foreign, the ids in it are another connection's.
	answeredTo string
	foreign    atomic.Bool

	id                   int64
	method               mcp.MCPMethod
	began                time.Time
	sent                 atomic.Bool
	redirected, answered atomic.Bool
	reply                chan jsonrpc.Message
	ctx                  context.Context
	cancel               context.CancelCauseFunc

	mu      sync.Mutex
	over    bool
	backlog chan jsonrpc.Message
	workers sync.WaitGroup

	backlogBytes atomic.Int64
}

// lastID numbers the requests of all connections, so that a response which a server sends down the
// wrong one is never taken for that of another request.
var lastID atomic.Int64

// NewExchange prepares a request, for one use with Do.
func (c *Conn) NewExchange(method mcp.MCPMethod) *Exchange {
	return &Exchange{id: lastID.Add(1), method: method, began: time.Now(), reply: make(chan jsonrpc.Message, 1)}
}

// ID returns the request's id. Use it as the progress token too, by which reports find their way.
func (ex *Exchange) ID() json.RawMessage { return strconv.AppendInt(nil, ex.id, 10) }

// Sent is false for as long as the server provably has not acted on the request.
func (ex *Exchange) Sent() bool { return ex.sent.Load() }

func (ex *Exchange) markSent() {
	if ex != nil {
		ex.sent.Store(true)
	}
}

// adopt takes over the room of a response that came on a stream which many exchanges share.
func (ex *Exchange) adopt(from *budget.Claim, shared bool) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	if !ex.over && (from.HandOver(ex.Claim) || shared && ex.sending.Load()) {
		// The request's own POST may still be open, and a server that stalls that must not keep the caller or the room.
		time.AfterFunc(lingerTimeout, func() { ex.cancel(nil) })
	}
}

func (ex *Exchange) answer(reply jsonrpc.Message) {
	ex.answered.Store(true)
	select {
	case ex.reply <- reply:
	default: // The server answered twice.
	}
}

// A slow caller may fall behind by this many notifications, or their bytes, before it misses some.
const (
	maxBacklog      = 256
	maxBacklogBytes = 1 << 20
)

// notify passes a notification on from a goroutine of the exchange's own, since the one that reads
// the connection serves other exchanges too.
func (ex *Exchange) notify(m jsonrpc.Message) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	if ex.over || ex.Handler == nil || ex.backlogBytes.Load() > maxBacklogBytes {
		return
	}
	if ex.backlog == nil {
		ex.backlog = make(chan jsonrpc.Message, maxBacklog)
		ex.workers.Go(func() {
			for m := range ex.backlog {
				ex.Handler.Notify(m.Method, m.Params)
				ex.backlogBytes.Add(-int64(len(m.Params)))
			}
		})
	}
	select {
	case ex.backlog <- m:
		ex.backlogBytes.Add(int64(len(m.Params)))
	default:
	}
}

// join makes finish wait for a call of workers.Done, unless it is too late for that.
func (ex *Exchange) join() bool {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	if !ex.over {
		ex.workers.Add(1)
	}
	return !ex.over
}

func (ex *Exchange) finish() {
	ex.cancel(nil)
	ex.mu.Lock()
	if ex.over = true; ex.backlog != nil {
		close(ex.backlog)
	}
	ex.mu.Unlock()
	ex.workers.Wait()
}
