package client

import (
	"context"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// The specification asks for 404 when a session is unknown. Servers send any status, and say so in words.

var errUnknownSession = &fault{errors.New("it no longer knows our MCP session"), Gone}

var (
	aboutSession = lazy.Regexp(`(?i)\bsession\b|sessionid|not initialized|no (active )?transport`)
	sessionLost  = lazy.Regexp(`(?i)session.{0,60}(not.found|expired|unknown|invalid|terminated|not exist)|` +
		`(unknown|invalid|expired|missing|stale|no valid|no such|no active|not find).{0,20}session|` +
		`not initiali[sz]ed|no (active )?transport`)
	aboutLogin = lazy.Regexp(`(?i)token|log.?in|sign.?in|credential`)
)

// noStream is what SSE servers answer, as 400, 500 or 503 and before they read the message, once
// their stream has ended.
const noStream = "SSE connection not established"

// saysSessionGone reads an HTTP error for a request in a session.
func saysSessionGone(resp *http.Response, body []byte, refusal *jsonrpc.Error) bool {
	switch resp.StatusCode {
	case http.StatusNotFound, http.StatusGone:
		return true
	case http.StatusBadRequest:
		aboutParams := refusal != nil && refusal.Code == mcp.INVALID_PARAMS
		return string(body) == noStream || !aboutParams && aboutSession.Match(body)
	case http.StatusUnauthorized, http.StatusForbidden:
		// New credentials may go on with the session.
		return resp.Header["Www-Authenticate"] == nil && !aboutLogin.Match(body) && sessionLost.Match(body)
	case http.StatusTooManyRequests:
		return false
	}
	return string(body) == noStream || sessionLost.Match(body)
}

// weighRefusal is for a server that reports a lost session as an MCP error, with the status of a success. The
// words may as well be a tool's own, so they count only in answer to a request that any session would serve.
func (c *Conn) weighRefusal(ctx context.Context, ex *Exchange, err error) error {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || ex.greets || ex.foreign.Load() || StatusOf(err) != 0 {
		return err
	}
	_, overSSE := c.carrier.(*sse)
	switch {
	case !overSSE && !c.Streamable(), c.Stateless(), !c.listed.Load(), !sessionLost.MatchString(refusal.Message):
		return err
	case ex.method == mcp.MethodToolsList, ex.method == mcp.MethodPing:
		return errUnknownSession
	}
	_, _ = c.tryHarmless(ctx, false) // If the session has ended, the next call is to have a new one.
	return err
}
