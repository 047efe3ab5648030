package client

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// maxDeliveries bounds those of one exchange, each of which a gate has said that it did not run.
const maxDeliveries = 1000

var (
	errNotDelivered = &fault{errors.New("the request did not reach its gate"), Unreachable}
	errBrokeOff     = errors.New("the server's reply broke off, or the command was cancelled at its gate")

	deliveryPrefix = rand.Text()[:16] + "-"
	lastDelivery   atomic.Int64
)

// courier takes one delivery to a gate, and is then the body of the reply. Where a connection is cut, it
// fetches the rest over another.
type courier struct {
	wire   *wire
	ex     *Exchange
	ctx    context.Context
	ticket delivery.Ticket
	// gate is the one that has answered.
	gate string

	leg *leg
	// offset is the ticket's, and heard is when the gate last showed that it has the delivery, in Unix nanoseconds.
	offset, heard atomic.Int64
	ended, whole  bool
	// failure is why the rest of the reply cannot be had.
	failure error
}

// deliver is wire.do for a request that acts, to a server behind a gate.
func (w *wire) deliver(ctx context.Context, r request) (*http.Response, error) {
	if r.ex.recovers {
		c := w.newCourier(ctx, r.ex, r.ex.Once.Last.Ticket)
		return c.open(c.fetch(errors.New("the router restarted")))
	}
	began := time.Now()
	for range maxDeliveries {
		ticket := delivery.Ticket{ID: deliveryPrefix + strconv.FormatInt(lastDelivery.Add(1), 36), Gates: w.gates.names()}
		if ticket.Gates == nil {
			break
		}
		if deadline, ok := ctx.Deadline(); ok {
			ticket.Timeout = time.Until(deadline)
		}
		r.ex.Once.stamp(&ticket)
		r.ex.Once.note(Attempt{Ticket: ticket})

		c := w.newCourier(ctx, r.ex, ticket)
		resp, err := c.open(c.post(r, time.Since(began)))
		if !errors.Is(err, errNotDelivered) || ctx.Err() != nil {
			return resp, err
		}
		r.header = r.header.Clone() // The transport may still be reading it.
	}
	return nil, errNotDelivered
}

func (w *wire) newCourier(ctx context.Context, ex *Exchange, ticket delivery.Ticket) *courier {
	c := &courier{wire: w, ex: ex, ctx: ctx, ticket: ticket}
	c.offset.Store(delivery.NothingYet)
	return c
}

// post returns the start of the reply, or a refusal of something that stands before the gate's keeper.
// The time that earlier deliveries have wasted is granted to this one, in case the way is only slow.
func (c *courier) post(r request, wasted time.Duration) (*http.Response, error) {
	c.ticket.AddTo(r.header)
	c.leg = c.startLeg(wasted + time.Duration(r.body.size())*time.Second/slowestUpload)
	resp, err := c.wire.roundTrip(c.leg.ctx, r)
	switch {
	case err != nil && !c.ex.Sent():
		return nil, err
	case err != nil:
	case fateOf(resp) != "":
		_ = resp.Body.Close()
		if fateOf(resp) == delivery.Unknown {
			c.wire.gates.hear(resp, true)
			return nil, errNotDelivered
		}
		c.ex.markSent()
		return nil, errorOf(fateOf(resp))
	case resp.StatusCode == http.StatusRequestEntityTooLarge && resp.Header[delivery.GateHeader] == nil && c.wire.gates.alone():
		resp.Header.Set(frame.UndeliveredHeader, "true") // It is a proxy's, since the gate signs all that it answers.
		return resp, nil
	case resp.StatusCode < http.StatusInternalServerError, resp.Header[delivery.IDHeader] != nil,
		resp.Header[frame.UndeliveredHeader] != nil:
		return resp, nil
	default:
		// A proxy on the way has lost its connection.
		_ = resp.Body.Close()
		err = c.wire.statusError(resp, nil)
	}
	c.ex.markSent()
	return c.fetch(err)
}

// open makes the courier a response's body, if that is a reply which the gate keeps.
func (c *courier) open(resp *http.Response, err error) (*http.Response, error) {
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	c.leg.body = resp.Body
	c.offset.Store(0)
	c.gate = resp.Header.Get(delivery.GateHeader)
	c.ex.answeredTo = resp.Header.Get(delivery.IDHeader)
	if c.ex.answeredTo == "" {
		c.leg.unkept.Store(true)
	} else if c.ex.answeredTo != c.ticket.ID {
		c.ex.foreign.Store(true)
	}
	// The status decides now, as it does where no connection was cut.
	c.ex.sent.Store(false)
	resp.Body = c
	return resp, nil
}

func fateOf(resp *http.Response) delivery.Fate {
	return delivery.Fate(resp.Header.Get(delivery.FateHeader))
}

func errorOf(fate delivery.Fate) error {
	switch fate {
	case delivery.Dropped:
		return ErrDropped
	case delivery.Broken:
		return errBrokeOff
	}
	return errDoubtful
}

func (c *courier) Read(p []byte) (int, error) {
	for c.failure == nil {
		n, err := c.leg.Read(p)
		c.offset.Add(int64(n))
		c.whole = errors.Is(err, io.EOF)
		switch {
		case err == nil, c.whole, c.ex.answeredTo == "", c.ctx.Err() != nil:
			return n, err
		case n > 0:
			return n, nil // The next read meets the error again.
		}
		resp, err := c.fetch(err) //nolint:bodyclose // The leg closes it.
		c.failure = err
		if err == nil {
			c.leg.body = resp.Body
		}
	}
	return 0, c.failure
}

// finish is Close for a reply whose response has arrived, and returns what is left of its stream.
func (c *courier) finish() io.ReadCloser {
	rest := c.leg
	rest.unkept.Store(true)
	c.leg, c.whole = nil, true
	_ = c.Close()
	return rest
}

// Close tells the gate that the reply has arrived, or else that nobody wants it.
func (c *courier) Close() error {
	if c.ended {
		return nil
	}
	c.ended = true
	c.leg.end()
	id := c.ex.answeredTo
	switch {
	case c.whole && id == "", id == "" && !c.ex.Sent():
	case c.whole && c.ex.Once != nil:
		c.ex.Once.settle = func() { c.wire.gates.owe(receipt{c.gate, id}) }
	case c.whole:
		c.wire.gates.owe(receipt{c.gate, id})
	case errors.Is(context.Cause(c.ctx), ErrLeft):
		c.wire.leftCalls.Store(true)
	case c.ctx.Err() == nil && id == "":
		c.cancelLater() // The search for its gate has just failed.
	case !c.cancel(context.WithoutCancel(c.ctx)):
		c.cancelLater()
	}
	return nil
}

// cancel reports whether the gate that has the delivery, if any does, has been told.
func (c *courier) cancel(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, courtesyTimeout)
	defer cancel()
	unasked := slices.Clone(c.ticket.Gates)
	for range triesPerGate * len(unasked) {
		resp, err := c.wire.ask(ctx, http.MethodDelete, c.ticket)
		if err != nil {
			return false
		}
		_ = resp.Body.Close()
		if fateOf(resp) == "" {
			return false
		}
		unasked = withoutSender(unasked, resp)
		if fateOf(resp) == delivery.Cancelled || len(unasked) == 0 {
			return true
		}
	}
	return true // Only other gates answer, so that one is gone.
}

// cancelLater keeps trying for a gate that is out of reach. After that, a later request takes the word along.
func (c *courier) cancelLater() {
	for _, gate := range c.ticket.Gates {
		c.wire.gates.owe(receipt{gate, c.ticket.ID})
	}
	c.wire.background(func(ctx context.Context) {
		ctx, stop := context.WithTimeout(ctx, partitionPatience)
		defer stop()
		for told := c.cancel(ctx); !told && idle.Sleep(ctx, lastFetchPause) == nil; {
			told = c.cancel(ctx)
		}
	})
}

func withoutSender(gates []string, resp *http.Response) []string {
	return slices.DeleteFunc(gates, func(name string) bool { return name == resp.Header.Get(delivery.GateHeader) })
}

// ask makes a request about a delivery. It names no session or instance, which a server without a gate
// would end at a DELETE.
func (w *wire) ask(ctx context.Context, method string, ticket delivery.Ticket) (*http.Response, error) {
	header := w.opts.Credentials.load().header.Clone()
	ticket.AddTo(header)
	// Only a new connection can lead to another replica.
	return w.roundTrip(ctx, request{method: method, url: w.postURL(), header: header, last: len(ticket.Gates) > 1})
}
