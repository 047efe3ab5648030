package upstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

// ErrRetired says that a call was not sent because its server had been retired.
var ErrRetired = errors.New("the server was removed before the command was sent")

var errCannotReset = advice.Errorf(`it keeps one set of files for all computers, so "reset: true" cannot keep them apart, `+
	`and the command was not sent: %s, or make the server a pool`, advice.RemoveReset)

var errQueueFull = advice.Errorf(
	`%d commands are waiting for it already, so this one was not sent: try again later, or %s`,
	maxWaiting, advice.RaiseMaxConcurrency)

// unknownOutcomeError is a call that left and whose reply never came.
type unknownOutcomeError struct{ cause error }

func (e *unknownOutcomeError) Error() string { return e.cause.Error() + "; the command may have run" }
func (e *unknownOutcomeError) Unwrap() error { return e.cause }

// MayHaveRun reports whether err is of a call that left and whose reply never came.
func MayHaveRun(err error) bool {
	_, ok := errors.AsType[*unknownOutcomeError](err)
	return ok
}

// Overloaded reports whether err is of a call that found no room to wait in.
func Overloaded(err error) bool { return errors.Is(err, errQueueFull) }

// downError is a server that stayed away for all of a command's connect_timeout.
type downError struct {
	waited time.Duration
	cause  error
}

func (e *downError) Error() string { return e.Unwrap().Error() }

func (e *downError) Unwrap() error {
	if e.cause == nil {
		return advice.Errorf("no answer within %s, so the command was not sent: if it starts slowly, %s",
			e.waited, advice.RaiseConnectTimeout)
	}
	return fmt.Errorf("%w; waited %s, and the command was not sent", e.cause, e.waited)
}

// StayedDown reports whether err is of a call that waited for its server in vain. A refusal in its chain is
// that of a greeting, and not of the call.
func StayedDown(err error) bool {
	_, ok := errors.AsType[*downError](err)
	return ok
}

func notSent(ctx context.Context) error {
	return fmt.Errorf("%w before the command was sent", client.Ended(ctx))
}

func isRefusal(err error) bool { return client.KindOf(err) == client.Refused }

// Left reports whether err is of a call that has reached its server, or may have.
func Left(err error) bool { return MayHaveRun(err) || errors.Is(err, client.ErrDropped) }

// CauseOf returns a call's error without its words on the command, for a call that carried none.
func CauseOf(err error) error {
	if unknown, ok := errors.AsType[*unknownOutcomeError](err); ok {
		return unknown.cause
	}
	down, ok := errors.AsType[*downError](err)
	switch {
	case !ok:
		return err
	case down.cause == nil:
		return fmt.Errorf("no answer within %s", down.waited)
	}
	return down.cause
}
