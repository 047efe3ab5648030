package leases

import (
	"time"

	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// Connection returns the one that a command would use, if its holder's pod has it open, and else nil. It takes no
// lease, and does not count as a use of one.
func (t *Table) Connection(command Command) *upstream.Server {
	p := t.podOf(command)
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if open := p.parts[command.partName()]; open != nil && p.ended == "" {
		return open.conn
	}
	return nil
}

func (c Command) partName() string { return c.Pool.Part + "/" + c.Instance }

// tellLate makes a command the first to learn of an end that the broker told a bystander. It needs h.mu.
func (h *holder) tellLate(command Command) {
	if h.untold && !command.Bystander {
		h.untold, h.told = false, time.Now()
	}
}
