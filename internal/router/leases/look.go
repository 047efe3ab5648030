package leases

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// ErrNoPod is the error of a look for a holder whose lease has not begun, or has ended.
var ErrNoPod = errors.New("the holder has no pod")

// Look makes a call that changes nothing, on the pod that a holder has. It takes no lease and keeps none from being
// idle. If it finds that the lease has ended, it is the holder's next command that is told.
func (t *Table) Look(ctx context.Context, command Command, call Call) (json.RawMessage, error) {
	if command.Holder.Name == "" {
		return nil, ErrNoPod
	}
	t.inUse.RLock()
	defer t.inUse.RUnlock()
	p := t.podOf(command)
	if p == nil {
		p = t.find(ctx, command)
	}
	if p == nil || p.cause() != "" {
		return nil, ErrNoPod
	}
	command.onlyLooks = true
	reply, err := p.run(ctx, command, call)
	_, answered := errors.AsType[*jsonrpc.Error](err)
	if err != nil && !answered && ctx.Err() == nil && (errors.Is(err, upstream.ErrRetired) || p.hasEnded(ctx)) {
		return nil, ErrNoPod
	}
	return reply, err
}

// podOf returns the pod that this router knows a holder to have, or to have lost without being told.
func (t *Table) podOf(command Command) *pod {
	entry := t.holders.Use(keyOf(command.Pool, command.Holder))
	if entry == nil {
		return nil
	}
	defer entry.Release()
	h := entry.Value
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pod
}

// find asks the broker for a lease that was taken through another router. A broker that is away, or too old to be
// asked, knows of none.
func (t *Table) find(ctx context.Context, command Command) *pod {
	if command.Session != "" || command.Open == nil || !command.Holder.Named() && !command.Pool.Shared {
		return nil
	}
	found, err := inquire[lease.Taken](ctx, command.Pool, lease.FindMethod, command.Holder, 0)
	if err != nil || found.Grant == nil {
		return nil
	}
	entry, err := t.open(keyOf(command.Pool, command.Holder), "")
	if err != nil {
		return nil
	}
	defer entry.Release()
	found.Grant = found.Grant.Trusting(command.Entry.CAFile)
	if entry.Value.accept(command, found, nil) != nil {
		return nil
	}
	return t.podOf(command)
}
