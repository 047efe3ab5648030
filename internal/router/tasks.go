package router

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
	"github.com/saucer-mcp/saucer/internal/router/leases"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// These tasks are a server's, which an MCP client polls. Those of an Agent Server are something else.

// BecameTask is a call that its server has answered with a task. That is no failure, and no result yet.
const BecameTask Reason = "task"

// longID is the length from which a task's id is taken to be random, as the extension requires.
const longID = 20

// Ticket is all that is needed to find a task again. The router keeps none: a door seals it for the client.
type Ticket struct {
	// ID and Tool are the server's own names.
	ID   string `json:"i"`
	Tool string `json:"t"`
	// Place is the entry's, and Origin stands for its server, instance and lease.
	Place  string `json:"p"`
	Origin string `json:"o"`
	// Created is kept for a short id. A server that counts gives that to another task after a restart.
	Created string `json:"c,omitempty"`
}

func taskGone(why string) error {
	return &invalidError{jsonrpc.Errorf(mcp.INVALID_PARAMS, "the task is not to be had, because %s", why)}
}

// originOf takes no lease.
func (r *Router) originOf(ctx context.Context, id Computer, at attached) (string, error) {
	address, leaseID, session := at.URL, "", ""
	if at.pool != nil {
		address = at.pool.URL
	}
	if at.Reset {
		session = id.Session
	}
	if at.isLeased() {
		command := leases.Command{Pool: *at.pool}
		command.Pool.Broker = at.conn
		command.Holder, _ = r.holderOf(id, at.pool, at.resetsLease())
		var err error
		if leaseID, err = r.leases.Held(ctx, command); err != nil {
			return "", err
		}
	}
	parts := append([]string{address, leaseID, session, at.Cwd, at.Command}, at.StartArgs...)
	return statedir.Digest(parts...)[:shortDigits], nil
}

// findTask returns the entry that made a task, for as long as that offers its tool.
func (r *Router) findTask(ctx context.Context, request *Request, servers view) (target, error) {
	ticket := request.Ticket
	at, found := provider(servers).first(func(a attached) bool { return a.place == ticket.Place })
	if !found {
		return target{}, taskGone("its server's entry has gone")
	}
	if at.conn.State().Tools == nil {
		if err := at.conn.AwaitReady(ctx, at.ConnectTimeout); err != nil {
			return target{attached: at}, err
		}
	}
	request.taskOf = at.tool(at.conn.State().Tools, at.Prefix+ticket.Tool)
	if request.taskOf == nil {
		return target{}, taskGone("its server's entry no longer offers the tool")
	}
	switch origin, err := r.originOf(ctx, request.Computer, at); {
	case err != nil:
		return target{attached: at}, err
	case origin != ticket.Origin:
		return target{}, taskGone("the server, instance or lease that made it is no longer this computer's")
	}
	params := rawjson.ParseObject(request.arguments()).With(tasks.ID, rawjson.String(ticket.ID))
	return target{attached: at, params: params.JSON()}, nil
}

// decideOnTask is decide for a request about a task. The call that made it has passed the rules with its
// arguments, and had its approval, so all that is left is whether the caller may still call the tool.
func decideOnTask(p *policy.Policy, request *Request, to target) error {
	if request.Method == tasks.Cancel || p.MayCall(to.callTo(request.taskOf.Name, request.Caller)) {
		return nil
	}
	return ruledf(Denied, "the rules no longer let this caller call %.100q, which made the task", request.Ticket.Tool)
}

// callForTask makes a request about a task, on the connection that the call had.
func (request *Request) callForTask(
	ctx context.Context, conn *upstream.Server, call upstream.Call,
) (json.RawMessage, error) {
	// The task may itself be what keeps the server busy, and the news of lost state is for a command.
	call.MaxConcurrency, call.Harmless, call.OnlyLooks = 0, true, true
	call.Client.Capabilities, call.Client.Answers = tasks.Declare(call.Client.Capabilities), nil
	call.Client.Meta = withOwner(call.Client.Meta, request.taskOf, request.Computer.Owner)
	if request.Ticket.Created == "" {
		return conn.Call(ctx, call)
	}

	look := call
	look.Method, look.Arguments = tasks.Get, rawjson.ParseObject(call.Arguments).Only(tasks.ID).JSON()
	task, err := conn.Call(ctx, look)
	switch {
	case err != nil:
		return nil, err
	case rawjson.ParseObject(task).Text("createdAt") != request.Ticket.Created:
		return nil, taskGone("its server has given its id to another")
	case call.Method == tasks.Get:
		return task, nil
	}
	return conn.Call(ctx, call)
}

// noteTask gives a request its ticket, if the reply makes a task that the client takes.
func (r *Router) noteTask(ctx context.Context, request *Request, to target, reply json.RawMessage) {
	if to.tool == nil || request.Client.Tasks != upstream.TakesTasks {
		return
	}
	task := rawjson.ParseObject(reply)
	if resultType(task) != tasks.ResultType || task.Text(tasks.ID) == "" {
		return
	}
	origin, err := r.originOf(ctx, request.Computer, to.attached)
	if err != nil {
		return // Its lease has just ended. Without a ticket, the caller is told that the command may be running.
	}
	request.issued = &Ticket{ID: strings.Clone(task.Text(tasks.ID)), Tool: to.tool.Name, Place: to.place, Origin: origin}
	if len(request.issued.ID) < longID {
		request.issued.Created = strings.Clone(task.Text("createdAt"))
	}
}

// taskForCaller treats the result or the error in a task as those of a call are treated.
func (r *Router) taskForCaller(request *Request, to target, task json.RawMessage) json.RawMessage {
	task = editMember(task, "result", func(result json.RawMessage) json.RawMessage {
		return to.secrets.Reply(r.forCaller(request, to, result))
	})
	task = editMember(task, "error", to.secrets.InFailure().JSON)
	task = editMember(task, "statusMessage", to.secrets.InFailure().JSON)
	return to.secrets.JSON(task)
}
