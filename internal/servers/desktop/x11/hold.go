package x11

import (
	"context"
	"errors"
	"image"
	"maps"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"

	"github.com/saucer-mcp/saucer/internal/servers/desktop/keys"
)

var errBroken = errors.New("the connection to the display has broken: check its X server")

// PersonsInput is an Input for somebody who sees the screen, and so may type into whatever has the keyboard.
// It takes over what lost, an Input whose connection has broken, has left down. lost may be nil.
func (d *Display) PersonsInput(lost *Input) (*Input, error) {
	in, err := d.Input()
	if err != nil {
		return nil, err
	}
	in.anywhere = true
	if lost != nil {
		in.releases, in.keyboard = lost.releases, lost.keyboard
		in.Release()
	}
	if err := in.readKeyboard(); err != nil {
		return nil, err
	}
	in.keyboard.lent = map[keys.Sym]key{}
	return in, nil
}

// Err tells that the connection has broken.
func (in *Input) Err() error {
	if reply, err := xproto.GetInputFocus(in.conn).Reply(); in.err == nil && (err != nil || reply == nil) {
		in.err = errBroken
	}
	return in.err
}

// MoveTo moves the pointer, which stops at the screen's edge.
func (in *Input) MoveTo(to image.Point) error {
	in.move(to)
	return in.err
}

// HoldButton presses or releases a button.
func (in *Input) HoldButton(button Button, down bool) error {
	return in.hold(xproto.ButtonPress, byte(button), down)
}

// NeedsShift tells whether the layout has a character under Shift.
func (in *Input) NeedsShift(sym keys.Sym) bool { return in.keyboard.layout[sym].shifted }

// HoldKey presses or releases the key that has sym, whether or not the application answers.
func (in *Input) HoldKey(ctx context.Context, sym keys.Sym, down bool) error {
	k := in.keyboard
	if k.find(sym).code == 0 {
		if !down {
			return nil
		}
		if len(k.spare) == 0 {
			return errors.New("the keyboard's layout lacks a character and has no spare key for it")
		}
		// The spare keys take turns, since an application looks a key up only when it reads the event.
		k.turn = (k.turn + 1) % len(k.spare)
		code := k.spare[k.turn]
		maps.DeleteFunc(k.lent, func(_ keys.Sym, lent key) bool { return lent.code == code })
		in.bind(code, sym)
		k.lent[sym], k.used = key{code: code}, max(k.used, k.turn+1)
		in.announce(ctx)
	}
	return in.hold(xproto.KeyPress, byte(k.find(sym).code), down)
}

// hold repeats a key as an X server does, with a release and a press. That of a virtual desktop repeats none itself.
func (in *Input) hold(kind, detail byte, down bool) error {
	undo := event{kind + 1, detail}
	if slices.Contains(in.releases, undo) {
		in.release(undo)
		if in.err != nil {
			// The next connection owes it.
			in.releases = append(in.releases, undo)
		}
	}
	if down {
		in.press(kind, detail)
	}
	return in.err
}

// announce lets the application learn of keys that were just lent. Chromium may drop one that comes at once.
func (in *Input) announce(ctx context.Context) {
	if len(in.keyboard.lent) > 0 && in.has(in.active(), "WM_PROTOCOLS", "_NET_WM_PING") {
		in.CatchUp(ctx)
	}
}

// CatchUp gives the application a moment to read the keys that were lent, before they are bound anew.
func (in *Input) CatchUp(ctx context.Context) {
	if in.keyboard.used == 0 {
		return
	}
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = in.Ping(brief, in.active()) // An application that hangs is the person's to deal with.
}
