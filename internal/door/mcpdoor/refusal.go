package mcpdoor

import (
	"errors"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
	"github.com/saucer-mcp/saucer/internal/router"
)

// putOnRecord counts a message that was turned away, and audits it if it may have been a command.
func putOnRecord(rt *router.Router, computer router.Computer, carrier *http.Request, m jsonrpc.Message, cause error) {
	params := rawjson.ParseObject(m.Params)
	batch := router.Batch{Computer: computer, Caller: callerOf(carrier, rawjson.ParseObject(params.Get("_meta")))}
	unread := m.IsResponse() && m.Result == nil && m.Error == nil
	switch {
	case unread:
		batch.Commands = []router.Command{commandIn(mcp.MethodToolsCall, params)}
	case slices.Contains(commands, m.Method), tasks.IsMethod(m.Method), m.Method == mcp.MethodResourcesSubscribe:
		batch.Method, batch.Commands = m.Method, []router.Command{commandIn(m.Method, params)}
	}
	rt.Refuse(batch, reasonOf(cause), cause)
}

func reasonOf(refusal error) router.Reason {
	switch document, ok := errors.AsType[*problem.Document](refusal); {
	case ok && document.Status == http.StatusNotFound:
		return router.NoComputer
	case errors.Is(refusal, budget.ErrOverloaded), errors.Is(refusal, server.ErrFull):
		return router.Overloaded
	case errors.Is(refusal, server.ErrUnknownSession):
		return router.Ended
	}
	return router.Invalid
}
