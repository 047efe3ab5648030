package hardware

import (
	"cmp"
	"context"
	"image"

	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/keys"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/line"
)

const errNotASCII hands.RefusedError = "the device types only what a US keyboard has, so this was left out: " +
	"set vnc.unicode for a VNC server that types more"

// personsInput is the keyboard and the mouse as a hands.Device. It has the actions' turn until Leave.
type personsInput struct {
	seat  *seat
	tools *inputTools
	// picture is the size in which points are given, or zero where that is the pointer's own.
	picture image.Point
	// down has each key as it was sent, which depends on Shift.
	down map[gui.Key]keys.Key
}

func (p *personsInput) Burst(ctx context.Context, send func() error) error {
	if screen := p.seat.server.screen; screen.device != p.tools.device {
		if size := p.seat.size.Load(); size != nil {
			p.picture = *size
		} else if size, err := screen.size(ctx); err == nil {
			p.picture = size
		} else {
			return err
		}
	}
	_, err := p.tools.sendMouse(ctx, "", send)
	return err
}

func (p *personsInput) Move(ctx context.Context, to image.Point) error {
	pointer := p.tools.input.Size()
	picture := cmp.Or(p.picture, pointer)
	return p.tools.input.MoveTo(ctx, scaled(hands.Clamp(to, picture), picture, pointer))
}

func (p *personsInput) Button(ctx context.Context, button string, down bool) error {
	return p.tools.input.Button(ctx, keys.Button(button), down)
}

func (p *personsInput) Wheel(ctx context.Context, notches image.Point) error {
	if err := p.tools.input.Scroll(ctx, -notches.Y, 0); err != nil {
		return err
	}
	return refusal(ctx, p.tools.input.Scroll(ctx, 0, notches.X))
}

// refusal marks an error after which the device is as usable as before.
func refusal(ctx context.Context, err error) error {
	if err == nil || line.IsLost(err) || ctx.Err() != nil {
		return err
	}
	return hands.RefusedError(err.Error())
}

func (p *personsInput) NeedsShift(name gui.Key) (bool, error) {
	key, err := keys.Named(string(name))
	if err != nil {
		return false, hands.ErrNoKey
	}
	if p.tools.input.CanPress(key) != nil {
		return false, errNotASCII
	}
	return key.Shifted != (key.IsLetter() && p.tools.input.CapsLock()), nil
}

func (p *personsInput) Key(ctx context.Context, name gui.Key, down bool) error {
	key, held := p.down[name]
	switch {
	case !down && !held:
		return nil
	case !down:
		delete(p.down, name)
	case !held:
		if err := p.tools.input.Prepare(ctx, true); err != nil {
			return refusal(ctx, err)
		}
		key, _ = keys.Named(string(name)) // NeedsShift has found it.
		// As in press, a VNC server would lift Shift for the plain character.
		if p.down["shift"].IsShift() || p.down["shiftright"].IsShift() {
			key = key.WithShift(true)
		}
		p.down[name] = key
	}
	return p.tools.input.Key(ctx, key, down)
}

func (p *personsInput) Type(ctx context.Context, text string) error {
	strokes, err := p.tools.strokesOf(text)
	if err != nil {
		return errNotASCII
	}
	if err := p.tools.input.Prepare(ctx, true); err != nil {
		return refusal(ctx, err)
	}
	return p.tools.write(ctx, strokes)
}

// Release leaves a device that is away owing its release, which it gets when it is back.
func (p *personsInput) Release(ctx context.Context) error {
	clear(p.down)
	ctx, cancel := context.WithTimeout(ctx, restTime)
	defer cancel()
	return p.tools.device.tidy(ctx)
}

func (p *personsInput) Leave(ctx context.Context) {
	defer p.seat.server.actions.Release(1)
	p.seat.server.clipboard.drop(ctx)
}
