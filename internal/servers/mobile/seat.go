package mobile

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
)

const (
	// A capture's time goes mostly into the PNG, on one of the phone's cores, so up to maxOverlap run side by side
	// to give a frame each framePeriod. Raw pixels, at 8 MB and more, would crowd actions out of USB or Wi-Fi.
	maxOverlap  = 4
	framePeriod = 80 * time.Millisecond
	// captureLife is how long a finished capture is worth showing.
	captureLife = 250 * time.Millisecond
	// displayLife is how long it may take to notice that a phone has been folded.
	displayLife = 2 * time.Second
)

// seat is the phone as a gui.Seat. Its frames take no turn, and start nothing that outlasts a capture.
type seat struct {
	phone *phone
	// size is that of the last frame, in which the person finds points.
	size atomic.Pointer[image.Point]
	// handedBack is set at the end of a takeover, whose captures the next frame must not come from.
	handedBack atomic.Bool

	// The rest belongs to Frame.
	visit    keptVisit
	captures []*capture
	took     time.Duration
}

// capture is one run of screencap. Its other fields are set when done closes.
type capture struct {
	begins time.Time
	done   chan struct{}
	ended  time.Time
	png    []byte
	err    error
}

// keptVisit saves a stream of commands from finding the device and its display for each.
type keptVisit struct {
	visit
	until time.Time
}

func (k *keptVisit) renew(ctx context.Context, p *phone) error {
	if time.Now().Before(k.until) {
		return nil
	}
	shell, err := p.device.Shell(ctx)
	if err != nil {
		return err
	}
	v := visit{phone: p, shell: shell}
	active, err := v.activeDisplay(ctx)
	if err != nil {
		return err
	}
	v.display = &active
	k.visit, k.until = v, time.Now().Add(displayLife)
	return nil
}

func (p *phone) seat() gui.Seat { return &seat{phone: p} }

func (*seat) Pointer() string { return watch.Touch }

func (s *seat) Frame(ctx context.Context) (gui.Frame, error) {
	if err := s.visit.renew(ctx, s.phone); err != nil {
		return gui.Frame{}, err
	}
	if s.handedBack.Swap(false) {
		s.captures = nil
	}
	for len(s.captures) > 0 && s.captures[0].stale() {
		s.captures = s.captures[1:]
	}
	overlap := min(1+int(s.took/framePeriod), maxOverlap)
	for len(s.captures) < overlap {
		begins := time.Now()
		if n := len(s.captures); n > 0 {
			spaced := s.captures[n-1].begins.Add(s.took / time.Duration(overlap))
			begins = begins.Add(max(spaced.Sub(begins), 0))
		}
		s.captures = append(s.captures, s.visit.capture(context.WithoutCancel(ctx), begins))
	}
	next := s.captures[0]
	select {
	case <-next.done:
	case <-ctx.Done():
		return gui.Frame{}, fmt.Errorf("the device gave no picture in time: %w", ctx.Err())
	}
	if next.err != nil {
		s.visit, s.captures, s.took = keptVisit{}, nil, 0
		return gui.Frame{}, next.err
	}
	s.captures, s.took = s.captures[1:], next.ended.Sub(next.begins)
	if header, err := png.DecodeConfig(bytes.NewReader(next.png)); err == nil {
		s.size.Store(&image.Point{X: header.Width, Y: header.Height})
	}
	return gui.Frame{Encoded: next.png}, nil
}

func (v visit) capture(ctx context.Context, begins time.Time) *capture {
	c := &capture{begins: begins, done: make(chan struct{})}
	time.AfterFunc(time.Until(begins), func() {
		defer close(c.done)
		c.png, c.err = v.screenshot(ctx, struct{}{})
		c.ended = time.Now()
	})
	return c
}

func (c *capture) stale() bool {
	select {
	case <-c.done:
		return time.Since(c.ended) > captureLife
	default:
		return false
	}
}

func (s *seat) Sit(ctx context.Context) (gui.Hands, error) {
	if err := s.phone.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.phone.turn.Release(1)
	input := &personsInput{seat: s, phone: &phone{device: s.phone.device}}
	err := input.visit.renew(ctx, input.phone)
	if err == nil {
		input.sdk, err = input.visit.sdk(ctx)
	}
	if err != nil {
		return nil, err
	}
	// A finger that an earlier person left is now this one's to lift.
	input.phone.touched, s.phone.touched = s.phone.touched, false
	return hands.On(input), nil
}
