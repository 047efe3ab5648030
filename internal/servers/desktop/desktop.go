package desktop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/saucer-mcp/saucer/internal/servers/desktop/atspi"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/x11"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

var errNoWindow = errors.New("no window is selected: call get_desktop_app_info, then select_application_window")

// Desktop is what the four servers share. It holds no connection between calls.
type Desktop struct {
	// workspace is where applications start. A router's desktop has none, and uses the working directory.
	workspace string

	// turn is held by the call that has the focus, the keyboard and the pointer.
	turn *semaphore.Weighted
	// lastClick belongs to the call that has the turn.
	lastClick pastClick
	checks    singleflight.Group

	mu       sync.Mutex
	selected x11.Window
	windows  []listedWindow
	controls map[string]control
	// handedBack is true from the end of a takeover until the next listing.
	handedBack bool
	// No id is given twice, so that one from an older listing names nothing.
	windowIDs, controlIDs int
}

// New returns the desktop that the environment's DISPLAY names at the time of each call.
func New() *Desktop {
	// UFO's HostAgent numbers its other agents from the count of windows up.
	return &Desktop{turn: semaphore.NewWeighted(1), windowIDs: 1000}
}

// Check says why the display cannot be used, if it cannot.
func (d *Desktop) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// A frozen display holds one attempt, however often it is checked.
	attempt := d.checks.DoChan("", func() (any, error) {
		display, err := x11.Open()
		if err == nil {
			display.Close()
		}
		return nil, err
	})
	select {
	case result := <-attempt:
		return result.Err
	case <-ctx.Done():
		return errors.New("the display does not answer: check its X server")
	}
}

// visit is one call's connections to the desktop.
type visit struct {
	*Desktop
	display *x11.Display
	bus     *atspi.Bus
}

func add[Args, Result any](d *Desktop, s *server.MCPServer, tool toolkit.Tool, run func(*visit, context.Context, Args) (Result, error)) {
	toolkit.Add(s, tool, func(ctx context.Context, args Args) (result Result, err error) {
		v := &visit{Desktop: d}
		if v.display, err = x11.Open(); err != nil {
			return result, err
		}
		defer v.close()
		return run(v, ctx, args)
	})
}

func (v *visit) close() {
	v.display.Close()
	if v.bus != nil {
		v.bus.Close()
	}
}

// openBus is left to the calls that need it, so that pixels and keys work without accessibility.
func (v *visit) openBus(ctx context.Context) (err error) {
	if v.bus == nil {
		v.bus, err = atspi.Open(ctx)
	}
	return err
}

// front returns the selected window or, while that has a dialog open, the dialog. UFO's AppAgent
// cannot select a window, and on Windows it finds a dialog among its owner's controls.
func (v *visit) front() (x11.Window, error) {
	v.mu.Lock()
	selected := v.selected
	v.mu.Unlock()
	if selected.ID == 0 {
		return x11.Window{}, errNoWindow
	}
	return v.frontOf(selected)
}

func (v *visit) frontOf(owner x11.Window) (x11.Window, error) {
	windows, err := v.display.Windows()
	if err != nil {
		return x11.Window{}, err
	}
	i := slices.IndexFunc(windows, owner.Is)
	if i < 0 {
		return x11.Window{}, errors.New("the window has closed: call get_desktop_app_info, and select another")
	}
	front := windows[i]
	for range windows { // Owners can form a ring.
		if i = slices.IndexFunc(windows, func(w x11.Window) bool { return w.Dialog && w.Owner == front.ID }); i < 0 {
			break
		}
		front = windows[i]
	}
	return front, nil
}

// operate runs act with the window in front, and releases whatever act leaves pressed.
func (v *visit) operate(ctx context.Context, w x11.Window, act func(*x11.Input) error) error {
	// A hung application is found out before the turn, so that it holds up no other call, and
	// before any input, which it would act on when it wakes.
	if err := v.display.Ping(ctx, w.ID); err != nil {
		return fmt.Errorf("window %q: %w", w.Title, err)
	}
	if err := v.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer v.turn.Release(1)
	if now, err := v.frontOf(w); err != nil {
		return err
	} else if !now.Is(w) {
		return fmt.Errorf("the dialog %q has just opened, so nothing was done: list the controls again", now.Title)
	}
	if err := v.display.Activate(ctx, w); err != nil {
		return err
	}
	input, err := v.display.Input()
	if err != nil {
		return err
	}
	defer input.Release()
	return act(input)
}
