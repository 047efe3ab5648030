package broker

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/broker/books"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
)

const (
	// whyEvery is how often a waiting holder's reason is looked at. To wake them all at each change of a long queue
	// would cost the square of its length.
	whyEvery = 200 * time.Millisecond
	// endPatience is how long an end waits for its gate, so that it is not lost if this broker is.
	endPatience = 500 * time.Millisecond
	// maxParamsBytes bounds what the books keep of one request.
	maxParamsBytes = 8 << 10
)

// serve decodes the params of a lease method, and encodes its result.
func serve[Params, Result any](
	ctx context.Context, r *server.Request, method func(context.Context, *server.Request, Params) (Result, error),
) (json.RawMessage, error) {
	var params Params
	if len(r.RawParams) > maxParamsBytes {
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS,
			"the params of %s are larger than %d KiB", r.Method, maxParamsBytes>>10)
	}
	if err := json.Unmarshal(r.RawParams, &params); err != nil && len(r.RawParams) > 0 {
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "the params are not those of %s: %v", r.Method, err)
	}
	result, err := method(ctx, r, params)
	if err != nil {
		return nil, err
	}
	encoded, _ := json.Marshal(result) // The protocol's types always encode.
	if r.Stateless {
		return rawjson.ParseObject(encoded).With("resultType", complete).JSON(), nil
	}
	return encoded, nil
}

func (s *service) take(ctx context.Context, r *server.Request, take lease.Take) (lease.Taken, error) {
	if take.Holder.Name == "" && !s.at.Shared {
		return lease.Taken{}, jsonrpc.Errorf(mcp.INVALID_PARAMS, "a lease needs a holder: set holder.name")
	}
	b := s.broker
	var request *books.Request
	var why string
	var err error
	b.with(func() {
		if request, err = b.books.Take(s.at, take); err == nil {
			why = b.books.Why(request)
		}
	})
	if err != nil {
		return lease.Taken{}, undelivered(err)
	}

	progress := progress{to: r}
	ticker := time.NewTicker(whyEvery)
	defer ticker.Stop()
	for {
		progress.report(why)
		select {
		case <-request.Done:
			if errors.Is(request.Err, books.ErrWithdrawn) {
				return lease.Taken{}, jsonrpc.Errorf(lease.WithdrawnCode, "%v", request.Err)
			}
			taken := request.Taken
			if taken.Grant != nil {
				taken.Grant = taken.Grant.ForAnyRouter()
			}
			return taken, undelivered(request.Err)
		case <-ticker.C:
			b.with(func() { why = b.books.Why(request) })
			continue
		case <-ctx.Done():
		case <-r.Carrier.Context().Done(): // In a session, to hang up does not end ctx.
		}
		b.with(func() { b.books.Leave(request) })
		return lease.Taken{}, undelivered(context.Canceled)
	}
}

// progress tells a holder why it waits, if it has asked for that.
type progress struct {
	to      *server.Request
	last    string
	reports int
}

func (p *progress) report(why string) {
	token := p.to.Meta.Get("progressToken")
	if token == nil || why == "" || why == p.last {
		return
	}
	p.last = why
	p.reports++
	p.to.Client.Notify(mcp.MethodNotificationProgress, rawjson.Object{
		{Key: "progressToken", Value: token},
		{Key: "progress", Value: json.RawMessage(strconv.Itoa(p.reports))},
		{Key: "message", Value: rawjson.String(why)},
	}.JSON())
}

func (s *service) find(_ context.Context, _ *server.Request, holder lease.Holder) (lease.Taken, error) {
	var found lease.Taken
	var err error
	s.broker.with(func() { found.Grant, err = s.broker.books.Find(s.at, holder) })
	if found.Grant != nil {
		found.Grant = found.Grant.ForAnyRouter()
	}
	return found, undelivered(err)
}

var errNoID = jsonrpc.Errorf(mcp.INVALID_PARAMS, "name the lease: set id")

func (s *service) check(_ context.Context, _ *server.Request, asked lease.End) (lease.End, error) {
	if asked.ID == "" {
		return asked, errNoID
	}
	var err error
	s.broker.with(func() { asked.Cause, err = s.broker.books.Check(s.at.Pool, asked.ID) })
	return asked, undelivered(err)
}

func (s *service) end(ctx context.Context, _ *server.Request, end lease.End) (lease.Nothing, error) {
	var err error
	if end.Waiting != nil {
		s.broker.with(func() { err = s.broker.books.Withdraw(s.at, *end.Waiting) })
		return lease.Nothing{}, undelivered(err)
	}
	if end.ID == "" {
		return lease.Nothing{}, errNoID
	}
	var confirmed <-chan struct{}
	s.broker.with(func() { confirmed, err = s.broker.books.End(s.at, end) })
	if confirmed != nil {
		select {
		case <-confirmed:
		case <-time.After(endPatience):
		case <-ctx.Done():
		case <-s.broker.life.Done():
			err = books.ErrStopped // The next broker will find the lease at its gate.
		}
	}
	return lease.Nothing{}, undelivered(err)
}

func (s *service) list(context.Context, *server.Request, lease.Nothing) (list lease.List, err error) {
	s.broker.with(func() { list, err = s.broker.books.List(s.at) })
	return list, undelivered(err)
}
