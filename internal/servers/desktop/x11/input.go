package x11

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"github.com/saucer-mcp/saucer/internal/idle"
)

// Button is a button of the pointer, or a notch of its wheel.
type Button byte

// The buttons, as X numbers them.
const (
	Left Button = iota + 1
	Middle
	Right
	WheelUp
	WheelDown
	Back Button = 8
)

// clickGap parts the clicks of a double click. Without it, GTK often counts too few.
const clickGap = 40 * time.Millisecond

// Input works the keyboard and the pointer. Only one may be open on a display at a time.
type Input struct {
	*Display
	// releases are the events that undo what is held.
	releases []event
	keyboard *keyboard
	// pid is the process that had the keyboard at the start, or 0 if it does not say.
	pid uint32
	// anywhere lets keys reach another process.
	anywhere bool
	err      error
}

type event struct{ kind, detail byte }

// Input must be followed by Release.
func (d *Display) Input() (*Input, error) {
	if err := xtest.Init(d.conn); err != nil {
		return nil, fmt.Errorf("the display takes no input (%w): enable its XTEST extension", err)
	}
	return &Input{Display: d, pid: d.number(d.active(), "_NET_WM_PID")}, nil
}

// Release lets go of all keys and buttons, and puts the keyboard back as it was.
func (in *Input) Release() {
	in.LetGo()
	in.restoreKeyboard()
}

// LetGo releases all keys and buttons.
func (in *Input) LetGo() {
	for len(in.releases) > 0 {
		in.release(in.releases[len(in.releases)-1])
	}
}

func (in *Input) fake(e event, at image.Point) {
	if err := xtest.FakeInputChecked(in.conn, e.kind, e.detail, 0, in.screen.Root, int16(at.X), int16(at.Y), 0).Check(); err != nil && in.err == nil {
		in.err = fmt.Errorf("the display stopped taking input: %w", err)
	}
}

func (in *Input) move(to image.Point) { in.fake(event{kind: xproto.MotionNotify}, to) }

// press takes KeyPress or ButtonPress, and returns the event that undoes it.
func (in *Input) press(kind, detail byte) event {
	in.fake(event{kind, detail}, image.Point{})
	undo := event{kind + 1, detail}
	in.releases = append(in.releases, undo)
	return undo
}

func (in *Input) release(e event) {
	in.fake(e, image.Point{})
	in.releases = slices.DeleteFunc(in.releases, func(held event) bool { return held == e })
}

func (in *Input) state() uint16 {
	pointer, err := xproto.QueryPointer(in.conn, in.screen.Root).Reply()
	if err != nil || pointer == nil {
		return 0
	}
	return pointer.Mask
}

// Hover moves the pointer, and returns when the application has seen that.
func (in *Input) Hover(ctx context.Context, at image.Point) error {
	in.move(at)
	return errors.Join(in.err, in.Ping(ctx, in.active()))
}

// Click presses and releases a button at a point, count times.
func (in *Input) Click(ctx context.Context, at image.Point, button Button, count int) error {
	in.move(at)
	for i := range count {
		var gap time.Duration
		if isWheel := button >= WheelUp && button < Back; i > 0 && !isWheel {
			gap = clickGap
		}
		if err := idle.Sleep(ctx, gap); err != nil {
			return err
		}
		in.release(in.press(xproto.ButtonPress, byte(button)))
	}
	return in.settle(ctx)
}

// Drag holds a button from one point to another.
func (in *Input) Drag(ctx context.Context, from, to image.Point, button Button, duration time.Duration) error {
	steps := max(int(duration/pollInterval), 4)
	in.move(from)
	held := in.press(xproto.ButtonPress, byte(button))
	for step := 1; step <= steps; step++ {
		if err := idle.Sleep(ctx, duration/time.Duration(steps)); err != nil {
			return err
		}
		in.move(from.Add(to.Sub(from).Mul(step).Div(steps)))
	}
	in.release(held)
	return in.settle(ctx)
}

// settle waits for the application to take a click, so that the next call sees its effect.
func (in *Input) settle(ctx context.Context) error {
	// The click has happened, so an application that is busy with it is no failure.
	brief, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	// A window manager freezes the pointer while it looks at a click, and the button stays down meanwhile.
	const buttons = 0x1f00
	_ = await(brief, nil, func() bool { return in.state()&buttons == 0 })
	_ = in.Ping(brief, in.active())
	return errors.Join(in.err, ctx.Err())
}

func (in *Input) pressUnchecked(code byte) {
	xtest.FakeInput(in.conn, xproto.KeyPress, code, 0, in.screen.Root, 0, 0, 0)
}
