package mobile

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/saucer-mcp/saucer/internal/servers/mobile/adb"
)

// tidy prepares the phone for its next holder. No tool leaves a key or a finger down, but a gesture outlasts its
// cancelled call, and has the turn until it is over.
func (p *phone) tidy(ctx context.Context) error {
	if err := p.takeTurn(ctx); err != nil {
		return err
	}
	defer p.turn.Release(1)
	p.controls.replace(nil)
	p.apps = nil
	if len(p.owed) == 0 {
		return nil
	}
	shell, err := p.device.Shell(ctx)
	if err != nil {
		return err
	}
	return visit{phone: p, shell: shell}.restoreKeyboard(ctx)
}

func (v visit) restoreKeyboard(ctx context.Context) error {
	for ; len(v.owed) > 0; v.owed = v.owed[1:] {
		output, err := v.script(ctx, adb.Command("ime", v.owed[0]...))
		if err != nil {
			return fmt.Errorf("restore the device's own keyboard: %w", err)
		}
		if output.Status != 0 {
			// That keyboard may be gone, and to insist would keep the phone from all holders.
			slog.Warn("the device's own keyboard was not restored", "cause", complaint(output))
		}
	}
	return nil
}
