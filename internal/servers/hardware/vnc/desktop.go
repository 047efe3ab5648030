// Package vnc is a keyboard, a mouse and a screen over RFB (RFC 6143).
package vnc

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"net"
	"slices"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/keys"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/line"
)

// pace lets a KVM box pass each event on to USB, which is polled every few milliseconds.
const pace = 5 * time.Millisecond

// The bits of a PointerEvent's mask.
const (
	leftButton = 1 << iota
	middleButton
	rightButton
	wheelUp
	wheelDown
	wheelLeft
	wheelRight
)

// Desktop is a VNC server. One goroutine uses it at a time.
type Desktop struct {
	Address string
	Login   Login
	// Unicode lets keysyms through that a US keyboard lacks.
	Unicode bool

	// refusal is why the last login failed, which a server that has locked the client out no longer tells.
	refusal error
	session *session
	held    []uint32
	buttons byte
	pointer image.Point
	placed  bool
	// A write succeeds on a connection that is already dead, so releases are kept until the server answers.
	unconfirmedKeys    []uint32
	unconfirmedButtons byte
}

// Open connects and logs in.
func (d *Desktop) Open(ctx context.Context) error {
	conn, err := line.Dial(ctx, d.Address)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	host, _, _ := net.SplitHostPort(d.Address) // it has been dialled
	copied := d.session != nil && d.session.copied
	d.session = newSession(conn)
	d.session.copied = copied
	d.session.handshake(host, d.Login)
	if !d.session.lockedOut || !errors.As(d.refusal, new(LoginError)) {
		d.refusal = d.session.err
	}
	if d.refusal != nil {
		d.Close()
		return d.refusal
	}
	d.held, d.buttons = append(d.held, d.unconfirmedKeys...), d.buttons|d.unconfirmedButtons
	d.confirm()
	d.placed = d.placed && d.pointer.In(image.Rectangle{Max: d.session.size})
	return nil
}

// Close disconnects.
func (d *Desktop) Close() { _ = d.session.conn.Close() }

// Rest releases every key and button.
func (d *Desktop) Rest(ctx context.Context) error {
	d.release()
	return d.Check(ctx)
}

func (d *Desktop) confirm() { d.unconfirmedKeys, d.unconfirmedButtons = nil, 0 }

func (d *Desktop) release() {
	for len(d.held) > 0 {
		d.sendKey(d.held[len(d.held)-1], false)
	}
	if d.buttons != 0 {
		d.sendPointer(0)
	}
}

// CanPress refuses what many servers would drop: RFB has no way to say that a keysym has no key.
func (d *Desktop) CanPress(chord ...keys.Key) error {
	for _, key := range chord {
		if key.Usage == 0 && !d.Unicode {
			return fmt.Errorf("a VNC server may silently drop %q, which is not ASCII: set vnc.unicode if this one types it", key.Rune())
		}
	}
	return nil
}

// CapsLock is false, since a server types a keysym in its own case whatever the lock.
func (*Desktop) CapsLock() bool { return false }

// Key presses or releases a key.
func (d *Desktop) Key(ctx context.Context, key keys.Key, down bool) error {
	if key.Usage == 0 && !d.session.typed {
		// TigerVNC forgets the key that it makes up for a keysym, if that is the first key it ever gets.
		d.sendKey(keys.Shift().Sym, true)
		d.sendKey(keys.Shift().Sym, false)
		if err := d.Check(ctx); err != nil {
			return err
		}
	}
	d.session.typed = true
	d.sendKey(key.Sym, down)
	return d.paced(ctx)
}

func (d *Desktop) sendKey(sym uint32, down bool) {
	same := func(other uint32) bool { return other == sym }
	d.held, d.unconfirmedKeys = slices.DeleteFunc(d.held, same), slices.DeleteFunc(d.unconfirmedKeys, same)
	var flag byte
	if down {
		d.held, flag = append(d.held, sym), 1
	} else {
		d.unconfirmedKeys = append(d.unconfirmedKeys, sym)
	}
	if d.session.openBMC {
		sym = openBMCSym(sym)
	}
	d.session.send(binary.BigEndian.AppendUint32([]byte{4, flag, 0, 0}, sym)...)
}

func (d *Desktop) sendPointer(mask byte) {
	d.unconfirmedButtons |= d.buttons &^ mask
	d.buttons = mask
	x, y := d.pointer.X, d.pointer.Y
	d.session.send(5, mask, byte(x>>8), byte(x), byte(y>>8), byte(y))
}

func (d *Desktop) paced(ctx context.Context) error {
	if d.session.err != nil {
		return d.session.err
	}
	return idle.Sleep(ctx, pace)
}

// Size returns the size of the screen.
func (d *Desktop) Size() image.Point { return d.session.size }

// MoveTo puts the pointer on a pixel.
func (d *Desktop) MoveTo(ctx context.Context, to image.Point) error {
	d.pointer, d.placed = to, true
	return d.point(ctx, d.buttons)
}

// MoveBy moves the pointer, which stops at the screen's edge.
func (d *Desktop) MoveBy(ctx context.Context, by image.Point) error {
	to, size := d.pointer.Add(by), d.Size()
	d.pointer = image.Pt(min(max(to.X, 0), size.X-1), min(max(to.Y, 0), size.Y-1))
	return d.point(ctx, d.buttons)
}

// Button presses or releases a button.
func (d *Desktop) Button(ctx context.Context, button keys.Button, down bool) error {
	bit := map[keys.Button]byte{keys.Left: leftButton, keys.Middle: middleButton, keys.Right: rightButton}[button]
	switch {
	case down:
		return d.point(ctx, d.buttons|bit)
	case d.buttons&bit == 0:
		return nil
	}
	return d.point(ctx, d.buttons&^bit)
}

// Scroll turns the wheels by notches, up and to the right.
func (d *Desktop) Scroll(ctx context.Context, up, right int) error {
	for _, turn := range []struct {
		bit     byte
		notches int
	}{{wheelUp, up}, {wheelDown, -up}, {wheelRight, right}, {wheelLeft, -right}} {
		for range 2 * turn.notches {
			if err := d.point(ctx, d.buttons^turn.bit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Desktop) point(ctx context.Context, mask byte) error {
	if !d.placed {
		// Every event carries a position, and a guess would click somewhere else.
		return errors.New("VNC does not tell where the pointer is: first call move_mouse with absolute set to true")
	}
	d.sendPointer(mask)
	return d.paced(ctx)
}
