package x11

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jezek/xgb/xproto"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/keys"
)

// runLength bounds the strokes that wait for an application which has stopped reading.
const runLength = 64

type key struct {
	code    xproto.Keycode
	shifted bool
}

// keyboard is the display's layout. What it lacks is typed on spare keys, lent for the purpose.
type keyboard struct {
	layout, lent map[keys.Sym]key
	spare        []xproto.Keycode
	// used counts the spare keys that have been lent at some time.
	used int
	// turn is the spare key that HoldKey has lent last.
	turn     int
	capsLock bool
}

func (in *Input) readKeyboard() error {
	first := in.setup.MinKeycode
	mapping, err := xproto.GetKeyboardMapping(in.conn, first, byte(in.setup.MaxKeycode-first+1)).Reply()
	if err != nil {
		return fmt.Errorf("read the keyboard's layout: %w", err)
	}
	const groupBits = 0x6000
	state := in.state()
	k := &keyboard{layout: map[keys.Sym]key{}, capsLock: state&xproto.ModMaskLock != 0}
	code := first
	for syms := range slices.Chunk(mapping.Keysyms, int(mapping.KeysymsPerKeycode)) {
		if slices.Max(syms) == 0 && code != first { // Toolkits take the first code for no key.
			k.spare = append(k.spare, code)
		}
		for level, each := range syms[:min(2, len(syms))] {
			sym := keys.Sym(each)
			// The characters are those of the first layout, which a user may have switched from.
			// Shifted function keys, such as the keypad's digits, depend on Num Lock.
			if sym.IsCharacter() && state&groupBits != 0 || !sym.IsCharacter() && level > 0 {
				continue
			}
			if known, ok := k.layout[sym]; !ok || known.shifted && level == 0 {
				k.layout[sym] = key{code, level > 0}
			}
		}
		code++
	}
	in.keyboard = k
	in.toggleCapsLock()
	return nil
}

func (in *Input) toggleCapsLock() {
	if lock, ok := in.keyboard.layout[keys.CapsLock]; ok && in.keyboard.capsLock {
		in.release(in.press(xproto.KeyPress, byte(lock.code)))
	}
}

func (in *Input) restoreKeyboard() {
	if in.keyboard == nil {
		return
	}
	for _, code := range in.keyboard.spare[:in.keyboard.used] {
		in.bind(code, 0)
	}
	in.toggleCapsLock()
}

func (in *Input) bind(code xproto.Keycode, sym keys.Sym) {
	// Given once, a letter would be split into its lower and upper case.
	err := xproto.ChangeKeyboardMappingChecked(in.conn, 1, code, 2, []xproto.Keysym{xproto.Keysym(sym), xproto.Keysym(sym)}).Check()
	in.err = cmp.Or(in.err, err)
}

// Type sends strokes to the window that has the keyboard. Keys left down stay so until Release.
func (in *Input) Type(ctx context.Context, strokes []keys.Stroke) error {
	if in.keyboard == nil {
		if err := in.readKeyboard(); err != nil {
			return err
		}
	}
	for sent := 0; sent < len(strokes); {
		run := in.lend(strokes[sent:])
		if len(run) == 0 {
			return errors.New("the keyboard's layout lacks a character and has no spare key for it: use set_edit_text")
		}
		in.announce(ctx)
		for _, stroke := range run {
			if err := in.strike(ctx, stroke); err != nil {
				return fmt.Errorf("after %d of %d keystrokes: %w", sent, len(strokes), err)
			}
			sent++
		}
		// An application looks a key up when it reads the event, so no key is lent anew before that.
		if err := in.Ping(ctx, in.active()); err != nil {
			return fmt.Errorf("after %d of %d keystrokes: %w", sent, len(strokes), err)
		}
	}
	return in.err
}

// lend binds spare keys for as many of the strokes as it can, and returns those strokes.
func (in *Input) lend(strokes []keys.Stroke) []keys.Stroke {
	k := in.keyboard
	lent := map[keys.Sym]key{}
	free := slices.Clone(k.spare)
	for sym, held := range k.lent {
		if slices.Contains(in.releases, event{xproto.KeyRelease, byte(held.code)}) {
			lent[sym] = held
			free = slices.DeleteFunc(free, func(code xproto.Keycode) bool { return code == held.code })
		}
	}
	k.lent = lent
	strokes = strokes[:min(runLength, len(strokes))]
	for i, stroke := range strokes {
		if stroke.Motion == keys.Rest || k.find(stroke.Sym).code != 0 {
			continue
		}
		if len(free) == 0 {
			return strokes[:i]
		}
		in.bind(free[0], stroke.Sym)
		k.used = max(k.used, slices.Index(k.spare, free[0])+1)
		lent[stroke.Sym], free = key{code: free[0]}, free[1:]
	}
	return strokes
}

func (k *keyboard) find(sym keys.Sym) key { return cmp.Or(k.layout[sym], k.lent[sym]) }

// strayed tells that keys would reach another application. Between two windows, none is active.
func (in *Input) strayed() bool {
	pid := in.number(in.active(), "_NET_WM_PID")
	return !in.anywhere && pid != 0 && pid != in.pid
}

func (in *Input) strike(ctx context.Context, stroke keys.Stroke) error {
	if err := cmp.Or(ctx.Err(), in.err); err != nil {
		return err
	}
	if stroke.Motion == keys.Rest {
		return idle.Sleep(ctx, stroke.Pause)
	}
	k, shift := in.keyboard.find(stroke.Sym), byte(in.keyboard.layout[keys.Shift].code)
	if stroke.Motion != keys.Up {
		if in.strayed() {
			return errors.New("another application has taken the keyboard, so the rest was not typed: list the windows, and select one")
		}
		if k.shifted && !slices.Contains(in.releases, event{xproto.KeyRelease, shift}) {
			defer in.release(in.press(xproto.KeyPress, shift))
		}
		if stroke.Motion == keys.Tap {
			// Sent together, since a key that stays down for a round trip on a busy machine repeats.
			in.pressUnchecked(byte(k.code))
		} else {
			in.press(xproto.KeyPress, byte(k.code))
		}
	}
	if stroke.Motion != keys.Down {
		in.release(event{xproto.KeyRelease, byte(k.code)})
	}
	return nil
}
