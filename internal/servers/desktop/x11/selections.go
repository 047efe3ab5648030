package x11

import (
	"context"
	"fmt"
	"time"

	"github.com/jezek/xgb/xproto"
)

// copyPatience is how long applications get to say when something was copied in them.
const copyPatience = 3 * time.Second

// Copies tells one content of the clipboard, and of the selection that the middle button pastes, from another.
type Copies map[xproto.Atom]copied

// copied is empty for a selection that nobody has.
type copied struct {
	owner xproto.Window
	// at is 0 if the owner does not tell it.
	at uint32
}

// Copies reads no content: only which window has each selection, and since when.
func (d *Display) Copies(ctx context.Context) (Copies, error) {
	ctx, cancel := context.WithTimeout(ctx, copyPatience)
	defer cancel()
	copies := Copies{}
	for _, selection := range []xproto.Atom{d.atom("CLIPBOARD"), xproto.AtomPrimary} {
		reply, err := xproto.GetSelectionOwner(d.conn, selection).Reply()
		if err != nil || reply == nil {
			return nil, errBroken
		}
		if reply.Owner != xproto.WindowNone {
			copies[selection] = copied{owner: reply.Owner, at: d.copiedAt(ctx, selection)}
		}
	}
	return copies, nil
}

// copiedAt asks for the target TIMESTAMP, which the ICCCM requires of every owner.
func (d *Display) copiedAt(ctx context.Context, selection xproto.Atom) (at uint32) {
	window, err := xproto.NewWindowId(d.conn)
	if err != nil {
		return 0
	}
	xproto.CreateWindow(d.conn, 0, window, d.screen.Root, 0, 0, 1, 1, 0, xproto.WindowClassInputOnly, 0, 0, nil)
	// The window goes with the connection, since an owner that answers late may not survive its absence.
	const target = "TIMESTAMP"
	xproto.ConvertSelection(d.conn, window, selection, d.atom(target), d.atom(target), xproto.TimeCurrentTime)
	_ = await(ctx, nil, func() bool {
		at = d.number(window, target)
		return at != 0
	})
	return at
}

// DropCopiesSince empties each selection that is not known to be as it was.
func (d *Display) DropCopiesSince(ctx context.Context, before Copies) error {
	brief, cancel := context.WithTimeout(ctx, copyPatience)
	defer cancel()
	_ = d.Ping(brief, d.active()) // The last keys may have been a copy.
	now, err := d.Copies(ctx)
	if err != nil {
		return err
	}
	for selection, found := range now {
		if found.at != 0 && found == before[selection] {
			continue
		}
		err := xproto.SetSelectionOwnerChecked(d.conn, xproto.WindowNone, selection, xproto.TimeCurrentTime).Check()
		if err != nil {
			return fmt.Errorf("empty a selection: %w", err)
		}
	}
	if primary := now[xproto.AtomPrimary]; primary.at != 0 && primary == before[xproto.AtomPrimary] {
		return nil
	}
	// xterm leaves a second copy of its selection here, and pastes that while nobody has one.
	if err := xproto.DeletePropertyChecked(d.conn, d.screen.Root, xproto.AtomCutBuffer0).Check(); err != nil {
		return fmt.Errorf("empty the cut buffer: %w", err)
	}
	return nil
}
