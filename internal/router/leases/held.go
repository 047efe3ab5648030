package leases

import "context"

// Held returns the ID of the lease that a holder has now, or "". It takes none.
func (t *Table) Held(ctx context.Context, command Command) (string, error) {
	if entry := t.holders.Use(keyOf(command.Pool, command.Holder)); entry != nil {
		defer entry.Release()
		if id := entry.Value.leaseID(); id != "" {
			return id, nil
		}
	}
	// Another router may have taken it.
	listed, err := command.Pool.List(ctx)
	for _, l := range listed {
		if l.Holder.Name == command.Holder.Name && l.Holder.Computer == command.Holder.Computer && l.Ended == "" {
			return l.ID, nil
		}
	}
	return "", err
}

func (h *holder) leaseID() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pod == nil || h.pod.cause() != "" {
		return ""
	}
	return h.pod.grant.ID
}
