package hardware

import (
	"context"
	"log/slog"

	"github.com/saucer-mcp/saucer/internal/servers/hardware/vnc"
)

// clipboard is that of a computer behind a VNC server. A nil one is out of reach.
type clipboard struct {
	device  *device
	desktop *vnc.Desktop
}

// keep leaves to the agent what it has copied before a takeover.
func (c *clipboard) keep(ctx context.Context) {
	if c == nil {
		return
	}
	// After a failure, that counts as the person's.
	_ = c.use(ctx, func(context.Context) error {
		c.desktop.KeepCopy()
		return nil
	})
}

// drop empties it of what a person has copied since.
func (c *clipboard) drop(ctx context.Context) {
	if c == nil {
		return
	}
	if err := c.use(ctx, c.desktop.DropCopy); err != nil {
		slog.Warn("cannot empty the clipboard after a takeover", "error", err)
	}
}

// use runs after the device's check, which has read all that the server had to tell.
func (c *clipboard) use(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, restTime)
	defer cancel()
	return c.device.observe(ctx, func() error { return run(ctx) })
}
