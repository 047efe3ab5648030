package gui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	maxEvents  = 1000
	maxNotches = 100
	// maxKeyName is above the length of any key or code that a browser knows.
	maxKeyName = 64
)

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// input sends a person's events to the device.
func (c *control) input(ctx context.Context, given watch.Burst) error {
	t := c.find(given.ID)
	switch {
	case t == nil:
		return errUnknownTakeover
	case t.life.Err() != nil:
		return t.gone()
	}
	if err := checkBurst(given.Events); err != nil {
		return refuse(http.StatusUnprocessableEntity, "no input was sent: %v", err)
	}
	select {
	case <-t.ready:
	default:
		return refuse(http.StatusUnprocessableEntity, "no input was sent: an action is still under way, so wait for its end")
	}
	b := burst{events: given.Events, done: make(chan error, 1)}
	select {
	case t.bursts <- b:
		return <-b.done
	case <-t.life.Done():
		return t.gone()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checkBurst also gives texts plain line endings. Its errors quote nothing, since any of it may be a password.
func checkBurst(events []watch.Event) error {
	if len(events) > maxEvents {
		return fmt.Errorf("send at most %d events at a time", maxEvents)
	}
	var characters int
	for i := range events {
		events[i].Text = lineEndings.Replace(events[i].Text)
		characters += utf8.RuneCountInString(events[i].Text)
		if err := checkEvent(events[i]); err != nil {
			return fmt.Errorf("event %d %w", i+1, err)
		}
	}
	if characters > maxText {
		return fmt.Errorf("paste at most %d characters at a time", maxText)
	}
	return nil
}

func checkEvent(e watch.Event) error {
	switch e.Type {
	case watch.Move, watch.AllUp:
	case watch.Down, watch.Up:
		if !slices.Contains([]string{"left", "middle", "right"}, e.Button) {
			return errors.New("needs the button left, middle or right")
		}
	case watch.Wheel:
		if min(e.DX, e.DY) < -maxNotches || max(e.DX, e.DY) > maxNotches {
			return fmt.Errorf("turns the wheel by more than %d notches", maxNotches)
		}
	case watch.KeyDown, watch.KeyUp:
		if longest := max(len(e.Key), len(e.Code)); longest == 0 || longest > maxKeyName {
			return errors.New("needs a key or a code, as a browser names them")
		}
		if strings.ContainsFunc(e.Key, isUntypable) {
			return errors.New("has a control character for a key: name the key as a browser does")
		}
	case watch.Text:
		if strings.ContainsFunc(e.Text, isUntypable) {
			return errors.New("has a control character: paste plain text")
		}
	default:
		return errors.New("is of a type that this server does not know")
	}
	return nil
}

func isUntypable(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
