package router

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/activity"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// Request is one command on its way through the pipeline, from whichever door it came.
type Request struct {
	// ID is set by the router. No other command of any router has it.
	ID       string
	Caller   Caller
	Computer Computer
	// Method is any of MCP's. For one other than tools/call, the command's Parameters are the request's params,
	// and its ToolName is only for the record. Unless they name a resource or a prompt, Namespace names the server.
	Method mcp.MCPMethod
	Command
	// FromMCPClient says that the caller sees the tools as one flat list, and can answer a tool that asks.
	FromMCPClient bool
	Client        Client
	// Connected is set where a request outlives its connection. It reports whether the caller has one now.
	Connected func() bool
	// Vet, if set, may refuse the command once its tool is known.
	Vet func(*upstream.Tool) *jsonrpc.Error
	// Ticket is set for a request about a server's task.
	Ticket *Ticket

	// taskOf is the tool that made that task, and issued is the ticket of a call that has become one.
	taskOf *upstream.Tool
	issued *Ticket
	// began is when its batch did.
	began time.Time
	// lease is the name of its holder, once the command has been bound for a leased pod.
	lease string
	// resolvedBy is the version of the file that gave it its target.
	resolvedBy *table
	// admittedUnder is the policy that let it pass, and clearance is what that said.
	admittedUnder *policy.Policy
	clearance     clearance
	// onlyFileFor is the rule for whose sake a download may not be of a directory.
	onlyFileFor string
	// containedFor is the rule for whose sake an upload's links must stay in its directory.
	containedFor string
	// step is set for a command of a keyed batch.
	step *step
	// transfer is set for a command that moves a whole file.
	transfer *Transfer
	// subscriber is set for a subscription.
	subscriber *Subscriber
	// replyOutline is that of its server's reply.
	replyOutline rawjson.Outline
	// shown is its place in the history, and contents are what that keeps of it, if anything.
	shown    activity.Handle
	contents *activity.Contents
}

// Outcome is what became of a Request.
type Outcome struct {
	// Result has as its Value the server's reply as it arrived, if the caller can use that.
	Result
	Reason Reason
	// Members are those of the reply.
	Members rawjson.Object
	// Refusal is set where a server, or Request.Vet, answered with a JSON-RPC error.
	Refusal *jsonrpc.Error
	// Overload is set where the request had no room at its first server, and may be sent again as it is.
	Overload error
	// Cause is why no reply came. It is for errors.Is: unlike Error, its text may quote a credential.
	Cause error
	// Ticket is set where the reason is BecameTask.
	Ticket *Ticket

	target  target
	outline rawjson.Outline
}

// IsScreenshot reports whether the reply's structured content only repeats its image.
func (o Outcome) IsScreenshot() bool { return o.target.tool != nil && o.target.tool.Screenshot }

// Outline returns that of the message which the reply came in, if the reply is still a part of that.
func (o Outcome) Outline() rawjson.Outline { return o.outline }

// target is where a command goes.
type target struct {
	// attached is the entry, and is zero for a tool that the router answers itself.
	attached
	// tool is nil for a method other than tools/call.
	tool *upstream.Tool
	// item is set for a request about a resource or a prompt, and params are then what the server gets.
	// labelled says that the caller named it as the router lists it.
	item     item
	params   json.RawMessage
	labelled bool
	// unheard are the earlier entries that have never answered, and so may have the tool too.
	unheard []*mount
	// own answers for the router, which lists the tool under the namespace listedUnder.
	own         func(context.Context) (json.RawMessage, error)
	listedUnder string
}

// argumentsOf returns what the server gets of a request, before any secret is added.
func (t target) argumentsOf(request *Request) json.RawMessage {
	if t.params != nil {
		return t.params
	}
	return request.arguments()
}
