package hands_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands/handstest"
)

// keysDown is a device that knows which of its keys are down.
type keysDown struct {
	hands.Device
	g    Gomega
	down map[gui.Key]bool
}

func (keysDown) Burst(_ context.Context, send func() error) error { return send() }

func (keysDown) NeedsShift(key gui.Key) (bool, error) {
	return strings.ToLower(string(key)) != string(key) || key == "@", nil
}

func (d keysDown) Key(_ context.Context, key gui.Key, down bool) error {
	d.g.Expect(down || d.down[key]).To(BeTrue(), "%s was released, and was not down", key)
	delete(d.down, key)
	if down {
		d.down[key] = true
	}
	return nil
}

func (d keysDown) Type(context.Context, string) error {
	d.g.Expect(d.down).To(BeEmpty(), "a text was typed while keys were down")
	return nil
}

func FuzzNoKeyStaysDownThatThePersonHasLetGo(f *testing.F) {
	keys := handstest.Keys("↓Shift:ShiftLeft ↓Shift:ShiftRight ↓Control:ControlLeft ↓Alt:AltLeft ↓Alt:AltRight " +
		"↓Meta:MetaLeft ↓AltGraph:AltRight ↓a:KeyA ↓A:KeyA ↓@:KeyQ ↓@:Digit2 ↓с:KeyC ↓لا:KeyB ↓Dead:Equal " +
		"↓Enter:Enter ↓Enter:NumpadEnter")
	f.Add([]byte{0, 8, 16, 23})
	f.Add([]byte{2, 6, 9, 3, 11, 12, 5, 14, 15})
	f.Fuzz(func(t *testing.T, choices []byte) {
		var events []watch.Event
		for _, choice := range choices {
			event := keys[int(choice)%len(keys)]
			if int(choice)/len(keys)%2 == 1 {
				event.Type = watch.KeyUp
			}
			events = append(events, event)
		}
		for _, key := range keys {
			key.Type = watch.KeyUp
			events = append(events, key)
		}
		g := NewWithT(t)
		device := keysDown{g: g, down: map[gui.Key]bool{}}
		g.Expect(hands.On(device).Do(t.Context(), events)).To(Succeed())
		g.Expect(device.down).To(BeEmpty())
	})
}
