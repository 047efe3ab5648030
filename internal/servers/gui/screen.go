package gui

import (
	"context"
	"errors"
	"fmt"
	"image"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// ScreenExecutor is the namespace of the tools that work in a screen's pixels.
const ScreenExecutor = "ScreenExecutor"

const maxText = 10_000

// Doubt says what is not known of input that a device has taken. It is usually empty.
type Doubt string

// Screen is a device as ScreenExecutor uses it. Points are pixels of what Capture returns. An action refuses
// those outside with Within, and leaves no key or button down, however it ends.
type Screen interface {
	Capture(ctx context.Context) (toolkit.Screenshot, error)
	// Click and Drag get the button left, middle or right.
	Click(ctx context.Context, at image.Point, button string, count int) (Doubt, error)
	Drag(ctx context.Context, from, to image.Point, button string, duration time.Duration) (Doubt, error)
	Move(ctx context.Context, to image.Point) (Doubt, error)
	// Scroll gets notches along one axis. Positive ones show what is to the right, or below.
	Scroll(ctx context.Context, at, notches image.Point) (Doubt, error)
	// Type gets no control character but tab and newline.
	Type(ctx context.Context, text string) (Doubt, error)
	Press(ctx context.Context, chords []Chord) (Doubt, error)
}

// Within refuses points that are off a screen of this size.
func Within(size image.Point, points ...image.Point) error {
	for _, p := range points {
		if !p.In(image.Rectangle{Max: size}) {
			return fmt.Errorf("%v is outside the screen of %dx%d pixels, so nothing was done: keep within (0,0) to %v",
				p, size.X, size.Y, size.Sub(image.Pt(1, 1)))
		}
	}
	return nil
}

// NewScreenExecutor returns the part that works a screen by its pixels.
func NewScreenExecutor(screen Screen) *server.MCPServer {
	s := toolkit.NewServer("saucer-screen",
		"See and operate a whole screen. Points are pixels of screen_capture's picture, from its top left corner.")
	capture := toolkit.Tool{
		Name: "screen_capture", ReadOnly: true,
		Description: "Capture the whole screen. The other screen tools take points in this picture's pixels.",
	}
	toolkit.Add(s, capture, func(ctx context.Context, _ struct{}) (toolkit.Screenshot, error) {
		return screen.Capture(ctx)
	})
	e := executor{screen, &lastClick{}}
	toolkit.Add(s, toolkit.Acting("screen_click", "Click a point of the screen, or tap it on a phone."), e.click)
	toolkit.Add(s, toolkit.Acting("screen_move", "Move the pointer to a point, to hover there. A phone has none."), e.move)
	toolkit.Add(s, toolkit.Acting("screen_drag", "Press at one point, move, and let go at another. "+
		"With equal points, it is a long press."), e.drag)
	toolkit.Add(s, toolkit.Acting("screen_scroll", "Scroll what is at a point of the screen."), e.scroll)
	toolkit.Add(s, toolkit.Acting("screen_type", "Type text into whatever has the keyboard."), e.typeText)
	toolkit.Add(s, toolkit.Acting("screen_key", "Press and release a key, or several together."), e.press)
	return s
}

type executor struct {
	screen Screen
	last   *lastClick
}

// sent claims no more than that, since no screen tells what an application made of the input.
func (d Doubt) sent(format string, args ...any) string {
	return strings.TrimSpace("Sent " + fmt.Sprintf(format, args...) + ". " + string(d))
}

// PointArgs name a pixel. The type is exported so that its fields count where it is embedded.
type PointArgs struct {
	X int `json:"x" minimum:"0" jsonschema:"Pixels from the left edge."`
	Y int `json:"y" minimum:"0" jsonschema:"Pixels from the top edge."`
}

func (a PointArgs) point() image.Point { return image.Pt(a.X, a.Y) }

type clickArgs struct {
	PointArgs
	Button string `json:"button" default:"left" enum:"left,right,middle"`
	Count  int    `json:"count" default:"1" minimum:"1" maximum:"3" jsonschema:"2 is a double click, and 3 a triple one."`
}

func (e executor) click(ctx context.Context, args clickArgs) (string, error) {
	if err := e.last.outlast(ctx, args.point(), args.Count); err != nil {
		return "", err
	}
	defer e.last.note(args.point())
	doubt, err := e.screen.Click(ctx, args.point(), args.Button, args.Count)
	manner := [...]string{"single", "double", "triple"}[args.Count-1]
	return doubt.sent("a %s %s click at %v", manner, args.Button, args.point()), err
}

func (e executor) move(ctx context.Context, args PointArgs) (string, error) {
	doubt, err := e.screen.Move(ctx, args.point())
	return doubt.sent("a move to %v", args.point()), err
}

type dragArgs struct {
	StartX   int     `json:"start_x" minimum:"0" jsonschema:"Where to press, in pixels from the left edge."`
	StartY   int     `json:"start_y" minimum:"0" jsonschema:"Where to press, in pixels from the top edge."`
	EndX     int     `json:"end_x" minimum:"0" jsonschema:"Where to let go, in pixels from the left edge."`
	EndY     int     `json:"end_y" minimum:"0" jsonschema:"Where to let go, in pixels from the top edge."`
	Button   string  `json:"button" default:"left" enum:"left,right,middle"`
	Duration float64 `json:"duration" default:"0.5" minimum:"0" maximum:"30" jsonschema:"In seconds."`
}

func (e executor) drag(ctx context.Context, args dragArgs) (string, error) {
	from, to := image.Pt(args.StartX, args.StartY), image.Pt(args.EndX, args.EndY)
	if err := e.last.outlast(ctx, from, 1); err != nil {
		return "", err
	}
	defer e.last.note(from)
	doubt, err := e.screen.Drag(ctx, from, to, args.Button, Seconds(args.Duration))
	return doubt.sent("a drag from %v to %v", from, to), err
}

type scrollArgs struct {
	PointArgs
	Direction string `json:"direction" default:"down" enum:"up,down,left,right" jsonschema:"The side to see more of."`
	Amount    int    `json:"amount" default:"3" minimum:"1" maximum:"100" jsonschema:"Notches of a mouse's wheel."`
}

func (e executor) scroll(ctx context.Context, args scrollArgs) (string, error) {
	notch := map[string]image.Point{"up": {Y: -1}, "down": {Y: 1}, "left": {X: -1}, "right": {X: 1}}[args.Direction]
	doubt, err := e.screen.Scroll(ctx, args.point(), notch.Mul(args.Amount))
	return doubt.sent("a scroll %s by %d at %v", args.Direction, args.Amount, args.point()), err
}

type typeArgs struct {
	Text string `json:"text" jsonschema:"The text. A newline presses Enter, and a tab presses Tab."`
}

func (e executor) typeText(ctx context.Context, args typeArgs) (string, error) {
	text := lineEndings.Replace(args.Text)
	length := utf8.RuneCountInString(text)
	switch {
	case length == 0:
		return "", errors.New("text is empty: give what to type")
	case length > maxText:
		return "", fmt.Errorf("the text has %d characters, so nothing was typed: send at most %d in a call", length, maxText)
	}
	for _, r := range text {
		if isUntypable(r) {
			return "", fmt.Errorf("the text has the control character %U, so nothing was typed: use screen_key for keys", r)
		}
	}
	doubt, err := e.screen.Type(ctx, text)
	// The text may be a password, so the message does not repeat it.
	return doubt.sent("%d characters", length), err
}

type keyArgs struct {
	Keys string `json:"keys" jsonschema:"Such as Enter, Page_Down or ctrl+shift+t. Spaces part presses that follow each other. A phone also has Back, Home and Recents."`
}

func (e executor) press(ctx context.Context, args keyArgs) (string, error) {
	chords, err := ParseChords(args.Keys)
	if err != nil {
		return "", err
	}
	doubt, err := e.screen.Press(ctx, chords)
	return doubt.sent("the keys %.200q", args.Keys), err
}
