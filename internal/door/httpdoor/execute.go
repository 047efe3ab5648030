package httpdoor

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/batches"
)

var errTooLarge = fmt.Errorf("the request is larger than %d MiB", MaxRequestBytes>>20)

func (d *door) execute(w http.ResponseWriter, r *http.Request) {
	body, claim, err := frame.Admit(w, r, MaxRequestBytes, d.router.Budget())
	request, err := requestIn(body, err)
	if name, bad := lease.NameIn(r.URL); err == nil && (name != "" || bad != nil) {
		err = errLeaseInQuery
	}
	var keyed keying
	if err == nil {
		keyed, err = d.keyingOf(r.Header)
	}
	batch := request.Batch()
	batch.Caller = router.CallerOf(router.HTTPDoor, r)
	if err != nil {
		claim.Close()
		reason := router.Invalid
		if errors.Is(err, budget.ErrOverloaded) {
			reason = router.Overloaded
		}
		// One line for all its commands, so that refusing stays cheap.
		batch.Commands = []router.Command{{}}
		d.router.Refuse(batch, reason, err)
		turnAway(w, err)
		return
	}
	if keyed.Key != "" {
		keyed.Batch = batch
		d.executeKeyed(w, r, keyed, claim)
		return
	}
	defer claim.Close()
	results := claim.Spool()
	defer results.Close()
	out := d.newReply(w, wantsEvents(r))
	batch.Progress = out.progress()
	out.expectOK()
	if err := d.run(budget.With(r.Context(), claim), batch, results); err != nil {
		out.refuse(err)
		return
	}
	results.Force([]byte(out.ending("")))
	defer frame.Cork(r, results.Len())()
	out.finish(http.StatusOK, results)
}

// run leaves nothing of a batch in memory but its reply, so that the caller may take that at any pace.
func (d *door) run(ctx context.Context, batch router.Batch, reply *budget.Spool) error {
	claim := budget.From(ctx)
	defer claim.Release()
	defer claim.Recycle()
	reply.Force([]byte(`{"results":`))
	defer reply.Force([]byte("}"))
	return d.router.ExecuteTo(ctx, batch, reply)
}

// requestIn takes the outcome of reading a body.
func requestIn(body []byte, err error) (Request, error) {
	switch {
	case errors.Is(err, budget.ErrOverloaded):
		return Request{}, err
	case errors.Is(err, frame.ErrTooLarge):
		return Request{}, errTooLarge
	case err != nil:
		return Request{}, fmt.Errorf("cannot read the request: %w", err)
	}
	request, err := ParseRequest(body)
	if err == nil && request.AgentName == "" {
		err = errors.New(`"agent_name" is missing`)
	}
	return request, err
}

// turnAway refuses a batch of which this request has run nothing. A 503 alone does not prove that.
func turnAway(w http.ResponseWriter, err error) {
	if statusOf(err) == http.StatusServiceUnavailable {
		w.Header().Set(frame.UndeliveredHeader, "true")
	}
	refuse(w, err)
}

func refuse(w http.ResponseWriter, err error) {
	if status := statusOf(err); status == http.StatusServiceUnavailable {
		frame.RefuseForNow(w, err.Error())
	} else {
		problem.Write(w, status, err.Error())
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errTooLarge), errors.Is(err, errTooManyCommands):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, router.ErrNoComputer), errors.Is(err, batches.ErrUnknown):
		return http.StatusNotFound
	case errors.Is(err, batches.ErrGone):
		return http.StatusGone
	case errors.Is(err, batches.ErrOtherStore):
		return http.StatusPreconditionFailed
	case errors.Is(err, batches.ErrOtherBatch):
		return http.StatusUnprocessableEntity
	case errors.Is(err, batches.ErrStorage):
		return http.StatusInsufficientStorage
	case errors.Is(err, router.ErrBusy), errors.Is(err, router.ErrClosed), errors.Is(err, budget.ErrOverloaded),
		errors.Is(err, batches.ErrHandover),
		errors.Is(err, router.ErrRevoked): // A client would take a 4xx for proof that nothing has run.
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}
