package leases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

const (
	// answerTimeout is how long a gate or the broker gets for what it knows by heart.
	answerTimeout = time.Second
	// listTimeout outlasts the replacement of a broker that is asked about its leases.
	listTimeout  = 10 * time.Second
	retakePause  = 50 * time.Millisecond
	inquiryPause = 250 * time.Millisecond
)

var errNoBroker = errors.New("no command has named its broker yet")

// ask makes one request by a connection's Call or Aside.
func ask[Answer, Params any](
	ctx context.Context, send func(context.Context, upstream.Call) (json.RawMessage, error), call upstream.Call, params Params,
) (Answer, error) {
	var answer Answer
	call.Arguments, _ = json.Marshal(params) // The protocol's types always encode.
	// The answer is no part of a command's result.
	reply, err := send(budget.With(ctx, nil), call)
	if err != nil {
		return answer, err
	}
	return answer, json.Unmarshal(reply, &answer)
}

// inquire is ask for what a broker can answer before any pod has run. It tries again for as long as patience lasts.
func inquire[Answer, Params any](
	ctx context.Context, pool Pool, method mcp.MCPMethod, params Params, patience time.Duration,
) (answer Answer, err error) {
	if pool.Broker == nil {
		return answer, errNoBroker
	}
	call := upstream.Call{Method: method, Timeout: max(patience, answerTimeout)}
	for began := time.Now(); ; {
		answer, err = ask[Answer](ctx, pool.Broker.Aside, call, params)
		if err == nil || errors.Is(err, client.ErrUnauthorized) || time.Since(began) >= patience {
			return answer, err
		}
		if idle.Sleep(ctx, inquiryPause) != nil {
			return answer, err
		}
	}
}

// take waits in the pool's queue, also through a restart of the broker, for the rest of connect_timeout.
func (c Command) take(ctx context.Context, after string, queued time.Time) (lease.Taken, error) {
	var why atomic.Pointer[string]
	var reports atomic.Int64
	call := upstream.Call{Method: lease.TakeMethod}
	call.Client.Progress = func(report upstream.Progress) {
		why.Store(&report.Message)
		if c.Progress != nil {
			// Progress must grow, and stay below what the tool will report.
			c.Progress(upstream.Progress{Progress: float64(reports.Add(1)) / 1e6, Message: report.Message})
		}
	}
	budget.From(ctx).Settle()
	cause := "its broker did not answer"
	for {
		waited := time.Since(queued)
		if waited >= c.Entry.ConnectTimeout {
			return lease.Taken{}, advice.Errorf("%s; waited %s, and the command was not sent: try again later, or %s",
				cause, c.Entry.ConnectTimeout, advice.RaiseConnectTimeout)
		}
		// A broker that is away says so itself before the call's time is up.
		call.ConnectTimeout = min(c.Entry.ConnectTimeout-waited, answerTimeout) / 2
		call.Timeout = c.Entry.ConnectTimeout - waited
		taken, err := ask[lease.Taken](ctx, c.Pool.Broker.Call, call, lease.Take{Holder: c.Holder, After: after, Waited: waited})
		switch reported := why.Swap(nil); {
		case err == nil && (taken.Grant == nil) != (taken.Ended == nil):
			if taken.Grant != nil {
				taken.Grant = taken.Grant.Trusting(c.Entry.CAFile)
			}
			return taken, nil
		case err == nil:
			return taken, errors.New("what is at its URL is not Saucer's broker, so the command was not sent")
		case ctx.Err() != nil:
			return taken, fmt.Errorf("%w while it waited for a lease, before the command was sent", client.Ended(ctx))
		case errors.Is(err, upstream.ErrRetired), errors.Is(err, client.ErrUnauthorized):
			return taken, err
		case isRefusal(err, lease.WithdrawnCode):
			name, _ := lease.SplitName(c.Holder.Name)
			return taken, fmt.Errorf("lease %s was ended while it waited, so the command was not sent", name)
		case isRefusal(err, mcp.INVALID_PARAMS, mcp.METHOD_NOT_FOUND), c.Pool.Broker.State().Phase == upstream.Unavailable:
			return taken, fmt.Errorf("it gave no lease, so the command was not sent: %s", c.causeOf(err))
		case reported != nil && errors.Is(err, context.DeadlineExceeded):
			cause = *reported
		case !errors.Is(err, context.DeadlineExceeded):
			cause = "its broker is away: " + c.causeOf(err)
		}
		_ = idle.Sleep(ctx, min(retakePause, c.Entry.ConnectTimeout-time.Since(queued))) // The next request notices.
	}
}

func (c Command) causeOf(err error) string { return advice.Text(upstream.CauseOf(err), c.Entry.Origin) }

func isRefusal(err error, codes ...int) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// check returns the cause of a lease's end, or nothing where the broker knows of none or is away.
func (p Pool) check(ctx context.Context, id string) lease.Cause {
	end, _ := inquire[lease.End](ctx, p, lease.CheckMethod, lease.End{ID: id}, 0)
	return end.Cause
}

// acknowledge has the broker forget a lease. If it is away, the holder's next Take does that.
func (p Pool) acknowledge(ctx context.Context, id string) {
	_, _ = inquire[lease.Nothing](ctx, p, lease.EndMethod, lease.End{ID: id, Cause: lease.Released}, 0)
}

// List returns the pool's leases and its queue, as far as they are of the entry's profile.
func (p Pool) List(ctx context.Context) ([]lease.Listed, error) {
	list, err := p.list(ctx, listTimeout)
	return list.Leases, err
}

// Survey is List with the pool's health. It does not wait for a broker that is away.
func (p Pool) Survey(ctx context.Context) (lease.List, error) { return p.list(ctx, 0) }

func (p Pool) list(ctx context.Context, patience time.Duration) (lease.List, error) {
	list, err := inquire[lease.List](ctx, p, lease.ListMethod, lease.Nothing{}, patience)
	if err != nil {
		return lease.List{}, p.away(err)
	}
	list.Leases = slices.DeleteFunc(list.Leases, func(l lease.Listed) bool { return l.Terms.Shared })
	return list, nil
}

// End ends the leases of the holders that are chosen, or their waiting, and reports whether there were any.
func (p Pool) End(ctx context.Context, chosen func(lease.Holder) bool) (found bool, err error) {
	listed, err := p.List(ctx)
	for _, l := range listed {
		if !chosen(l.Holder) {
			continue
		}
		end := lease.End{ID: l.ID, Cause: lease.Released}
		if l.ID == "" {
			end.Waiting = &l.Holder
		}
		if _, err := inquire[lease.Nothing](ctx, p, lease.EndMethod, end, listTimeout); err != nil {
			return true, p.away(err)
		}
		found = true
	}
	return found, err
}

func (p Pool) away(err error) error {
	return fmt.Errorf("the broker of pool %s did not answer: %s", p.Pool, err.Error())
}
