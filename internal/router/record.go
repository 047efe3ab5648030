package router

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// Door is the way by which a command came.
type Door string

// The router's doors.
const (
	HTTPDoor        Door = "http"
	MCPDoor         Door = "mcp"
	StdioDoor       Door = "stdio"
	AgentServerDoor Door = "agent_server"
)

// Trace is a W3C trace context.
type Trace = upstream.Trace

// Caller is who sent one request.
type Caller struct {
	Door Door
	// Identity is that of the token with which this request was authenticated. The doors without a listener
	// have none: their peer launched the router, or is the one that it dialled.
	policy.Identity
	Address string
	// Client, Task and Trace are the caller's own word.
	Client, Task string
	Trace        Trace
}

// CallerOf returns the caller of an HTTP request that has passed the check of its token.
func CallerOf(door Door, r *http.Request) Caller {
	identity, _ := policy.IdentityIn(r.Context())
	return Caller{
		Door:     door,
		Identity: identity,
		Address:  r.RemoteAddr,
		Client:   r.UserAgent(),
		Trace:    upstream.TraceOf(r.Header, nil),
	}
}

// Reason says why a command did not succeed, in words that quote nobody.
type Reason string

// The reasons for which a command fails.
const (
	ToolError      Reason = "tool_error"
	UnknownTool    Reason = "unknown_tool"
	NotSent        Reason = "not_sent"
	UnknownOutcome Reason = "unknown_outcome"
	ResultTooLarge Reason = "result_too_large"
	// StateLost is a command that was not sent, because its computer's instance or its lease had ended.
	StateLost Reason = "state_lost"
	// InputRequired is a tool that stopped to ask. To an MCP client, which can answer, that is no failure.
	InputRequired Reason = "input_required"
	// Denied is a command that a rule has kept from its server, and NotApproved one that got no yes.
	Denied      Reason = "denied"
	NotApproved Reason = "not_approved"
)

// The reasons for which a whole request is refused.
const (
	Unauthorized Reason = "unauthorized"
	Invalid      Reason = "invalid"
	NoComputer   Reason = "no_computer"
	Overloaded   Reason = "overloaded"
	Ended        Reason = "ended"
)

// Record is one command, and once that has ended, what became of it. Its texts may be parts of a
// request, so whoever keeps them copies them.
type Record struct {
	ID       string
	Method   mcp.MCPMethod
	Caller   Caller
	Computer Computer
	// Asked is the name of the tool or the prompt, or the resource's URI, as the caller gave it.
	Asked  string
	CallID *string
	// Agent, Server and Tool are names from the file and from a server's list, or else empty. For a method
	// other than tools/call, Tool is that method, as it is to rules.
	Agent, Server, Tool string

	// Lease is the name of its holder. Rule is the one that decided it, and Approver who answered for that.
	Lease, Rule string
	Approver    policy.Identity

	Status   Status
	Reason   Reason
	Started  time.Time
	Duration time.Duration

	// Arguments, Result and Error are empty without a full audit, and never hold secret_arguments.
	Arguments, Result json.RawMessage
	Error             string
}

// Observer learns of every command. It is called on the command's path, concurrently.
type Observer interface {
	// Started returns the trace context for the server, and what takes the finished record, once.
	Started(*Record) (Trace, Recorder)
	// Refused counts a request of which nothing ran.
	Refused(Door, Reason)
}

// Recorder takes a command's record.
type Recorder interface{ Record(*Record) }

// openRecord is the record of a command that has started. It is nil where nobody observes.
type openRecord struct {
	Record
	recorder Recorder
	contents bool
}

// begin tells the observer of a command, and gives the request its id and the trace context for its server.
func (r *Router) begin(request *Request) *openRecord {
	request.ID = r.idPrefix + strconv.FormatUint(r.lastID.Add(1), 10)
	if request.Method == MethodTakeover || !request.isPersons() && !request.peeks() {
		r.show(request)
	}
	if r.opts.Observer == nil {
		return nil
	}
	record := &openRecord{Record: Record{
		ID:       request.ID,
		Method:   request.Method,
		Caller:   request.Caller,
		Computer: request.Computer,
		Asked:    request.ToolName,
		CallID:   request.CallID,
		Started:  time.Now(),
	}}
	if request.Method != mcp.MethodToolsCall {
		record.Asked = r.secrets.For("").Text(record.Asked)
	}
	record.Caller.Identity = r.podOf(request.Caller)
	record.Caller.Name = r.nameOf(request.Caller)
	record.contents = r.auditsFully(r.Policy())
	current := r.table.Load()
	if agent, ok := current.file.Agent(request.Computer.Agent); ok {
		record.Agent = agent.Name
	}
	if record.contents {
		record.Arguments = current.conceal(r.secrets, request.Parameters)
	}
	request.Client.Trace, record.recorder = r.opts.Observer.Started(&record.Record)
	return record
}

func (r *Router) end(record *openRecord, request *Request, outcome Outcome) {
	r.showEnd(request, &outcome)
	if record == nil {
		return
	}
	record.Status, record.Reason, record.Duration = outcome.Status, outcome.Reason, time.Since(record.Started)
	record.Lease = cmp.Or(request.lease, request.Computer.Lease)
	record.Rule, record.Approver = request.clearance.rule, request.clearance.approver
	if outcome.target.mount != nil {
		record.Server = outcome.target.Namespace
	}
	if outcome.target.tool != nil {
		record.Tool = outcome.target.tool.Name
	} else if request.Method != mcp.MethodToolsCall {
		record.Tool = string(request.Method)
	}
	if record.contents {
		record.Result, record.Error = outcome.whole().Value, outcome.Error
	}
	record.recorder.Record(&record.Record)
}

// recordUnsent puts on record a command that never entered the pipeline.
func (r *Router) recordUnsent(request Request, outcome Outcome) {
	if !request.isPersons() {
		request.Computer.Owner = request.Caller.Owner()
	}
	r.end(r.begin(&request), &request, outcome)
}

// Refuse puts on record a batch that a door did not run, with such commands as it could read. Without
// any, the request is only counted, and cause may be nil.
func (r *Router) Refuse(batch Batch, reason Reason, cause error) {
	if r.opts.Observer != nil {
		r.opts.Observer.Refused(batch.Caller.Door, reason)
	}
	for i := range batch.Commands {
		r.recordUnsent(batch.request(i), Outcome{}.failed(reason, cause.Error()))
	}
}
