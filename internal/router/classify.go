package router

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// unsentReasons are those that promise that this router has not sent a command.
var unsentReasons = []Reason{NotSent, StateLost, Overloaded, Ended, Denied, NotApproved, UnknownTool, NoComputer}

// classify says what a reply, or the lack of one, means.
func classify(request *Request, to target, reply json.RawMessage, err error) Outcome {
	outcome := Outcome{Result: Result{Namespace: to.namespace(), CallID: request.CallID}, target: to}
	if err != nil {
		outcome.Refusal, outcome.Cause = to.refusalIn(err), err
		reason, text := ReasonOf(err), to.describe(err)
		if reason == NotSent && client.KindOf(err) == client.Refused {
			text += "; the command was not sent"
		}
		if errors.Is(err, budget.ErrOverloaded) && reason == Overloaded {
			outcome.Overload = fmt.Errorf("server %s: %w", to.namespace(), err)
		}
		if request.step.doubted() && slices.Contains(unsentReasons, reason) {
			reason = UnknownOutcome
			// A caller takes "was not sent" for leave to send it again.
			text = strings.ReplaceAll(text, "was not sent", "did not leave this router") +
				"; another router had the batch before, so it may have run"
		}
		return outcome.failed(reason, text)
	}
	if !rawjson.IsObject(reply) {
		return outcome.failed(UnknownOutcome, to.describe(errNoResult))
	}

	outcome.outline = request.replyOutline
	members := outcome.outline.ParseObject(reply)
	switch kind := resultType(members); {
	case kind == string(InputRequired) && !request.FromMCPClient && upstream.Postponed(reply) != nil:
		return outcome.failed(UnknownOutcome, to.describe(errUnfinished))
	case kind == string(InputRequired) && !request.FromMCPClient:
		return outcome.failed(InputRequired, to.describe(errNobodyToAnswer))
	case kind == string(InputRequired):
		outcome.Status, outcome.Reason = Success, InputRequired
	case request.issued != nil:
		outcome.Status, outcome.Reason, outcome.Ticket = Success, BecameTask, request.issued
	case kind != complete:
		unfinished := fmt.Errorf("it answered with a %.100q and not with a result; the command may still be running", kind)
		return outcome.failed(UnknownOutcome, to.describe(unfinished))
	case string(members.Get("isError")) == "true":
		outcome = outcome.failed(ToolError, errorText(members.Get("content")))
	default:
		outcome.Status = Success
	}
	outcome.Value, outcome.Members = reply, members
	return outcome
}
