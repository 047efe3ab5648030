package client

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// A status alone does not prove that a call did not run: a server may run it, and then answer 404, 401 or
// 307 for reasons of the tool's own. It is proof only where a harmless request is turned away alike.

// proofTimeout is how long that request gets.
const proofTimeout = 5 * time.Second

// form is what two answers have in common if the same check has turned both requests away. Their words may
// differ, as by a time or a request's id. A status alone is too little: a session or a token may end just after
// a tool has answered 404 or 401.
type form struct {
	status, errorCode   int
	mediaType           string
	hasBody, challenges bool
}

func formOf(resp *http.Response, body []byte) form {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return form{
		status:     resp.StatusCode,
		errorCode:  int(gjson.GetBytes(body, "error.code").Int()),
		mediaType:  mediaType,
		hasBody:    len(body) > 0,
		challenges: resp.Header["Www-Authenticate"] != nil,
	}
}

// unprovenError is a status that claims that a request was turned away.
type unprovenError struct {
	claim  error
	status *statusError
}

func (e *unprovenError) Error() string { return e.claim.Error() }
func (e *unprovenError) Unwrap() error { return e.claim }

// answerError is an HTTP error whose body answers the call's id, so that the server has read the call.
type answerError struct {
	// refusal is nil where the body has a result.
	refusal *jsonrpc.Error
	status  *statusError
	// aboutSession is true where it looks like the answer for a session that has ended.
	aboutSession bool
}

func (e *answerError) Error() string { return e.Unwrap()[0].Error() }

// beforeRunning are the codes with which MCP refuses a request as it stands.
var beforeRunning = []int{
	mcp.INVALID_PARAMS, mcp.METHOD_NOT_FOUND, mcp.HEADER_MISMATCH,
	mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION,
}

func (e *answerError) Unwrap() []error {
	switch {
	case e.refusal == nil:
		return []error{e.status}
	case slices.Contains(beforeRunning, e.refusal.Code):
		return []error{e.refusal, e.status}
	}
	return []error{mayHaveRun(e.refusal), e.status}
}

func mayHaveRun(refusal *jsonrpc.Error) *jsonrpc.Error {
	return &jsonrpc.Error{Code: refusal.Code, Message: refusal.Message + "; the command may have run", Data: refusal.Data}
}

// acts reports whether the request may change something, and so must not be sent twice.
func (ex *Exchange) acts() bool {
	if ex == nil || ex.method == mcp.MethodResourcesSubscribe || ex.method == mcp.MethodResourcesUnsubscribe {
		return false
	}
	return !ex.isHousekeeping() && ex.method != mcp.MethodInitialize && ex.method != mcp.MethodServerDiscover
}

// weigh settles what an HTTP error says about a request that acts.
func (c *Conn) weigh(ctx context.Context, ex *Exchange, err error) error {
	if unproven, ok := errors.AsType[*unprovenError](err); ok && ex.foreign.Load() {
		ex.markSent() // What this connection is told says nothing of another.
		return unproven.status
	}
	if answer, ok := errors.AsType[*answerError](err); ok && answer.aboutSession {
		_, _ = c.tryHarmless(ctx, false) // If the session has ended, the next call is to have a new one.
	}
	unproven, ok := errors.AsType[*unprovenError](err)
	if !ok || !ex.acts() {
		return err
	}
	harmless, refusal := c.tryHarmless(ctx, true)
	proven := harmless.redirected.Load()
	if unproven.status.code >= http.StatusBadRequest {
		// The end of an SSE stream has no status: it may have come after the call had run.
		listing, refused := errors.AsType[*unprovenError](refusal)
		proven = refused && listing.status.form == unproven.status.form && KindOf(refusal) == KindOf(err)
	}
	if proven {
		return err
	}
	ex.markSent()
	return unproven.status
}

func (c *Conn) tryHarmless(ctx context.Context, proves bool) (*Exchange, error) {
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	ex := c.OwnExchange(mcp.MethodToolsList, nil)
	ex.proves = proves
	_, err := c.Do(ctx, ex)
	return ex, err
}
