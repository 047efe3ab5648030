package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	maxClaimBytes = 4 << 10
	// maxUnreleased bounds the takeovers that are remembered, since one whose router is killed is never released.
	maxUnreleased = 256
)

// takeoverAudit writes down the start and the end of a takeover that no router records. It never sees the input.
type takeoverAudit struct {
	lines slog.Handler

	mu    sync.Mutex
	began map[string]time.Time
}

// follow returns what takes the status of a request's response.
func (a *takeoverAudit) follow(r *http.Request) func(status int) {
	if watch.What(r.Header.Get(watch.Header)) != watch.Control || isTransfer(r) {
		return func(int) {}
	}
	var claim watch.Claim
	if body, err := peek(r, maxClaimBytes); err != nil || json.Unmarshal(body, &claim) != nil {
		claim = watch.Claim{} // If the server takes it all the same, it is a start by somebody unknown.
	}
	return func(status int) {
		// A release that is refused, as at the end of a lease, ends the takeover all the same.
		if status == http.StatusOK || claim.Release {
			a.note(claim, r.RemoteAddr)
		}
	}
}

func (a *takeoverAudit) note(claim watch.Claim, address string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	began, known := a.began[claim.ID]
	tool, lasted := "takeover", time.Since(began)
	switch {
	case claim.Release && known:
		delete(a.began, claim.ID)
	case claim.Release, claim.Renew:
		return
	default:
		if a.began == nil || len(a.began) == maxUnreleased {
			a.began = map[string]time.Time{}
		}
		tool, began, lasted = "takeover/start", time.Now(), 0
		a.began[claim.ID] = began
	}
	line := slog.NewRecord(began.UTC(), slog.LevelInfo, "command", 0)
	line.AddAttrs(slog.String("door", "gate"), slog.String("address", address), slog.String("tool", tool),
		slog.String("person", fmt.Sprintf("%.200s", claim.Person)), slog.Int64("duration_us", lasted.Microseconds()))
	_ = a.lines.Handle(context.Background(), line) // The writer counts the lines that it loses.
}
