package mobile

import (
	"context"
	"image"
	"strconv"
	"time"

	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
)

const (
	// followSDK is Android 12. Before it, input starts a Java runtime for each event, so that a finger's
	// landing and lifting are far enough apart to make a long press of a tap.
	followSDK = 31
	longPress = 400 * time.Millisecond
	// slop is how many pixels a tap may stray.
	slop = 8
	// A gesture that is played afterwards takes as long as it did, within these bounds.
	minReplay, maxReplay = 100 * time.Millisecond, 3 * time.Second
)

// finger is the person's. The phone learns of it when a burst ends, or else when it lifts.
type finger struct {
	at, landed, sent image.Point
	// since is zero while it is off the screen.
	since time.Time
}

func wordsOf(words []string, points ...image.Point) []string {
	for _, p := range points {
		words = append(words, strconv.Itoa(p.X), strconv.Itoa(p.Y))
	}
	return words
}

func (p *personsInput) size(ctx context.Context) (image.Point, error) {
	if size := p.seat.size.Load(); size != nil {
		return *size, nil
	}
	size, err := p.visit.screenSize(ctx)
	if err == nil {
		p.seat.size.CompareAndSwap(nil, &size)
	}
	return size, err
}

func (p *personsInput) Move(ctx context.Context, to image.Point) error {
	size, err := p.size(ctx)
	p.finger.at = hands.Clamp(to, size)
	return err
}

func (p *personsInput) Button(ctx context.Context, button string, down bool) error {
	switch {
	case button != "left" && down:
		return hands.RefusedError("a phone has only a finger: hold the left button for a long press")
	case button != "left":
		return nil
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	if down {
		p.finger.landed, p.finger.since = p.finger.at, time.Now()
		return nil
	}
	return p.lift(ctx)
}

func (p *personsInput) motion(ctx context.Context, action string, at image.Point) error {
	p.finger.sent = at
	_, err := p.visit.input(ctx, wordsOf([]string{"motionevent", action}, at)...)
	return err
}

// follow tells the phone where a finger on the screen is.
func (p *personsInput) follow(ctx context.Context) error {
	if p.finger.since.IsZero() || p.sdk < followSDK {
		return nil
	}
	if !p.visit.touched {
		p.visit.touched = true
		if err := p.motion(ctx, "DOWN", p.finger.landed); err != nil {
			return err
		}
	}
	if p.finger.sent == p.finger.at {
		return nil
	}
	return p.motion(ctx, "MOVE", p.finger.at)
}

func (p *personsInput) lift(ctx context.Context) error {
	f := p.finger
	defer func() { p.finger.since = time.Time{} }()
	if p.visit.touched {
		if err := p.follow(ctx); err != nil {
			return err
		}
		err := p.motion(ctx, "UP", f.at)
		p.visit.touched = err != nil
		return err
	}
	took := min(max(time.Since(f.since), minReplay), maxReplay)
	words := append(wordsOf([]string{"swipe"}, f.landed, f.at), strconv.FormatInt(took.Milliseconds(), 10))
	if took < longPress && f.at.Sub(f.landed).In(image.Rect(-slop, -slop, slop, slop)) {
		words = wordsOf([]string{"tap"}, f.landed)
	}
	_, err := p.visit.input(ctx, words...)
	return err
}

// cancelTouch takes a person's finger off the screen, without the tap that lifting it would be.
func (v visit) cancelTouch(ctx context.Context) error {
	if !v.touched {
		return nil
	}
	_, err := v.input(ctx, "motionevent", "CANCEL", "0", "0")
	v.touched = err != nil
	return err
}

func (p *personsInput) Wheel(ctx context.Context, notches image.Point) error {
	if !p.finger.since.IsZero() {
		return nil
	}
	if p.notches == (image.Point{}) {
		if err := p.flush(ctx); err != nil {
			return err
		}
	}
	p.notches = p.notches.Add(notches)
	return nil
}

// scroll starts far enough from the edges to have room, and to stay clear of Android's own gestures there.
func (p *personsInput) scroll(ctx context.Context, notches image.Point) error {
	if notches == (image.Point{}) {
		return nil
	}
	size, err := p.size(ctx)
	if err != nil {
		return err
	}
	room := 2 * min(size.X, size.Y) / notchesPerScreen
	margin := image.Pt(room, room)
	at := hands.Clamp(p.finger.at.Sub(margin), size.Sub(margin.Mul(2))).Add(margin)
	_, err = p.visit.scroll(ctx, at, notches)
	return err
}
