package keep

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// reply is a server's response to one delivery. It is the http.ResponseWriter of the forwarded request,
// and any number of routers may read it meanwhile and afterwards.
type reply struct {
	id, once string
	cancel   context.CancelFunc
	// makeRoom drops another reply, and reports whether there was one.
	makeRoom func() bool
	// stream is called once, when it turns out that the reply is long in coming or large.
	stream func()

	// draft is the header until there is a status.
	draft http.Header
	body  *budget.Spool

	mu sync.Mutex
	progress
	// grown, if set, is closed at the next change of progress.
	grown chan struct{}

	// The table's mu guards these.
	shelf    *shelf
	place    *list.Element
	ended    time.Time
	readers  int
	received bool
}

// progress is how much of a reply the gate has.
type progress struct {
	status int
	header http.Header
	size   int64
	done   bool
	// fate says why a reply that is done is not whole.
	fate delivery.Fate
}

func newReply(ticket delivery.Ticket, cancel context.CancelFunc, memory *budget.Budget, makeRoom func() bool) *reply {
	return &reply{
		id: ticket.ID, once: ticket.Once, cancel: cancel, makeRoom: makeRoom,
		body: memory.Spool(),
	}
}

func (r *reply) Header() http.Header {
	if r.draft == nil {
		r.draft = http.Header{}
	}
	return r.draft
}

func (r *reply) WriteHeader(status int) {
	if status >= http.StatusOK && r.now().status == 0 {
		r.advance(func(p *progress) { p.status, p.header = status, r.draft })
		r.draft = nil
	}
}

func (r *reply) Write(data []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	err := r.body.Append(data)
	for errors.Is(err, budget.ErrNoRoom) && r.makeRoom() {
		err = r.body.Append(data)
	}
	if err != nil {
		r.advance(func(p *progress) { p.fate = delivery.Dropped })
		return 0, err
	}
	size := r.body.Len()
	r.advance(func(p *progress) { p.size = int64(size) })
	if size > budget.Small {
		r.Flush()
	}
	return len(data), nil
}

// Flush and Write are never called at the same time.
func (r *reply) Flush() {
	if stream := r.stream; stream != nil {
		r.stream = nil
		stream()
	}
}

func (r *reply) end(whole bool) {
	r.WriteHeader(http.StatusOK)
	r.advance(func(p *progress) {
		p.done = true
		if !whole {
			p.fate = cmp.Or(p.fate, delivery.Broken)
		}
	})
}

func (r *reply) advance(change func(*progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
	if r.grown != nil {
		close(r.grown)
		r.grown = nil
	}
}

func (r *reply) now() progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.progress
}

func (p progress) isAheadOf(offset int64) bool { return p.done || p.status != 0 && p.size > offset }

func (r *reply) isAheadOf(offset int64) bool { return r.now().isAheadOf(offset) }

// fateAt says why nothing follows an offset, or returns "".
func (r *reply) fateAt(offset int64) delivery.Fate {
	if now := r.now(); now.done && offset >= now.size {
		return now.fate
	}
	return ""
}

// await returns when the gate has more than offset, or else false.
func (r *reply) await(ctx context.Context, offset int64) (progress, bool) {
	for {
		r.mu.Lock()
		now := r.progress
		if now.isAheadOf(offset) {
			r.mu.Unlock()
			return now, true
		}
		if r.grown == nil {
			r.grown = make(chan struct{})
		}
		grown := r.grown
		r.mu.Unlock()
		select {
		case <-grown:
		case <-ctx.Done():
			return now, false
		}
	}
}

// sendTo writes the reply from an offset on, as it arrives. It reports whether w got all of a whole reply.
func (r *reply) sendTo(ctx context.Context, w http.ResponseWriter, offset int64) bool {
	now, ok := r.await(ctx, delivery.NothingYet)
	if !ok {
		return false
	}
	maps.Copy(w.Header(), now.header)
	w.Header()[delivery.IDHeader] = []string{asGiven(r.id)}
	if now.done && now.fate == "" {
		w.Header().Set("Content-Length", strconv.FormatInt(max(now.size-offset, 0), 10))
	} else if offset > 0 {
		w.Header().Del("Content-Length")
	}
	w.WriteHeader(now.status)

	for ; ok; now, ok = r.await(ctx, offset) {
		if !r.copyTo(ctx, w, offset, now) {
			return false
		}
		if now.done {
			return now.fate == ""
		}
		offset = max(offset, now.size)
	}
	return false
}

// copyTo sends what the gate has from an offset on. Only the end of a whole reply is left for w to flush.
func (r *reply) copyTo(ctx context.Context, w http.ResponseWriter, from int64, now progress) bool {
	buffer, to := frame.Buffers.Get(), now.size
	defer frame.Buffers.Put(buffer)
	if to-from >= int64(len(buffer)) {
		defer drain.Cork(ctx)()
	}
	for from < to {
		n, err := r.body.ReadAt(buffer[:min(int64(len(buffer)), to-from)], from)
		if err != nil {
			return false
		}
		if _, err := frame.Patient(w, int(to)).Write(buffer[:n]); err != nil {
			return false
		}
		from += int64(n)
	}
	return now.done && now.fate == "" || http.NewResponseController(w).Flush() == nil
}
