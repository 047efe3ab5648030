package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
)

const (
	// cancelTimeout bounds the request that cancels a task whose caller has given up.
	cancelTimeout = 2 * time.Second
	// lastPause is the least to which a call's deadline shortens the pause between two polls.
	lastPause = 100 * time.Millisecond
)

// followed is a task that the router polls for a client which cannot.
type followed struct {
	server *Server
	// call is the one that made it.
	call   Call
	id     string
	legacy bool
	// answered has the keys of its questions, which a later poll may show again.
	answered map[string]bool
}

// follow returns the result of a task, and cancels one that it gives up on.
func (s *Server) follow(ctx context.Context, call Call, id string, legacy bool) (json.RawMessage, error) {
	t := &followed{server: s, call: call, id: id, legacy: legacy, answered: map[string]bool{}}
	task, err := t.await(ctx)
	var result json.RawMessage
	switch {
	case err != nil:
	case task.Text("status") == tasks.Cancelled:
		return nil, &unknownOutcomeError{errors.New("the call became a task, which was cancelled at the server")}
	case !legacy:
		return resultOf(task)
	default:
		// This waits for the end, and meanwhile brings the task's questions.
		result, err = t.ask(ctx, mcp.MethodTasksResult, nil)
		if _, answered := errors.AsType[*jsonrpc.Error](err); err == nil || answered && !Left(err) {
			return unrelated(result), err
		}
	}
	if errors.Is(err, client.ErrDropped) {
		return nil, err
	}
	return nil, t.giveUp(ctx, err)
}

// await polls until the task has ended, or else, in 2025-11-25, until it has a question.
func (t *followed) await(ctx context.Context) (rawjson.Object, error) {
	for {
		reply, err := t.ask(ctx, tasks.Get, nil)
		if err != nil {
			return nil, err
		}
		task := rawjson.ParseObject(reply)
		asks := task.Text("status") == tasks.InputRequired
		if tasks.HasEnded(task) || asks && t.legacy {
			return task, nil
		}
		if status := task.Text("status"); !asks && status != tasks.Working {
			return nil, fmt.Errorf("it answered a poll with the status %.40q, which no task has", status)
		}
		budget.From(ctx).Settle()
		if asks {
			if err := t.answer(ctx, rawjson.ParseObject(task.Get("inputRequests"))); err != nil {
				return nil, err
			}
		}
		deadline, _ := ctx.Deadline() // Every call has one.
		if err := idle.Sleep(ctx, min(tasks.Pause(task), max(time.Until(deadline)/2, lastPause))); err != nil {
			return nil, err
		}
	}
}

func (t *followed) answer(ctx context.Context, questions rawjson.Object) error {
	for _, question := range questions {
		if t.answered[question.Key] {
			continue
		}
		request := rawjson.ParseObject(question.Value)
		method := mcp.MCPMethod(request.Text("method"))
		if t.call.Client.Ask == nil || method != mcp.MethodSamplingCreateMessage && method != mcp.MethodElicitationCreate {
			return fmt.Errorf("it needs an answer to %.100q, which this caller does not give", method)
		}
		answer, err := t.call.Client.Ask(ctx, method, request.Get("params"))
		if err != nil {
			return fmt.Errorf("it needs an answer to %s: %w", method, err)
		}
		answers := rawjson.Object{{Key: question.Key, Value: answer}}.JSON()
		if _, err := t.ask(ctx, tasks.Update, rawjson.Object{{Key: "inputResponses", Value: answers}}); err != nil {
			return err
		}
		t.answered[strings.Clone(question.Key)] = true
	}
	return nil
}

// ask makes a request about the task. Each can be repeated, since a server ignores an answer that it has had.
func (t *followed) ask(ctx context.Context, method mcp.MCPMethod, params rawjson.Object) (json.RawMessage, error) {
	asker := t.call.Client
	asker.Answers, asker.Progress, asker.Capabilities = nil, nil, tasks.Declare(asker.Capabilities)
	if ask := asker.Ask; ask != nil {
		asker.Ask = func(ctx context.Context, method mcp.MCPMethod, params json.RawMessage) (json.RawMessage, error) {
			return ask(ctx, method, unrelated(params))
		}
	}
	return t.server.round(ctx, Call{
		Method:         method,
		Arguments:      params.With(tasks.ID, rawjson.String(t.id)).JSON(),
		ConnectTimeout: t.call.ConnectTimeout,
		Harmless:       true,
		OnlyLooks:      true,
		Client:         asker,
	})
}

// giveUp cancels the task, and returns the call's error.
func (t *followed) giveUp(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		cause = client.Ended(ctx)
	} else {
		// Not wrapped: that a poll was not sent must not make anybody send the call again.
		cause = errors.New(strings.TrimSuffix(CauseOf(cause).Error(), " before the command was sent"))
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	if _, err := t.ask(ctx, tasks.Cancel, nil); err != nil {
		return &unknownOutcomeError{fmt.Errorf("%w; the call had become a task, which could not be cancelled", cause)}
	}
	return &unknownOutcomeError{fmt.Errorf("%w; the call had become a task, which was told to stop", cause)}
}

// resultOf returns what the call would have, for a task that has completed or failed.
func resultOf(task rawjson.Object) (json.RawMessage, error) {
	if task.Text("status") == tasks.Completed {
		return task.Get("result"), nil
	}
	failure := &jsonrpc.Error{}
	if json.Unmarshal(task.Get("error"), failure) != nil || failure.Message == "" {
		failure = jsonrpc.Errorf(mcp.INTERNAL_ERROR, "its task failed: %s", task.Text("statusMessage"))
	}
	return nil, failure
}

// unrelated drops the mark of a task that the client has never heard of.
func unrelated(object json.RawMessage) json.RawMessage {
	const relatedTask = "io.modelcontextprotocol/related-task"
	members := rawjson.ParseObject(object)
	meta := rawjson.ParseObject(members.Get("_meta"))
	if meta.Get(relatedTask) == nil {
		return object
	}
	return members.With("_meta", meta.Except(relatedTask).JSON()).JSON()
}
