// Package hands turns what a person does in a browser into a device's keys and buttons.
package hands

import (
	"cmp"
	"context"
	"errors"
	"image"
	"math"
	"slices"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
)

const (
	maxNotches = 30
	// dragStride thins out the moves of a drag that have queued up, so that a slow device catches up.
	dragStride = 4
)

// Device is a keyboard and a pointer whose keys and buttons stay down. Its errors quote no key and no text.
type Device interface {
	// Burst runs send with the device ready. The methods up to Type are called only by send.
	Burst(ctx context.Context, send func() error) error
	// Move gets a pixel of the picture, which may lie beyond its right or lower edge.
	Move(ctx context.Context, to image.Point) error
	Button(ctx context.Context, button string, down bool) error
	Wheel(ctx context.Context, notches image.Point) error
	// NeedsShift tells whether the device gives a character with Shift. It refuses a key that the device lacks.
	NeedsShift(key gui.Key) (bool, error)
	// Key also gets the repeats of a key that is down.
	Key(ctx context.Context, key gui.Key, down bool) error
	// Type gets no control character but tab and newline, while no key is down.
	Type(ctx context.Context, text string) error

	// Release lets go of every key and button, over a new connection if it must.
	Release(ctx context.Context) error
	// Leave follows the last Release, and gives the device back to the tools.
	Leave(ctx context.Context)
}

// RefusedError says that a device cannot do one event. Those after it are still sent.
type RefusedError string

func (e RefusedError) Error() string { return string(e) }

// ErrNoKey refuses a key.
const ErrNoKey RefusedError = "the device has no such key, so it was left out"

type hands struct {
	keyboard
	buttons []string
}

// On returns a person's hands on a device, for events that a gui.Station has checked.
func On(device Device) gui.Hands { return &hands{keyboard: keyboard{device: device}} }

func (h *hands) Do(ctx context.Context, events []watch.Event) error {
	var refusal error
	for len(events) > 0 {
		end := slices.IndexFunc(events, func(e watch.Event) bool { return e.Type == watch.AllUp })
		if end == 0 {
			if err := h.allUp(ctx); err != nil {
				return err
			}
			events = events[1:]
			continue
		}
		if end < 0 {
			end = len(events)
		}
		refused, err := h.burst(ctx, events[:end])
		if err != nil {
			if ctx.Err() != nil {
				return err // The takeover has ended, and Close follows.
			}
			// The releases among the remaining events are lost.
			return cmp.Or(h.allUp(ctx), err)
		}
		refusal, events = cmp.Or(refusal, refused), events[end:]
	}
	return refusal
}

func (h *hands) burst(ctx context.Context, events []watch.Event) (refusal, err error) {
	err = h.device.Burst(ctx, func() error {
		for i, event := range events {
			overtaken := event.Type == watch.Move && i+1 < len(events) && events[i+1].Type == watch.Move
			if overtaken && (len(h.buttons) == 0 || i%dragStride != 0) {
				continue
			}
			if err := h.send(ctx, event); errors.As(err, new(RefusedError)) {
				refusal = cmp.Or(refusal, err)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return refusal, err
}

func (h *hands) send(ctx context.Context, event watch.Event) error {
	switch event.Type {
	case watch.Move, watch.Down, watch.Up, watch.Wheel:
		return h.point(ctx, event)
	case watch.KeyDown:
		return h.keyDown(ctx, event)
	case watch.KeyUp:
		return h.keyUp(ctx, event)
	case watch.Text:
		return h.write(ctx, event.Text)
	default:
		return RefusedError("this server does not know that type of event: upgrade it")
	}
}

func (h *hands) point(ctx context.Context, event watch.Event) error {
	to := Clamp(image.Pt(event.X, event.Y), image.Pt(math.MaxInt16, math.MaxInt16))
	if err := h.device.Move(ctx, to); err != nil || event.Type == watch.Move {
		return err
	}
	if err := h.setModifiers(ctx, h.modifiers()); err != nil {
		return err
	}
	if event.Type == watch.Wheel {
		limit := func(notches int) int { return min(max(notches, -maxNotches), maxNotches) }
		return h.device.Wheel(ctx, image.Pt(limit(event.DX), limit(event.DY)))
	}
	button, down := event.Button, event.Type == watch.Down
	if slices.Contains(h.buttons, button) == down {
		return nil
	}
	h.buttons = slices.DeleteFunc(h.buttons, func(held string) bool { return held == button })
	if down {
		h.buttons = append(h.buttons, button)
	}
	return h.device.Button(ctx, button, down)
}

func (k *keyboard) write(ctx context.Context, text string) error {
	if text == "" {
		return nil
	}
	if err := k.lift(ctx, func(press) bool { return true }); err != nil {
		return err
	}
	// Ctrl is still held after a paste.
	if err := k.setModifiers(ctx, nil); err != nil {
		return err
	}
	return k.device.Type(ctx, text)
}

func (h *hands) allUp(ctx context.Context) error {
	h.keyboard, h.buttons = keyboard{device: h.device}, nil
	return h.device.Release(ctx)
}

func (h *hands) Close(ctx context.Context) error {
	defer h.device.Leave(context.WithoutCancel(ctx))
	return h.allUp(ctx)
}

// Clamp returns the nearest pixel of a screen of this size.
func Clamp(p, size image.Point) image.Point {
	return image.Pt(max(min(p.X, size.X-1), 0), max(min(p.Y, size.Y-1), 0))
}
