package leases

import (
	"context"
	"fmt"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Locate returns the ID of the lease that a holder has now, and an entry that leads to its pod for as long as that
// lasts. It leaves no trace: the holder stays as unknown here, or as untold of an end, as it was.
func (t *Table) Locate(ctx context.Context, command Command) (id string, entry mcpfile.Server, err error) {
	// The broker comes first, since another router may have given the holder a newer lease than this one knows.
	found, err := inquire[lease.Taken](ctx, command.Pool, lease.FindMethod, command.Holder, 0)
	var at *pod
	switch known := t.podOf(command); {
	case found.Grant != nil:
		at = &pod{table: t, grant: *found.Grant.Trusting(command.Entry.CAFile)}
	case known != nil && known.cause() == "" && (err != nil || command.Pool.check(ctx, known.grant.ID) == ""):
		at = known // The broker is away, or has yet to hear of it. Its gate knows whether it lasts.
	case err != nil:
		return "", entry, command.Pool.away(err)
	default:
		return "", entry, ErrNoPod
	}
	url, err := at.url()
	if err != nil {
		return "", entry, fmt.Errorf("cannot reach the pod of its lease: %w", err)
	}
	return at.grant.ID, at.entryAt(url, command), nil
}
