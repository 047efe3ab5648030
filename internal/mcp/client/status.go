package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// maxRetryAfter bounds how long a server can have us stay away.
const maxRetryAfter = 10 * time.Minute

// maxErrorBytes is how much is read of an HTTP error.
const maxErrorBytes = 64 << 10

// judge reads an HTTP error. It marks the exchange as sent, unless the response proves otherwise or is
// an *unprovenError.
func (w *wire) judge(resp *http.Response, ex *Exchange, inSession bool) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	answer, _ := jsonrpc.ParseMended(body)
	status, code := w.statusError(resp, body), resp.StatusCode
	if resp.Header.Get(frame.UndeliveredHeader) != "" {
		switch code {
		case http.StatusNotFound:
			if ex != nil && ex.foreign.Load() {
				break // The session that has ended is another connection's.
			}
			return errUnknownSession
		case http.StatusUnauthorized, http.StatusRequestEntityTooLarge:
			return &fault{status, Refused} // Waiting would not help.
		}
		return &fault{status, Unreachable}
	}

	sessionGone := inSession && saysSessionGone(resp, body, answer.Error)
	answered := ex != nil && (string(answer.ID) == string(ex.ID()) || ex.foreign.Load() && answer.ID != nil)
	switch {
	case answered && ex.acts():
		ex.markSent()
		return &answerError{answer.Error, status, sessionGone}
	case sessionGone && ex.acts() && code >= http.StatusInternalServerError && string(body) != noStream:
		ex.markSent() // The call itself may have been the end of the session.
		return &answerError{nil, status, true}
	case sessionGone:
		return &unprovenError{errUnknownSession, status}
	case answered && answer.Error != nil && (code == http.StatusBadRequest || code == http.StatusNotFound):
		return answer.Error // In MCP's own terms, such as the revisions that it speaks.
	case code == http.StatusTooManyRequests && status.retryAfter > 0:
		return &unprovenError{&fault{status, Throttled}, status}
	case code < http.StatusInternalServerError && code != http.StatusRequestTimeout:
		return &unprovenError{&fault{status, Refused}, status}
	}
	ex.markSent()
	return status
}

// RetryAfter returns how long the server asked us to wait when it gave err, or zero.
func RetryAfter(err error) time.Duration {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.retryAfter
	}
	return 0
}

// StatusOf returns the HTTP status with which a request failed, or zero.
func StatusOf(err error) int {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code
	}
	return 0
}

func retryAfter(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	} else {
		return 0
	}
	return min(max(wait, 100*time.Millisecond), maxRetryAfter)
}

// statusError is an HTTP error, with the server's reason where it gives a short one.
type statusError struct {
	code       int
	source     string
	reason     string
	retryAfter time.Duration
	form       form
	// step is what to do about a demand for OAuth.
	step string
}

func (w *wire) statusError(resp *http.Response, body []byte) *statusError {
	err := &statusError{code: resp.StatusCode, source: w.address, retryAfter: retryAfter(resp.Header.Get("Retry-After"))}
	err.form, err.step = formOf(resp, body), w.oauthStep(resp)
	if err.Is(ErrUnauthorized) {
		return err // Such a body tends to quote a part of the token.
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain") {
		err.reason = string(body)
	}
	for _, reason := range gjson.GetManyBytes(body, "detail", "error", "error.message") {
		if reason.Type == gjson.String {
			err.reason = reason.Str
		}
	}
	err.reason = w.opts.Credentials.redactor.Text(err.reason)
	return err
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%d from %s", e.code, e.source)
	if reason := strings.TrimSpace(e.reason); reason != "" {
		text += fmt.Sprintf(" (%.200q)", reason)
	}
	if e.step != "" {
		text += ": " + e.step
	}
	return text
}

func (e *statusError) Is(target error) bool {
	return target == ErrUnauthorized && e.code == http.StatusUnauthorized
}
