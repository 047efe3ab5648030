package desktop

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"log/slog"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/keys"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/x11"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
)

// copyDelay is how long a copy may follow its keys. A browser answers a ping before its page has seen them.
const copyDelay = 500 * time.Millisecond

// Seat returns the desktop as a person uses it.
func (d *Desktop) Seat() gui.Seat { return seat{d} }

type seat struct{ desktop *Desktop }

func (seat) Pointer() string { return watch.Mouse }

// Frame connects each time, which costs little beside the picture, and finds a display that has changed its size.
func (s seat) Frame(ctx context.Context) (gui.Frame, error) {
	// A frozen display holds one attempt, however often it is asked.
	attempt := s.desktop.checks.DoChan("frame", func() (any, error) {
		display, err := x11.Open()
		if err != nil {
			return nil, err
		}
		defer display.Close()
		picture, err := display.Capture(display.Bounds())
		if canvas, ok := picture.(draw.Image); ok {
			display.DrawPointer(canvas)
		}
		return picture, err
	})
	select {
	case result := <-attempt:
		picture, _ := result.Val.(image.Image)
		return gui.Frame{Pixels: picture}, result.Err
	case <-ctx.Done():
		return gui.Frame{}, fmt.Errorf("the display gave no picture in time: %w", ctx.Err())
	}
}

func (s seat) Sit(ctx context.Context) (gui.Hands, error) {
	if err := s.desktop.turn.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("an action is still under way: %w", err)
	}
	c := &personsInput{desktop: s.desktop}
	if err := c.connect(); err != nil {
		s.desktop.turn.Release(1)
		return nil, err
	}
	c.copies, _ = c.input.Copies(ctx) // Without them, all that is copied counts as the person's.
	return hands.On(c), nil
}

// personsInput is the desktop as a hands.Device. It has the desktop's turn until Leave.
type personsInput struct {
	desktop *Desktop
	input   *x11.Input
	// copies are those from before the person came, which stay the agent's.
	copies x11.Copies
	// pressed is when a key or a button last moved.
	pressed time.Time
}

// connect keeps a connection that works.
func (p *personsInput) connect() error {
	if p.input != nil && p.input.Err() == nil {
		return nil
	}
	display, err := x11.Open()
	if err != nil {
		return err
	}
	input, err := display.PersonsInput(p.input)
	if err != nil {
		display.Close()
		return err
	}
	if p.input != nil {
		p.input.Close()
	}
	p.input = input
	return nil
}

func (p *personsInput) Burst(_ context.Context, send func() error) error {
	if err := p.connect(); err != nil {
		return err
	}
	return send()
}

func (p *personsInput) Move(_ context.Context, to image.Point) error { return p.input.MoveTo(to) }

func (p *personsInput) Button(_ context.Context, button string, down bool) error {
	p.pressed = time.Now()
	return p.input.HoldButton(buttonOf(button), down)
}

func (p *personsInput) Wheel(_ context.Context, notches image.Point) error {
	for _, along := range []image.Point{{X: notches.X}, {Y: notches.Y}} {
		button, count := wheelOf(along)
		for i := range 2 * count {
			if err := p.input.HoldButton(button, i%2 == 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *personsInput) NeedsShift(key gui.Key) (bool, error) {
	sym, ok := keys.Named(string(key))
	if !ok || key.IsPhoneButton() {
		return false, hands.ErrNoKey
	}
	return p.input.NeedsShift(sym), nil
}

func (p *personsInput) Key(ctx context.Context, key gui.Key, down bool) error {
	sym, _ := keys.Named(string(key)) // NeedsShift has found it.
	p.pressed = time.Now()
	return p.input.HoldKey(ctx, sym, down)
}

func (p *personsInput) Type(ctx context.Context, text string) error {
	strokes, err := keys.Text(text)
	if err != nil {
		return errors.New("the text cannot be typed: paste it in parts")
	}
	p.input.CatchUp(ctx)
	return p.input.Type(ctx, strokes)
}

func (p *personsInput) Release(context.Context) error {
	if err := p.connect(); err != nil {
		return err
	}
	p.input.LetGo()
	return p.input.Err()
}

func (p *personsInput) Leave(ctx context.Context) {
	defer p.desktop.turn.Release(1)
	p.input.CatchUp(ctx)
	p.input.Release()
	time.Sleep(time.Until(p.pressed.Add(copyDelay)))
	if err := p.input.DropCopiesSince(ctx, p.copies); err != nil {
		slog.Warn("cannot empty the clipboard after a takeover", "error", err)
	}
	p.input.Close()
	p.desktop.mu.Lock()
	defer p.desktop.mu.Unlock()
	p.desktop.controls, p.desktop.handedBack = nil, true
}
