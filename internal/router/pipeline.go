package router

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// Do resolves, admits, sends, classifies and records one command.
func (r *Router) Do(ctx context.Context, request Request) Outcome {
	request.began = time.Now()
	return r.do(ctx, request, func(*Outcome) {})
}

// do lets adapt turn the outcome into what the caller gets, so that the record says the same.
func (r *Router) do(ctx context.Context, request Request, adapt func(*Outcome)) Outcome {
	request.Computer.Owner = request.Caller.Owner()
	ctx, release := r.UntilRevoked(ctx, request.Caller.Identity)
	defer release()
	record := r.begin(&request)
	to, reply, err := r.carryOut(ctx, &request)
	if !request.replyOutline.Has(reply) {
		request.replyOutline = nil // It would keep a reply in memory beside its edited copy.
	}
	outcome := classify(&request, to, reply, err)
	adapt(&outcome)
	r.end(record, &request, outcome)
	return outcome
}

// carryOut takes a command as far as its server's reply.
func (r *Router) carryOut(ctx context.Context, request *Request) (target, json.RawMessage, error) {
	if request.step != nil && request.step.earlier != nil {
		to, reply, err := r.recoverEarlier(ctx, request)
		if !errors.Is(err, upstream.ErrNotRun) {
			return to, reply, err
		}
	}
	if err := request.check(); err != nil {
		return target{}, nil, err
	}
	to, reply, err := r.deliver(ctx, request, toCall)
	if errors.Is(err, ErrUnknownTool) && r.Resets(request.Computer) {
		// An instance of the computer's own, which a listing opens, may have a tool that others lack.
		to, reply, err = r.deliver(ctx, request, toList)
	}
	for errors.Is(err, upstream.ErrRetired) {
		// The file changed before the command was sent, so the new one decides where it goes.
		to, reply, err = r.deliver(ctx, request, toCall)
	}
	return to, reply, err
}

// deliver is carryOut under one version of the file.
func (r *Router) deliver(ctx context.Context, request *Request, why purpose) (target, json.RawMessage, error) {
	request.resolvedBy = r.table.Load()
	servers, done, err := r.attach(request.Computer, why)
	if err != nil {
		if request.FromMCPClient {
			r.Refuse(Batch{Caller: request.Caller}, ReasonOf(err), err) // The command was its whole request.
		}
		return target{}, nil, err
	}
	defer done()

	to, err := r.resolve(ctx, request, servers)
	r.placed(request, to)
	if err != nil {
		return to, nil, err
	}
	if err := r.admit(ctx, request, to); err != nil {
		if _, ruled := errors.AsType[*ruledError](err); !ruled {
			to = target{} // The error is not about this server.
		}
		return to, nil, err
	}
	reply, err := r.send(ctx, request, to)
	return to, reply, err
}

// check refuses a command that is malformed whatever its target is, so that it waits for no server.
func (request *Request) check() error {
	if request.ToolName == "" && request.Method == mcp.MethodToolsCall {
		return nil // It asks for no action.
	}
	if request.step != nil && request.step.withheld {
		return errWithheld
	}
	arguments := request.arguments()
	if !rawjson.IsObject(arguments) {
		return invalidf("parameters must be a JSON object")
	}
	if path, repeated := request.Outline.RepeatedKey(arguments); repeated {
		// Of two values, a check may read one and the server the other.
		return invalidf("the arguments have the key %.200q twice, so the command was not sent: give it once", path)
	}
	return checkCategory(request.ToolType)
}

// resolve finds a command's target among its computer's servers.
func (r *Router) resolve(ctx context.Context, request *Request, servers view) (target, error) {
	servers, err := servers.named(request.Namespace)
	switch {
	case err != nil:
		return target{}, err
	case request.Ticket != nil:
		return r.findTask(ctx, request, servers)
	case request.Method != mcp.MethodToolsCall:
		return r.findForMethod(ctx, request, servers)
	case request.transfer != nil:
		return r.findForTransfer(ctx, request, servers)
	case request.FromMCPClient:
		return r.findFlat(ctx, request, servers)
	}
	return r.findByKey(ctx, request, servers)
}

func (r *Router) findForMethod(ctx context.Context, request *Request, servers view) (target, error) {
	if asked := subjectOf(request.Method, rawjson.ParseObject(request.arguments())); asked.kind != nil {
		return r.findContent(ctx, request, servers, asked)
	}
	if request.Namespace == "" {
		return target{}, invalidf("%s needs a namespace", request.Method)
	}
	return target{attached: servers[0]}, nil
}

// admit decides whether a command may be sent to its target.
func (r *Router) admit(ctx context.Context, request *Request, to target) error {
	if request.Vet != nil && to.tool != nil {
		if refusal := request.Vet(to.tool); refusal != nil {
			return &invalidError{refusal}
		}
	}
	if err := r.checkOwner(request, to); err != nil {
		return err
	}
	request.admittedUnder = r.Policy()
	if err := r.admitItem(request, to); err != nil {
		return err
	}
	return r.obey(ctx, request, to)
}

// send makes the call with the entry's settings, and returns the reply without credentials.
func (r *Router) send(ctx context.Context, request *Request, to target) (reply json.RawMessage, err error) {
	if to.own != nil {
		return to.own(ctx)
	}
	if request.subscriber != nil {
		return request.subscriber.send(ctx, request, to)
	}
	if err := r.checkFormerPools(request, to.mount); err != nil {
		return nil, err
	}
	if err := to.takeQuota(ctx); err != nil {
		return nil, err
	}
	if to.hasInstances() {
		var done func(error)
		to.conn, done, err = r.claim(request.Computer, to.mount)
		if err != nil {
			return nil, err
		}
		defer func() { done(err) }()
	}
	request.followPerson(to)
	call := upstream.Call{
		Method:         request.Method,
		Tool:           to.tool,
		Arguments:      to.argumentsOf(request),
		Harmless:       to.item.kind != nil && request.Client.Answers == nil,
		Timeout:        to.Timeout,
		ConnectTimeout: to.ConnectTimeout,
		MaxConcurrency: to.MaxConcurrency,
		Client:         to.secrets.shield(request.Client),
		Transfer:       request.transfer,
		Cleared:        r.stillCleared(request, to),
		Outline:        &request.replyOutline,
	}
	if to.tool != nil && call.Transfer == nil {
		call.Arguments = to.secrets.add(to.tool, call.Arguments, request.Outline)
		call.Client.Meta = withOwner(call.Client.Meta, to.tool, request.Computer.Owner)
		call.Harmless = to.category == mcpfile.DataCollection && to.tool.ReadOnly
		if !call.Harmless {
			call.Once = request.step.action(to)
		}
	}
	if to.pool != nil {
		defer request.followQueue()()
	}
	reply, err = r.onServer(ctx, request, to, func(ctx context.Context, conn *upstream.Server) (json.RawMessage, error) {
		if to.pool != nil {
			request.shown.Wait("")
		}
		if request.Ticket != nil {
			return request.callForTask(ctx, conn, call)
		}
		return conn.Call(ctx, call)
	})
	if refusal := request.refusalForRule(reply); refusal != nil {
		return nil, refusal
	}
	if request.Ticket != nil {
		return r.taskForCaller(request, to, reply), err
	}
	r.noteTask(ctx, request, to, reply)
	return to.secrets.Reply(r.forCaller(request, to, reply)), err
}

// takeQuota comes before a request waits for the entry's server.
func (m *mount) takeQuota(ctx context.Context) error {
	return budget.From(ctx).WaitFor(&m.shared.quota)
}
