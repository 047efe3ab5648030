package mcpdoor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
)

// maxRounds bounds how often a stateless server may come back with questions during one call.
const maxRounds = 16

// callForSession makes a request for a client of the earlier era, whatever the server's era is. A
// stateless server ends a call to ask something, where such a client expects a request.
func (s *service) callForSession(ctx context.Context, r *server.Request, call router.Request) (json.RawMessage, error) {
	for range maxRounds {
		reply, err := s.do(ctx, r, call)
		if err != nil {
			return nil, err
		}
		members := reply.Members
		if reply.Reason != router.InputRequired {
			if structured := members.Get("structuredContent"); structured != nil && structured[0] != '{' {
				return asText(members, structured), nil
			}
			return reply.Value, nil
		}

		// The questions stay for as long as a person takes over them.
		claim := budget.From(ctx)
		if len(reply.Value) > budget.Small && !claim.Hold(len(reply.Value)) {
			return failure(r, "the server stopped to ask something, and the router has no room for its questions")
		}
		claim.Settle()
		call.Client.Answers = members.Only("requestState")
		if questions := rawjson.ParseObject(members.Get("inputRequests")); questions != nil {
			answers, err := askAll(ctx, call.Client, questions)
			if err != nil {
				return failure(r, err.Error())
			}
			call.Client.Answers = call.Client.Answers.With("inputResponses", answers)
		}
	}
	return failure(r, fmt.Sprintf("the server still wanted more input after %d rounds", maxRounds))
}

// failure is a result for a tool, so that the model learns of it.
func failure(r *server.Request, cause string) (json.RawMessage, error) {
	if r.Method == mcp.MethodToolsCall {
		return router.ErrorReply(cause), nil
	}
	return nil, errors.New(cause)
}

// asText drops structured content that the earlier era has no place for. Where the result has nothing
// else, it becomes the text.
func asText(result rawjson.Object, structured json.RawMessage) json.RawMessage {
	if !rawjson.View(result.Get("content")).Get("0").Exists() {
		result = result.With("content", fmt.Appendf(nil, `[{"type":"text","text":%s}]`, rawjson.String(string(structured))))
	}
	return result.Except("structuredContent").JSON()
}

func askAll(ctx context.Context, client router.Client, questions rawjson.Object) (json.RawMessage, error) {
	var answers rawjson.Object
	for _, question := range questions {
		request := rawjson.ParseObject(question.Value)
		method := mcp.MCPMethod(request.Text("method"))
		if client.Ask == nil || method != mcp.MethodSamplingCreateMessage && method != mcp.MethodElicitationCreate {
			return nil, fmt.Errorf("the tool needs an answer to %.100q, which this client does not give", method)
		}
		answer, err := client.Ask(ctx, method, request.Get("params"))
		if err != nil {
			return nil, fmt.Errorf("the tool needs an answer to %s: %s", method, err.Error())
		}
		answers = append(answers, rawjson.Member{Key: question.Key, Value: answer})
	}
	return answers.JSON(), nil
}
