package hardware

import (
	"context"
	"image"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

type screen interface {
	Screenshot(context.Context) (image.Image, error)
}

type screenTools struct {
	device *device
	screen screen
	// lastSize is that of the picture in which a caller has found its points.
	lastSize atomic.Pointer[image.Point]
}

func (s *Server) addScreenshot(d *device, from screen, second frameSource) {
	s.screen = &screenTools{device: d, screen: from}
	s.seat = &seat{server: s, viewer: second}
	toolkit.Add(s.MCP, describe("take_screenshot", "Capture the screen.", true), s.screen.screenshot)
}

func (t *screenTools) screenshot(ctx context.Context, _ noArgs) (toolkit.Screenshot, error) {
	picture, err := t.picture(ctx)
	if err != nil {
		return nil, err
	}
	return gui.PNG(picture)
}

func (t *screenTools) picture(ctx context.Context) (picture image.Image, err error) {
	err = t.device.observe(ctx, func() (err error) {
		picture, err = t.screen.Screenshot(ctx)
		if err == nil {
			t.lastSize.Store(new(picture.Bounds().Size()))
		}
		return err
	})
	return picture, err
}

// size takes a picture only if there has been none.
func (t *screenTools) size(ctx context.Context) (image.Point, error) {
	if t.lastSize.Load() == nil {
		if _, err := t.picture(ctx); err != nil {
			return image.Point{}, err
		}
	}
	return *t.lastSize.Load(), nil
}
