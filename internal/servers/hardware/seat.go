package hardware

import (
	"context"
	"fmt"
	"image"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/keys"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/snapshot"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/vnc"
)

const (
	// viewerLinger is how long the viewer's connection outlasts the last frame.
	viewerLinger = 3 * time.Second
	// shareFor is how long frames come over the tools' connection once the viewer's own keeps failing.
	shareFor = 5 * time.Minute
)

// frameSource is a second connection to the screen, so that frames and actions do not wait for each other.
type frameSource struct {
	driver
	// frame also returns the picture's size.
	frame func(context.Context) (gui.Frame, image.Point, error)
}

func vncViewer(desktop vnc.Desktop) frameSource {
	return frameSource{&desktop, func(ctx context.Context) (gui.Frame, image.Point, error) {
		return pixelsOf(desktop.Follow(ctx))
	}}
}

func cameraViewer(camera snapshot.Camera) frameSource {
	return frameSource{&camera, func(ctx context.Context) (gui.Frame, image.Point, error) {
		file, size, err := camera.File(ctx)
		return gui.Frame{Encoded: file}, size, err
	}}
}

type seat struct {
	server *Server
	viewer frameSource
	// size is that of the last frame, in which the person finds points.
	size atomic.Pointer[image.Point]

	mu     sync.Mutex
	open   bool
	linger *time.Timer
	// failed is when the viewer last got no picture although the tools did.
	failed, sharedUntil time.Time
}

// Seat returns the driven computer as a person uses it, or nil if its screen cannot be seen.
func (s *Server) Seat() gui.Seat {
	if s.seat == nil {
		return nil
	}
	return s.seat
}

func pixelsOf(picture image.Image, err error) (gui.Frame, image.Point, error) {
	if err != nil {
		return gui.Frame{}, image.Point{}, err
	}
	return gui.Frame{Pixels: picture}, picture.Bounds().Size(), nil
}

func (s *seat) Pointer() string {
	if s.server.input == nil {
		return ""
	}
	return watch.Mouse
}

func (s *seat) Frame(ctx context.Context) (gui.Frame, error) {
	// More attempts at a refused login would have the server lock the tools out.
	if err := s.server.screen.device.state(ctx); err != nil {
		return gui.Frame{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	frame, size, err := s.look(ctx)
	if err == nil {
		s.size.Store(&size)
	}
	return frame, err
}

func (s *seat) look(ctx context.Context) (frame gui.Frame, size image.Point, err error) {
	shared := time.Now().Before(s.sharedUntil)
	if !shared {
		frame, size, err = s.view(ctx)
		if err == nil || ctx.Err() != nil {
			return frame, size, err
		}
	}
	// Some servers take one client at a time.
	tools := s.server.screen
	err = tools.device.observe(ctx, func() (err error) {
		// A cancellation would end the connection, and release what is held over it.
		frame, size, err = pixelsOf(tools.screen.Screenshot(context.WithoutCancel(ctx)))
		return err
	})
	if _, isVNC := tools.screen.(*vnc.Desktop); err == nil && !shared && isVNC {
		// One failure may be a restart of the server.
		if time.Since(s.failed) < viewerLinger+checkEvery {
			s.sharedUntil = time.Now().Add(shareFor)
		}
		s.failed = time.Now()
	}
	return frame, size, err
}

func (s *seat) view(ctx context.Context) (gui.Frame, image.Point, error) {
	if !s.open {
		if err := s.viewer.Open(ctx); err != nil {
			return gui.Frame{}, image.Point{}, err
		}
		s.open = true
	}
	if s.linger == nil {
		s.linger = time.AfterFunc(viewerLinger, s.close)
	}
	s.linger.Stop()
	defer s.linger.Reset(viewerLinger)
	// A viewer who leaves in mid-frame is no reason to log in again.
	frame, size, err := s.viewer.frame(context.WithoutCancel(ctx))
	if err != nil {
		s.viewer.Close()
		s.open = false
	}
	return frame, size, err
}

func (s *seat) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open {
		s.viewer.Close()
	}
	s.open = false
}

func (s *seat) Sit(ctx context.Context) (gui.Hands, error) {
	tools := s.server.input
	if tools == nil {
		return nil, errNoInput
	}
	if err := s.server.actions.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("an action is still under way: %w", err)
	}
	// A button that press_mouse_button holds would make a drag of the person's first move.
	tools.letGo(ctx)
	s.server.clipboard.keep(ctx)
	return hands.On(&personsInput{seat: s, tools: tools, down: map[gui.Key]keys.Key{}}), nil
}
