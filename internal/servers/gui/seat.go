package gui

import (
	"context"
	"image"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// Seat is a device as a person uses it.
type Seat interface {
	// Frame returns the screen's picture. It is called many times a second, one call at a time, and also while an
	// action or a person is at work. It changes nothing that a tool relies on, and waits for no action.
	Frame(ctx context.Context) (Frame, error)
	// Pointer is watch.Mouse or watch.Touch, or empty for a device that takes no input.
	Pointer() string
	// Sit gives the input to a person. No call that uses the screen is under way, or starts before Close.
	Sit(ctx context.Context) (Hands, error)
}

// Frame has either pixels, or the PNG or JPEG in which the device gave them. The caller may keep it.
type Frame struct {
	Pixels  image.Image
	Encoded []byte
}

// Hands are a person's mouse and keyboard on a device. Unlike a tool's, their keys and buttons stay down between calls.
type Hands interface {
	// Do sends events in their order. Its error quotes no key and no text.
	Do(ctx context.Context, events []watch.Event) error
	// Close releases every key and button, and makes tools forget what the person may have changed. Where the device
	// allows, it empties a clipboard that they have filled. No Frame that is asked for later is older.
	Close(ctx context.Context) error
}
