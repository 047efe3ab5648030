package mcpdoor

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/conform"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// A task's id, as a client has it, is its sealed ticket.

var (
	errForeignTask = jsonrpc.Errorf(mcp.INVALID_PARAMS,
		"the taskId is none that this router gave to this caller at this URL: ask where the call was made")
	errNoExtension = &jsonrpc.Error{
		Code:    mcp.MISSING_REQUIRED_CLIENT_CAPABILITY,
		Message: "this needs the extension " + tasks.Extension + ": declare it in the client's capabilities",
		Data:    rawjson.Object{{Key: "requiredCapabilities", Value: tasks.Declare(nil)}}.JSON(),
	}
)

// taskSupportOf is for a stateless request.
func taskSupportOf(r *server.Request) upstream.TaskSupport {
	if tasks.DeclaredIn(r.Meta.Get(mcp.MetaKeyClientCapabilities)) {
		return upstream.TakesTasks
	}
	return upstream.DeclinesTasks
}

// ticketHolder is for whom a ticket is sealed. No owner of a requestState has such a name.
func ticketHolder(c router.Computer) string {
	return "task\x00" + statedir.Digest(c.Owner, c.Agent, c.Root, c.Process, c.Lease)
}

// handOut returns the reply to a call that has become a task.
func (s *service) handOut(outcome router.Outcome) json.RawMessage {
	computer, _ := s.settings()
	ticket, _ := json.Marshal(outcome.Ticket) // Strings always encode.
	return outcome.Members.With(tasks.ID, s.seal.close(ticket, ticketHolder(computer))).JSON()
}

func (s *service) ticketIn(id string) (ticket *router.Ticket, ok bool) {
	computer, _ := s.settings()
	opened, ok := s.seal.open(id, ticketHolder(computer))
	ticket = new(router.Ticket)
	return ticket, ok && json.Unmarshal(opened, ticket) == nil
}

// serveTask takes a request about a task through the pipeline.
func (s *service) serveTask(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	computer, logLevel := s.settings()
	call, err := newCall(r, computer, logLevel)
	ticket, ours := s.ticketIn(r.Params.Text(tasks.ID))
	switch {
	case err != nil:
	case call.Client.Tasks != upstream.TakesTasks:
		err = errNoExtension
	case !ours:
		err = errForeignTask
	}
	if err != nil {
		putOnRecord(s.router, computer, r.Carrier, r.Message(), err)
		return nil, err
	}
	call.Ticket = ticket
	call.Command = router.Command{ToolName: ticket.Tool, Parameters: r.Params.Only("inputResponses").JSON()}

	outcome := s.router.Do(ctx, call)
	switch {
	case outcome.Overload != nil:
		return nil, outcome.Overload
	case outcome.Refusal != nil:
		return nil, outcome.Refusal
	case outcome.Reason == router.Denied, outcome.Reason == router.StateLost:
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "%s", outcome.Error) // Polling on would be in vain.
	case outcome.Value == nil:
		return nil, errors.New(outcome.Error)
	case r.Method != tasks.Get:
		return outcome.Members.Only("_meta").With("resultType", complete).JSON(), nil
	}
	task := outcome.Members.With(tasks.ID, r.Params.Get(tasks.ID)).With("resultType", complete)
	if result := task.Get("result"); rawjson.IsObject(result) {
		mended, _ := conform.Result(rawjson.ParseObject(result))
		if mended.Get("content") == nil {
			mended = mended.With("content", rawjson.List(nil))
		}
		task = task.With("result", mended.JSON())
	}
	return task.JSON(), nil
}
