package router

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// The limits of a batch.
const (
	MaxCommands = 1000
	// MaxReplyBytes bounds the results that Execute returns in memory, and MaxSpooledBytes those of ExecuteTo.
	MaxReplyBytes   = upstream.MaxReplyBytes
	MaxSpooledBytes = 1 << 30
)

// resultBytes is what a batch sets aside for each result before it starts.
const resultBytes = 512

// Command asks for one tool to be run.
type Command struct {
	ToolName string `json:"tool_name"`
	// ToolType, when empty, means data_collection and then action.
	ToolType mcpfile.Category `json:"tool_type,omitempty"`
	// Namespace, if set, is the only entry that the command may go to.
	Namespace  string          `json:"namespace,omitempty"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
	CallID     *string         `json:"call_id,omitempty"`
	// Outline may be that of the request which Parameters are a part of.
	Outline rawjson.Outline `json:"-"`
}

// Batch is commands that run in order on one computer.
type Batch struct {
	Caller   Caller
	Computer Computer
	Commands []Command
	// Method is that of all the commands, where it is not tools/call.
	Method mcp.MCPMethod
	// EarlyExit skips the commands after a failure.
	EarlyExit bool
	// Progress, if set, receives the servers' reports, with the index of their command.
	Progress func(index int, report Progress)
}

// Progress is a server's report on a command under way.
type Progress = upstream.Progress

// Client is whom a call is made for.
type Client = upstream.Client

// Execute runs a batch and returns one result for each command. It returns an error, and has run
// nothing, only where there is no computer to run it on, or no memory for it.
func (r *Router) Execute(ctx context.Context, batch Batch) ([]Result, error) {
	claim := budget.From(ctx)
	if claim == nil {
		claim = r.opts.Budget.Open()
		defer claim.Close()
		ctx = budget.With(ctx, claim)
	}
	kept := listedResults{results: make([]Result, 0, len(batch.Commands)), spool: claim.Spool()}
	defer kept.spool.Close()
	if err := r.run(ctx, batch, newReplyRoom(MaxReplyBytes), &kept); err != nil {
		return nil, err
	}
	return kept.load(ctx, claim), nil
}

// ExecuteTo is Execute that appends the results to a spool, as a JSON array on one line, so that they are
// never in memory together. ctx carries a claim.
func (r *Router) ExecuteTo(ctx context.Context, batch Batch, reply *budget.Spool) error {
	reply.Force([]byte("["))
	defer reply.Force([]byte("]"))
	return r.run(ctx, batch, newReplyRoom(MaxSpooledBytes), &encodedResults{spool: reply})
}

func (r *Router) run(ctx context.Context, batch Batch, room replyRoom, results keeper) error {
	done, err := r.hold(ctx, batch)
	if err != nil {
		return err
	}
	defer done()
	return r.runFrom(ctx, batch, nil, room, results)
}

// hold takes what a batch needs, or refuses it. Holding the computer for the whole batch keeps its instances
// from being dropped between commands.
func (r *Router) hold(ctx context.Context, batch Batch) (done func(), err error) {
	if !budget.From(ctx).Hold(len(batch.Commands) * resultBytes) {
		r.Refuse(batch, Overloaded, budget.ErrOverloaded)
		return nil, budget.ErrOverloaded
	}
	batch.Computer.Owner = batch.Caller.Owner()
	_, done, err = r.attach(batch.Computer, toCall)
	if err != nil {
		r.Refuse(batch, ReasonOf(err), err)
	}
	return done, err
}

// runFrom runs the commands that have no result yet. keyed is nil for a batch without a key.
func (r *Router) runFrom(ctx context.Context, batch Batch, keyed *Keyed, room replyRoom, results keeper) error {
	next, failed := 0, -1
	if keyed != nil {
		next, failed = len(keyed.Done), slices.Index(keyed.Done, Failure)
	}
	began := time.Now()
	for i := next; i < len(batch.Commands); i++ {
		request := batch.request(i)
		request.began = began
		if batch.EarlyExit && failed >= 0 {
			r.skip(request, failed, results)
			continue
		}
		budget.From(ctx).Settle()
		request.step = keyed.step(i)
		suspended := false
		outcome := r.do(ctx, request, func(outcome *Outcome) {
			suspended = request.step.suspends(ctx, outcome)
			if !suspended {
				keepOutcome(outcome, &room, results, i == len(batch.Commands)-1)
			}
		})
		if i == 0 && keyed == nil && outcome.Overload != nil {
			batch.Commands = batch.Commands[1:] // The first is on record.
			r.Refuse(batch, Overloaded, outcome.Overload)
			return outcome.Overload
		}
		if suspended {
			return ErrSuspended
		}
		request.step.settle(outcome.target)
		if outcome.Status == Failure {
			failed = i
		}
	}
	return nil
}

func keepOutcome(outcome *Outcome, room *replyRoom, results keeper, last bool) {
	outcome.prefix, outcome.Value = plainValue(outcome)
	room.fit(outcome)
	if err := results.keep(outcome.Result, last); err != nil {
		outcome.lose(fmt.Sprintf("is lost: %.300s", err))
		_ = results.keep(outcome.Result, last) // It is brief now.
	}
}

func (b Batch) request(i int) Request {
	method := cmp.Or(b.Method, mcp.MethodToolsCall)
	request := Request{Caller: b.Caller, Computer: b.Computer, Method: method, Command: b.Commands[i]}
	if b.Progress != nil {
		request.Client.Progress = func(report Progress) { b.Progress(i, report) }
	}
	return request
}

func (r *Router) skip(request Request, failed int, results keeper) {
	why := fmt.Sprintf("not run, because command %d failed and early_exit is on", failed+1)
	skipped := Result{Status: Skipped, Error: why, CallID: request.CallID}
	_ = results.keep(skipped, false) // It is brief.
	r.recordUnsent(request, Outcome{Result: skipped})
}

func checkCategory(category mcpfile.Category) error {
	if category != "" && !slices.Contains(mcpfile.Categories, category) {
		return invalidf("tool_type is %.100q: use %q or %q, or leave it out", category, mcpfile.DataCollection, mcpfile.Action)
	}
	return nil
}

func (c Command) arguments() json.RawMessage {
	if len(c.Parameters) == 0 || string(c.Parameters) == "null" {
		return json.RawMessage("{}")
	}
	return c.Parameters
}
