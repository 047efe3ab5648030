package vnc

import (
	"context"
	"image"
	"slices"
	"time"
)

const (
	// changeWait is above the pause that servers keep between two updates. A later one is in the next picture.
	changeWait = 25 * time.Millisecond
	glance     = time.Millisecond
)

// mirror is a copy of the screen that incremental updates keep current.
type mirror struct {
	canvas *canvas
	// shown is what Follow has given away, or nil if the canvas has changed since.
	shown *image.RGBA
	// asked is set while the server owes an update, which it holds back until something changes.
	asked bool
}

// Follow returns the screen, and fetches only what has changed since its last call. It needs a connection of its
// own, since an update that is owed would pass for the answer to another request. Nobody may change the picture.
func (d *Desktop) Follow(ctx context.Context) (image.Image, error) {
	var picture image.Image
	err := d.fetch(ctx, func(s *session) { picture = s.follow() })
	return picture, err
}

func (s *session) follow() *image.RGBA {
	m := &s.mirror
	switch {
	case s.openBMC:
		return s.screenshot()
	case m.canvas == nil:
		m.canvas = &canvas{RGBA: s.screenshot()}
	default:
		if m.asked {
			s.takeUpdate(glance)
		}
		if !m.asked {
			s.ask(true, s.size)
			m.asked = true
			s.takeUpdate(changeWait)
		}
	}
	if m.shown == nil {
		m.shown = &image.RGBA{Pix: slices.Clone(m.canvas.Pix), Stride: m.canvas.Stride, Rect: m.canvas.Rect}
	}
	return m.shown
}

// takeUpdate reads an update, if one begins in time.
func (s *session) takeUpdate(wait time.Duration) {
	m := &s.mirror
	for deadline := time.Now().Add(wait); m.asked && s.going(); {
		if s.in.Buffered() == 0 && !s.speaksBy(deadline) {
			return
		}
		if s.message(m.canvas) {
			m.asked, m.shown = false, nil
		}
	}
}
