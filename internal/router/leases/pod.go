package leases

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

const (
	// The time between two looks at a lease, with calls under way and without.
	busyLook, quietLook = time.Second, 30 * time.Second
	// lastLooks is how often the gate of a lease that has ended may be silent before its calls are given up.
	lastLooks = 3
)

var errPodGone = errors.New("its pod went away during the call")

// pod is a lease in use, with the connections to its gate.
type pod struct {
	table *Table
	grant lease.Grant
	// taken is by this router's clock, unlike the grant's Since.
	taken time.Time
	// cutOff ends the calls under way.
	running context.Context
	cutOff  context.CancelCauseFunc
	doubt   chan struct{}
	// sent counts the commands that have left for it through this router, or may yet.
	sent atomic.Int64

	mu sync.Mutex
	// from is the pool as the latest command saw it.
	from  Pool
	parts map[string]*part
	calls int
	// used is when the last call ended.
	used  time.Time
	ended lease.Cause
}

// part is the connection to one part of the pod's server.
type part struct {
	conn     *upstream.Server
	settings upstream.Settings
}

func (t *Table) newPod(grant lease.Grant) *pod {
	p := &pod{table: t, grant: grant, taken: time.Now(), doubt: make(chan struct{}, 1), parts: map[string]*part{}}
	p.running, p.cutOff = context.WithCancelCause(context.Background())
	t.workers.Go(p.watch)
	return p
}

func (p *pod) cause() lease.Cause {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ended
}

func (p *pod) pool() Pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.from
}

func (p *pod) url() (string, error) {
	if p.table.opts.Reach == nil {
		return p.grant.URL, nil
	}
	return p.table.opts.Reach(p.grant.Place)
}

func (p *pod) run(ctx context.Context, command Command, call Call) (json.RawMessage, error) {
	if p.mayHaveIdled(command.Pool) {
		// A call that met its gate's exit could not be told from one that ran.
		p.look(ctx)
	}
	url, err := p.url()
	conn := p.begin(command, url)
	defer p.finish(command)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot reach the pod of its lease, so the command was not sent: %w", err)
	case conn == nil && command.Earlier:
		return nil, upstream.ErrInterrupted
	case conn == nil:
		return nil, upstream.ErrRetired
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.running, func() { cancel(errPodGone) })()
	return call(ctx, conn)
}

// mayHaveIdled reports whether the lease has been left alone for half of its idle timeout. It also takes note
// of the pool, for a look.
func (p *pod) mayHaveIdled(pool Pool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.from = pool
	timeout := cmp.Or(p.grant.Terms.IdleTimeout, lease.DefaultIdleTimeout)
	return p.ended == "" && p.calls == 0 && time.Since(cmp.Or(p.used, p.taken)) > timeout/2
}

// begin counts a call, and returns its connection. There is none without a url, or after the lease.
func (p *pod) begin(command Command, url string) *upstream.Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls++
	if url == "" || p.ended != "" || p.table.life.Err() != nil {
		return nil
	}
	name := command.partName()
	entry, limit, known := p.entryAt(url, command), command.Entry.MaxConcurrency, p.parts[name]
	switch {
	case known == nil && command.Open == nil:
		return nil
	case known == nil:
		known = &part{settings: upstream.Settings{Entry: entry, Limits: []int{limit}}}
		known.conn = command.Open(known.settings, func() { idle.Wake(p.doubt) })
		p.parts[name] = known
	case !slices.Contains(known.settings.Limits, limit):
		known.settings.Limits = append(slices.Clip(known.settings.Limits), limit)
		known.conn.Update(known.settings)
	case !maps.Equal(entry.Headers, known.settings.Entry.Headers):
		known.settings.Entry.Headers = entry.Headers
		known.conn.Update(known.settings)
	}
	return known.conn
}

func (p *pod) finish(command Command) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls--
	if !command.onlyLooks {
		p.used = time.Now()
	}
}

// end takes the pod out of use. Its calls under way go on for as long as its gate answers.
func (p *pod) end(cause lease.Cause) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = cmp.Or(p.ended, cause)
	for _, part := range p.parts {
		part.conn.Retire()
	}
	idle.Wake(p.doubt)
}

// release reports whether the gate has confirmed the end.
func (p *pod) release(ctx context.Context) bool {
	p.end(lease.Released)
	cause, answered := p.askGate(ctx, http.MethodDelete)
	return answered && cause != ""
}

// askGate returns the cause of the lease's end, or nothing. A gate that does not know the token is not the lease's,
// which has then not answered.
func (p *pod) askGate(ctx context.Context, method string) (cause lease.Cause, answered bool) {
	url, err := p.url()
	if err != nil {
		return "", false
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	gate := lease.Peer{Via: p.transport(), URL: url, Token: p.grant.Token}
	end, err := lease.Call[lease.End](ctx, gate, method, lease.HolderPath, lease.Nothing{})
	if refusal, ok := errors.AsType[*problem.Document](err); ok && refusal.Status == http.StatusUnauthorized {
		return cmp.Or(p.pool().check(ctx, p.grant.ID), lease.Lost), false
	}
	return end.Cause, err == nil
}

// look finds out whether the lease lasts: from its gate, and from the broker only if the gate is silent.
func (p *pod) look(ctx context.Context) (answered bool) {
	cause, answered := p.askGate(ctx, http.MethodGet)
	if !answered && cause == "" && p.cause() == "" {
		cause = p.pool().check(ctx, p.grant.ID)
	}
	if limit := p.grant.Terms.MaxLifetime; !answered && limit > 0 && time.Since(p.grant.Since) > limit {
		cause = cmp.Or(cause, lease.Expired)
	}
	if cause != "" && p.cause() == "" {
		p.end(cause)
	}
	return answered
}

func (p *pod) hasEnded(ctx context.Context) bool {
	if p.cause() == "" {
		p.look(ctx)
	}
	return p.cause() != ""
}

// watch keeps commands from waiting for a pod that will never answer. It lasts as long as the connections.
func (p *pod) watch() {
	defer p.close()
	ticker := time.NewTicker(busyLook)
	defer ticker.Stop()
	for looked, silences := time.Now(), 0; ; {
		ticked := false
		select {
		case <-ticker.C:
			ticked = true
		case <-p.doubt:
		case <-p.table.life.Done():
			return
		}
		busy, down := p.condition()
		due := busy && (ticked || down) || time.Since(looked) >= quietLook
		switch ended := p.cause() != ""; {
		case ended && !busy:
			return
		case ended && !ticked, !due:
			continue
		case p.look(p.table.life):
			silences = 0
		case ended:
			silences++
		}
		looked = time.Now()
		if silences >= lastLooks {
			p.cutOff(errPodGone)
			return
		}
	}
}

func (p *pod) condition() (busy, down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, part := range p.parts {
		down = down || part.conn.State().Phase == upstream.Down
	}
	return p.calls > 0, down
}

// close follows the end of the lease or of the table's life, so that no connection is added any more.
func (p *pod) close() {
	p.mu.Lock()
	parts := p.parts
	p.parts = nil
	p.mu.Unlock()
	for _, part := range parts {
		part.conn.Retire()
	}
	for _, part := range parts {
		part.conn.Wait()
	}
}
