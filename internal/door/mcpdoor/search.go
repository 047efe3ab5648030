package mcpdoor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
)

// The two tools of BySearch.
const (
	searchName = "search_tools"
	callName   = "call_tool"
)

const searchDefinition = `{"name":"` + searchName + `","title":"Search for tools","description":%s,` +
	`"inputSchema":{"type":"object","properties":{` +
	`"query":{"type":"string","description":"A few words for the action and its object, or a tool's name."},` +
	`"server":{"type":"string","description":"Only this server's tools. With an empty query, it lists them."},` +
	`"limit":{"type":"integer","minimum":1,"maximum":%d,"default":%d,"description":"How many to return in full."}` +
	`},"required":["query"]},"annotations":{"readOnlyHint":true,"openWorldHint":false}}`

const callDefinition = `{"name":"` + callName + `","title":"Call a tool",` +
	`"description":"Call a tool that ` + searchName + ` has found, and return its result.",` +
	`"inputSchema":{"type":"object","properties":{` +
	`"name":{"type":"string","description":"The tool's name, exactly as ` + searchName + ` gave it."},` +
	`"arguments":{"type":"object","additionalProperties":true,"description":"What the tool's inputSchema asks for."}` +
	`},"required":["name"]}}`

// searching is a service whose client finds its tools, where a list of them would be too long for a model.
type searching struct{ *service }

func (s searching) Serve(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	switch {
	case s.lost:
	case r.Method == mcp.MethodToolsList:
		return s.listBoth(ctx, r)
	case r.Method == mcp.MethodToolsCall && r.Params.Text("name") == searchName:
		return s.search(ctx, r)
	case r.Method == mcp.MethodToolsCall && r.Params.Text("name") == callName:
		return s.callFound(ctx, r)
	}
	return s.service.Serve(ctx, r)
}

func (s searching) listBoth(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	if r.Params.Text("cursor") != "" {
		return nil, errCursor
	}
	computer, _ := s.settings()
	survey, err := s.router.Survey(ctx, callerOf(r.Carrier, nil), computer)
	if err != nil {
		return nil, err
	}
	s.noteListed(r, survey.Tools)
	description := "Find tools by words. Returns the best matches with their schemas; run one with " + callName +
		". Search before you conclude that something cannot be done. " + describeServers(survey.Tools)
	finder := fmt.Appendf(nil, searchDefinition, rawjson.String(description), maxFound, usualFound)
	return toolList(r, []rawjson.Object{rawjson.ParseObject(finder), rawjson.ParseObject([]byte(callDefinition))}), nil
}

// callFound serves the call that the request stands for, so that nothing further on can tell the two apart.
func (s searching) callFound(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	inner, err := unwrapCall(r)
	if err != nil {
		computer, _ := s.settings()
		putOnRecord(s.router, computer, r.Carrier, r.Message(), err)
		return toolFailure(r, err.Error()), nil
	}
	result, err := s.service.Serve(ctx, inner)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	if refused && refusal.Code == mcp.INVALID_PARAMS && !hasState(r.Params) {
		// The model chose the name and the arguments, and clients show it only results.
		return toolFailure(r, strings.Replace(refusal.Message, "tools/list shows", searchName+" finds", 1)), nil
	}
	return result, err
}

func unwrapCall(r *server.Request) (*server.Request, error) {
	given := rawjson.ParseObject(r.Params.Get("arguments"))
	for _, object := range []rawjson.Object{r.Params, given} {
		if key, repeated := object.Repeats(); repeated {
			return nil, fmt.Errorf("the call has the key %.200q twice: give it once", key)
		}
	}
	if others := given.Except("name").Except("arguments"); len(others) > 0 {
		return nil, fmt.Errorf(`%s does not take %.100q: put the tool's own arguments in "arguments"`, callName, others[0].Key)
	}
	arguments := given.Get("arguments")
	if text := []byte(given.Text("arguments")); rawjson.IsObject(text) && rawjson.WellFormed(text) {
		arguments = rawjson.OneLine(text) // Models often write an object without a schema as a string.
	}
	if arguments == nil || string(arguments) == "null" {
		arguments = empty
	}
	if given.Text("name") == "" || !rawjson.IsObject(arguments) {
		return nil, fmt.Errorf(`%s takes "name", a string from %s, and "arguments", an object`, callName, searchName)
	}
	inner := *r
	inner.Params = r.Params.With("name", slices.Clone(given.Get("name"))).With("arguments", arguments)
	inner.RawParams = inner.Params.JSON()
	inner.Header = nil // Its client has seen no schema that wants arguments repeated in headers.
	return &inner, nil
}

func toolFailure(r *server.Request, text string) json.RawMessage {
	return finished(r, router.ErrorReply(text))
}

// finished adds to a tool's result what the request's revision asks for.
func finished(r *server.Request, result json.RawMessage) json.RawMessage {
	if r.Stateless {
		return rawjson.ParseObject(result).With("resultType", complete).JSON()
	}
	return result
}
