// Package keep is the gate's side of package delivery. It runs a router's request to its end whatever
// becomes of the connection, and keeps the reply until the router has it.
package keep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// Keeper stands before the handler that forwards requests. Those without a ticket pass through it.
type Keeper struct {
	next   http.Handler
	budget *budget.Budget
	table  *table
}

// New returns a keeper. In dir, if that is set, it notes the actions that must not run again after a
// restart, and keeps the replies that memory has no room for.
func New(next http.Handler, dir string) *Keeper {
	return &Keeper{next: next, budget: &budget.Budget{Dir: dir}, table: newTable(dir)}
}

func (k *Keeper) ServeHTTP(w http.ResponseWriter, r *http.Request) { k.ServeFor("", w, r) }

// ServeFor is ServeHTTP for one of several owners, none of whom can reach another's deliveries.
func (k *Keeper) ServeFor(owner string, w http.ResponseWriter, r *http.Request) {
	if received := r.Header[delivery.ReceivedHeader]; received != nil {
		delete(r.Header, delivery.ReceivedHeader)
		ids := strings.Split(received[0], ",")
		for i, id := range ids {
			ids[i] = owned(owner, id)
		}
		k.table.release(ids)
	}
	ticket := delivery.Take(r.Header)
	ticket.ID = owned(owner, ticket.ID)
	ticket.Once = owned(owner, ticket.Once)
	ticket.Replaces = owned(owner, ticket.Replaces)
	switch {
	case ticket.ID == "":
		w.Header()[delivery.GateHeader] = k.table.currentName()
		k.next.ServeHTTP(w, r)
	case r.Method == http.MethodPost:
		k.deliver(w, r, ticket)
	default:
		k.inquire(w, r, ticket)
	}
}

// ownerEnd cannot be in a header, so no name that a request gives passes for another owner's.
const ownerEnd = "\n"

func owned(owner, name string) string {
	if owner == "" || name == "" {
		return name
	}
	return owner + ownerEnd + name
}

// asGiven is the inverse of owned.
func asGiven(name string) string { return name[strings.LastIndex(name, ownerEnd)+1:] }

// deliver takes the whole request before the server gets any of it, so that one which was cut has not run.
func (k *Keeper) deliver(w http.ResponseWriter, r *http.Request, ticket delivery.Ticket) {
	body := k.budget.Spool()
	defer body.Close()
	if err := frame.Receive(w, r, client.MaxMessageBytes, body); err != nil {
		k.refuse(w, err)
		return
	}
	ctx, cancel := detached(r.Context(), ticket.Timeout)
	defer cancel()
	fresh := newReply(ticket, cancel, k.budget, k.table.makeRoom)
	found := k.table.admit(ticket, fresh)
	if found.reply == fresh {
		k.run(w, r, withBody(r.WithContext(ctx), body), body, found)
	} else {
		k.answer(w, r, found, ticket.Offset)
	}
}

func (k *Keeper) refuse(w http.ResponseWriter, cause error) {
	status := http.StatusServiceUnavailable
	if errors.Is(cause, frame.ErrTooLarge) {
		status = http.StatusRequestEntityTooLarge
	}
	w.Header()[delivery.GateHeader] = k.table.currentName()
	w.Header().Set(frame.UndeliveredHeader, "true")
	problem.Write(w, status, fmt.Sprintf("the gate could not take the request, which did not run: %v", cause))
}

// detached returns a context that does not end with the router's connection.
func detached(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	// The router's own clock should be first, so that the error is its "timed out".
	const slack = time.Second
	if timeout <= 0 {
		return context.WithCancel(context.WithoutCancel(ctx))
	}
	return context.WithTimeout(context.WithoutCancel(ctx), timeout+slack)
}

func withBody(r *http.Request, body *budget.Spool) *http.Request {
	r.ContentLength, r.TransferEncoding = int64(body.Len()), nil
	r.Body = io.NopCloser(io.NewSectionReader(body, 0, r.ContentLength))
	if body.Len() <= budget.Small {
		whole, _ := body.Bytes() // So few are in memory.
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(whole)), nil }
	}
	return r
}

// run forwards a request. The server's reply never waits for the router, whose connection may be dead.
func (k *Keeper) run(w http.ResponseWriter, r, forwarded *http.Request, body io.ReaderAt, found finding) {
	reply := found.reply
	defer k.table.leave(reply)
	w.Header()[delivery.GateHeader] = found.gate

	// A short reply that comes at once, as most do, is sent from this goroutine when it is whole.
	var sent chan bool
	reply.stream = func() {
		sent = make(chan bool, 1)
		go func() { sent <- reply.sendTo(r.Context(), w, 0) }()
	}
	whole := k.forward(reply, forwarded)
	cancelled := forwarded.Context().Err() != nil && (!whole || reply.now().status == http.StatusBadGateway)
	k.table.finish(reply, whole)
	if cancelled {
		k.withdraw(forwarded, body)
	}

	if sent == nil {
		whole = reply.sendTo(r.Context(), w, 0)
	} else {
		whole = <-sent
	}
	if !whole {
		panic(http.ErrAbortHandler)
	}
}

// forward reports whether the reply is whole.
func (k *Keeper) forward(w http.ResponseWriter, r *http.Request) (whole bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // It is net/http's sentinel.
			panic(cause)
		}
	}()
	k.next.ServeHTTP(w, r)
	return true
}

// inquire serves the requests that are about an earlier one.
func (k *Keeper) inquire(w http.ResponseWriter, r *http.Request, ticket delivery.Ticket) {
	found := k.table.find(ticket, r.Method != http.MethodHead)
	if reply := found.reply; reply != nil {
		switch {
		case r.Method == http.MethodDelete:
			k.table.release([]string{reply.id})
			found.fate = delivery.Cancelled
		case r.Method == http.MethodHead && reply.isAheadOf(ticket.Offset):
			found.fate = delivery.Ahead
		case r.Method == http.MethodHead:
			found.fate = delivery.Level
		}
	}
	k.answer(w, r, found, ticket.Offset)
}

// answer sends what was found: a fate, or else the reply.
func (k *Keeper) answer(w http.ResponseWriter, r *http.Request, found finding, offset int64) {
	offset = max(offset, 0)
	w.Header()[delivery.GateHeader] = found.gate
	if found.reply != nil {
		defer k.table.leave(found.reply)
		if found.fate == "" {
			found.fate = found.reply.fateAt(offset)
		}
	}
	if found.fate != "" {
		w.Header().Set(delivery.FateHeader, string(found.fate))
		problem.Write(w, http.StatusConflict, "the delivery is "+string(found.fate))
	} else if !found.reply.sendTo(r.Context(), w, offset) {
		panic(http.ErrAbortHandler)
	}
}

// Linger gives routers a moment to come back for the replies that have only just been sent.
// It waits until the deadline for those that a router is still taking.
func (k *Keeper) Linger(ctx context.Context, deadline time.Time) {
	const moment, step = 2 * time.Second, 20 * time.Millisecond
	for end := time.Now().Add(moment); ctx.Err() == nil; time.Sleep(step) {
		now := time.Now()
		expected := now.Before(end) && k.table.owesSince(now.Add(-moment))
		sending := now.Before(deadline) && k.table.sending()
		if !expected && !sending {
			return
		}
	}
}

// Close cancels the requests under way, and lets go of every reply.
func (k *Keeper) Close() { k.table.close() }
