package mcpdoor

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/conform"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

var complete = json.RawMessage(`"complete"`)

// call takes a request through the pipeline.
func (s *service) call(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	computer, logLevel := s.settings()
	call, err := newCall(r, computer, logLevel)
	if err != nil {
		putOnRecord(s.router, computer, r.Carrier, r.Message(), err)
		return nil, err
	}
	if token := r.Meta.Get("progressToken"); token != nil && string(token) != "null" {
		reports := startProgress(r.Client, token)
		defer reports.stop()
		call.Client.Progress = reports.report
	}
	if !r.Stateless {
		return s.callForSession(ctx, r, call)
	}
	reply, err := s.do(ctx, r, call)
	if err != nil || reply.Reason == router.InputRequired {
		return reply.Value, err
	}
	if reply.Ticket != nil {
		return s.handOut(reply), nil
	}
	// The stateless revision requires these members.
	members := reply.Members
	switch {
	case r.Method == mcp.MethodResourcesRead:
		members = withCacheHints(members)
	case r.Method == mcp.MethodToolsCall && members.Get("content") == nil:
		members = members.With("content", rawjson.List(nil))
	case members.Get("resultType") != nil:
		return reply.Value, nil
	}
	return members.With("resultType", complete).JSON(), nil
}

// replyTo gives every outcome a reply for an MCP client, or else returns the JSON-RPC error that is its reply.
func replyTo(outcome router.Outcome) (router.Outcome, error) {
	switch {
	case outcome.Overload != nil:
		return outcome, outcome.Overload
	case outcome.Refusal != nil:
		return outcome, outcome.Refusal
	case outcome.Reason == router.UnknownTool, outcome.Reason == router.Invalid:
		return outcome, jsonrpc.Errorf(mcp.INVALID_PARAMS, "%s", outcome.Error)
	case outcome.Value == nil:
		// As a result, the cause reaches the model, which must not simply try again.
		outcome.Value = router.ErrorReply(outcome.Error)
		outcome.Members = rawjson.ParseObject(outcome.Value)
	case outcome.Ticket == nil:
		if mended, changed := conform.ResultIn(outcome.Outline(), outcome.Members); changed {
			outcome.Value, outcome.Members = mended.JSON(), mended
		}
	}
	return outcome, nil
}

func newCall(r *server.Request, computer router.Computer, logLevel string) (router.Request, error) {
	call := router.Request{
		Caller:        callerOf(r.Carrier, r.Meta),
		Computer:      computer,
		Method:        r.Method,
		Command:       commandIn(r.Method, r.Params),
		FromMCPClient: true,
		Connected:     r.Connected,
	}
	call.Outline = r.Outline
	arguments := rawjson.View(call.Parameters)
	if r.Method == mcp.MethodToolsCall && (call.ToolName == "" || arguments.Type != gjson.Null && !arguments.IsObject()) {
		return call, jsonrpc.Errorf(mcp.INVALID_PARAMS, `tools/call takes "name", a string, and "arguments", an object`)
	}
	if key, repeated := r.Params.Repeats(); repeated {
		return call, jsonrpc.Errorf(mcp.INVALID_PARAMS, "params has the key %.200q twice: give it once", key)
	}
	if !r.Outline.IsUTF8(r.RawParams) {
		return call, jsonrpc.Errorf(mcp.INVALID_PARAMS, "the call is not UTF-8, as JSON must be: convert it")
	}

	to := &call.Client
	to.Session, to.Meta = computer.Session, r.Meta.Without(isBetweenPeers)
	if r.Stateless {
		to.Capabilities = rawjson.ParseObject(r.Meta.Get(mcp.MetaKeyClientCapabilities)).Only("sampling", "elicitation", "roots").JSON()
		to.Answers, to.Tasks = r.Params.Only("inputResponses", "requestState"), taskSupportOf(r)
		call.Vet = func(tool *upstream.Tool) *jsonrpc.Error { return checkMirroredArguments(r, tool) }
		if logLevel = r.Meta.Text(mcp.MetaKeyLogLevel); logLevel == "" {
			return call, nil
		}
	} else if computer.Capabilities != "" {
		to.Capabilities, to.Ask = json.RawMessage(computer.Capabilities), r.Client.Ask
	}
	to.LogLevel = logLevel
	to.Log = func(params json.RawMessage) {
		if server.Reaches(params, logLevel) {
			r.Client.Notify(mcp.MethodNotificationMessage, params)
		}
	}
	return call, checkLogLevel(logLevel)
}

func commandIn(method mcp.MCPMethod, params rawjson.Object) router.Command {
	if method == mcp.MethodToolsCall {
		return router.Command{ToolName: params.Text("name"), Parameters: params.Get("arguments")}
	}
	subject := params.Only("uri", "name", "arguments", "ref", "argument", "context")
	return router.Command{ToolName: router.NameIn(method, params), Parameters: subject.JSON()}
}

// isBetweenPeers picks the keys of _meta that are about one connection, and so end at the router.
func isBetweenPeers(key string) bool {
	return key == "progressToken" || strings.HasPrefix(key, "io.modelcontextprotocol/")
}

func checkMirroredArguments(r *server.Request, tool *upstream.Tool) *jsonrpc.Error {
	if r.Header == nil || !tool.MirrorsArguments {
		return nil
	}
	lookUp := func(name string) (string, bool) { return r.Header.Get(name), r.Header.Values(name) != nil }
	if err := mcp.ValidateParamHeadersLookup(lookUp, &mcp.Tool{RawInputSchema: tool.InputSchema}, r.RawParams); err != nil {
		return jsonrpc.Errorf(mcp.HEADER_MISMATCH, "%v", err)
	}
	return nil
}
