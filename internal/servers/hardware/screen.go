package hardware

import (
	"context"
	"errors"
	"fmt"
	"image"
	"time"

	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/keys"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

var errNoInput = errors.New("this server has no keyboard and mouse: configure vnc or hid")

// addScreenExecutor comes after the drivers. The part has all its tools, so that one whose driver is missing
// says so, and the whole server only those that can work.
func (s *Server) addScreenExecutor() {
	s.Screen = gui.NewScreenExecutor(computer{s.screen, s.input})
	for _, tool := range s.Screen.ListTools() {
		works := s.screen != nil
		if !*tool.Tool.Annotations.ReadOnlyHint {
			works = s.input != nil
			tool.Handler = s.inTurn(tool.Handler)
			s.Screen.AddTools(*tool)
		}
		if works {
			s.MCP.AddTools(*tool)
		}
	}
}

// computer is the driven computer as a gui.Screen. Either field may be nil.
type computer struct {
	screen *screenTools
	tools  *inputTools
}

func (c computer) Capture(ctx context.Context) (toolkit.Screenshot, error) {
	if c.screen == nil {
		return nil, errors.New("this server cannot see the screen: configure vnc or snapshot")
	}
	return c.screen.screenshot(ctx, noArgs{})
}

// send runs an action with the pointer's places for some points of the picture. The two differ in size where
// a capture card scales the screen.
func (c computer) send(ctx context.Context, action func([]image.Point) error, points ...image.Point) (gui.Doubt, error) {
	if c.tools == nil {
		return "", errNoInput
	}
	var picture image.Point
	typing := len(points) == 0
	if !typing && c.screen != nil && c.screen.device != c.tools.device {
		var err error
		if picture, err = c.screen.size(ctx); err != nil {
			return "", fmt.Errorf("nothing was done, since the picture's size is unknown: %w", err)
		}
	}
	var doubt string
	_, err := c.tools.send(ctx, "", typing, func() error {
		pointer := c.tools.input.Size()
		if picture == (image.Point{}) {
			picture = pointer
		}
		if err := gui.Within(picture, points...); err != nil {
			return err
		}
		places := make([]image.Point, len(points))
		for i, p := range points {
			places[i] = scaled(p, picture, pointer)
		}
		if err := action(places); err != nil {
			return err
		}
		doubt = c.tools.input.Doubt()
		return nil
	})
	return gui.Doubt(doubt), err
}

// scaled returns the pointer's place for the centre of a picture's pixel.
func scaled(p, picture, pointer image.Point) image.Point {
	return image.Pt((2*p.X+1)*pointer.X/(2*picture.X), (2*p.Y+1)*pointer.Y/(2*picture.Y))
}

// at moves the pointer to a point, and runs an action there.
func (c computer) at(ctx context.Context, point image.Point, action func() error) (gui.Doubt, error) {
	return c.send(ctx, func(places []image.Point) error {
		if err := c.tools.input.MoveTo(ctx, places[0]); err != nil {
			return err
		}
		return action()
	}, point)
}

func (c computer) Move(ctx context.Context, to image.Point) (gui.Doubt, error) {
	return c.at(ctx, to, func() error { return nil })
}

func (c computer) Click(ctx context.Context, at image.Point, button string, count int) (gui.Doubt, error) {
	args := clickArgs{Button: keys.Button(button), Count: count, Interval: doubleClick}
	return c.at(ctx, at, func() error { return c.tools.clickHere(ctx, args) })
}

func (c computer) Scroll(ctx context.Context, at, notches image.Point) (gui.Doubt, error) {
	return c.at(ctx, at, func() error { return c.tools.input.Scroll(ctx, -notches.Y, notches.X) })
}

func (c computer) Drag(ctx context.Context, from, to image.Point, button string, over time.Duration) (gui.Doubt, error) {
	return c.send(ctx, func(places []image.Point) error {
		return c.tools.dragBetween(ctx, places[0], places[1], keys.Button(button), over)
	}, from, to)
}

func (c computer) Type(ctx context.Context, text string) (gui.Doubt, error) {
	if c.tools == nil {
		return "", errNoInput
	}
	strokes, err := c.tools.strokesOf(text)
	if err != nil {
		return "", err
	}
	return c.send(ctx, func([]image.Point) error { return c.tools.write(ctx, strokes) })
}

func (c computer) Press(ctx context.Context, chords []gui.Chord) (gui.Doubt, error) {
	if c.tools == nil {
		return "", errNoInput
	}
	if err := gui.RefusePhoneButtons(chords); err != nil {
		return "", err
	}
	presses := make([][]keys.Key, len(chords))
	for i, chord := range chords {
		names := make([]string, len(chord))
		for j, key := range chord {
			names[j] = string(key)
		}
		var err error
		if presses[i], err = c.tools.hotkey(names); err != nil {
			return "", err
		}
	}
	return c.send(ctx, func([]image.Point) error {
		for _, together := range presses {
			if err := c.tools.press(ctx, together...); err != nil {
				return err
			}
		}
		return nil
	})
}
