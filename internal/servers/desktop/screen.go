package desktop

import (
	"context"
	"fmt"
	"image"
	"slices"
	"time"

	"github.com/saucer-mcp/saucer/internal/servers/desktop/keys"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/x11"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// screen is the desktop as a gui.Screen. It knows nothing of windows, and leaves the selected one selected.
type screen struct{ desktop *Desktop }

func (screen) Capture(context.Context) (toolkit.Screenshot, error) {
	display, err := x11.Open()
	if err != nil {
		return nil, err
	}
	defer display.Close()
	return capture(display, display.Bounds())
}

func capture(display *x11.Display, area image.Rectangle) (toolkit.Screenshot, error) {
	picture, err := display.Capture(area)
	if err != nil {
		return nil, err
	}
	return gui.PNG(picture)
}

// operate runs act in its turn if the points are on the screen, and releases whatever it leaves pressed.
func (s screen) operate(ctx context.Context, act func(*x11.Input) error, points ...image.Point) (gui.Doubt, error) {
	display, err := x11.Open()
	if err != nil {
		return "", err
	}
	defer display.Close()
	if err := gui.Within(display.Bounds().Size(), points...); err != nil {
		return "", err
	}
	if err := s.desktop.turn.Acquire(ctx, 1); err != nil {
		return "", fmt.Errorf("nothing was done, since the call ended while it waited for another: %w", err)
	}
	defer s.desktop.turn.Release(1)
	input, err := display.Input()
	if err != nil {
		return "", err
	}
	defer input.Release()
	return "", act(input)
}

func (s screen) Click(ctx context.Context, at image.Point, button string, count int) (gui.Doubt, error) {
	return s.operate(ctx, func(input *x11.Input) error { return input.Click(ctx, at, buttonOf(button), count) }, at)
}

func (s screen) Move(ctx context.Context, to image.Point) (gui.Doubt, error) {
	return s.Click(ctx, to, "left", 0)
}

func (s screen) Drag(ctx context.Context, from, to image.Point, button string, over time.Duration) (gui.Doubt, error) {
	drag := func(input *x11.Input) error { return input.Drag(ctx, from, to, buttonOf(button), over) }
	return s.operate(ctx, drag, from, to)
}

// wheelOf returns the button that turns the wheel along one axis, and how often to click it.
func wheelOf(notches image.Point) (x11.Button, int) {
	const wheelLeft, wheelRight = x11.WheelDown + 1, x11.WheelDown + 2
	button, count := x11.WheelDown, notches.Y
	switch {
	case notches.Y < 0:
		button, count = x11.WheelUp, -notches.Y
	case notches.X < 0:
		button, count = wheelLeft, -notches.X
	case notches.X > 0:
		button, count = wheelRight, notches.X
	}
	return button, count
}

func (s screen) Scroll(ctx context.Context, at, notches image.Point) (gui.Doubt, error) {
	button, count := wheelOf(notches)
	return s.operate(ctx, func(input *x11.Input) error { return input.Click(ctx, at, button, count) }, at)
}

func (s screen) Type(ctx context.Context, text string) (gui.Doubt, error) {
	strokes, err := keys.Text(text)
	if err != nil {
		return "", err
	}
	return s.operate(ctx, func(input *x11.Input) error { return input.Type(ctx, strokes) })
}

func (s screen) Press(ctx context.Context, chords []gui.Chord) (gui.Doubt, error) {
	if err := gui.RefusePhoneButtons(chords); err != nil {
		return "", err
	}
	var strokes []keys.Stroke
	for _, chord := range chords {
		var releases []keys.Stroke
		for i, key := range chord {
			sym, ok := keys.Named(string(key))
			if !ok {
				return "", fmt.Errorf("the desktop has no key %q, so nothing was pressed: use another", key)
			}
			if i == len(chord)-1 {
				strokes = append(strokes, keys.Stroke{Sym: sym})
			} else {
				strokes = append(strokes, keys.Stroke{Sym: sym, Motion: keys.Down})
				releases = slices.Insert(releases, 0, keys.Stroke{Sym: sym, Motion: keys.Up})
			}
		}
		strokes = append(strokes, releases...)
	}
	return s.operate(ctx, func(input *x11.Input) error { return input.Type(ctx, strokes) })
}
