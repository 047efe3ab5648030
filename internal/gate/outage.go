package gate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

const (
	defaultPatience = 30 * time.Second
	// checksPerPatience keeps the time to notice a dead server well below twice the patience.
	checksPerPatience = 6
)

// watch checks the server whether or not anybody asks.
func (p *probe) watch(ctx context.Context) {
	ticker := time.NewTicker(p.patience / checksPerPatience)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_, _, _ = p.check(ctx) // It keeps its verdict.
		case <-ctx.Done():
			return
		}
	}
}

// refusal says why the server is to get no request, or returns "".
func (p *probe) refusal(ctx context.Context) string {
	if p.outage.Load() == nil {
		return ""
	}
	_, _, _ = p.check(ctx) // It may be back.
	outage := p.outage.Load()
	if outage == nil {
		return ""
	}
	return *outage
}

// judge decides after each check whether the server is to get calls. The caller holds p.mu.
func (p *probe) judge(ctx context.Context, began time.Time, silent bool) {
	heard := p.upstream.heard.Load()
	switch {
	case !silent:
		p.silentSince = time.Time{}
	case p.silentSince.IsZero():
		p.silentSince = began
	case heard != nil && heard.After(p.silentSince):
		p.silentSince = *heard
	}
	outage, stopped := "", false
	if silent && time.Since(p.silentSince) >= p.patience {
		state := p.upstream.vitals(ctx)
		outage, stopped = p.diagnose(ctx, state), state == frozen
	}
	if outage == "" {
		p.outage.Store(nil)
	} else if p.outage.Swap(&outage) == nil {
		slog.Warn("refusing calls until the server answers", "cause", outage)
	}
	if stopped {
		p.calls.abort(errors.New(outage)) // Only now, or a caller's next call could still get through.
	}
}

// diagnose says why a server that has long been silent is to get no more calls, or returns "".
func (p *probe) diagnose(ctx context.Context, state condition) string {
	outage := fmt.Sprintf("the server has answered nothing for over %s", p.patience)
	busy, starting := p.late != nil, p.conn == nil
	switch {
	case state == frozen:
		outage = fmt.Sprintf("the server is stopped, and has answered nothing for over %s", p.patience)
	case state == alive && (busy || starting):
		return ""
	case p.upstream.processes(ctx) != nil:
		return "" // Clients have their own processes, and the bridge replaces the one that is silent.
	case busy:
		outage += ", and is either busy with an earlier call or stopped"
	}
	return outage
}
