// Package handstest plays a person at a browser, and asks an X server what is held down.
package handstest

import (
	"context"
	"fmt"
	"math/bits"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
)

// Keys returns the events of words such as a:KeyQ, which is a key and its code. One that starts with ↓ only goes
// down, and one that starts with ↑ only up. Without a colon, the code is the key.
func Keys(words string) (events []watch.Event) {
	for word := range strings.FieldsSeq(words) {
		name := strings.TrimLeft(word, "↓↑")
		key, code := name, name
		if at := strings.LastIndex(name, ":"); at > 0 {
			key, code = name[:at], name[at+1:]
		}
		if code == "Space" {
			key = " "
		}
		if !strings.HasPrefix(word, "↑") {
			events = append(events, watch.Event{Type: watch.KeyDown, Key: key, Code: code})
		}
		if !strings.HasPrefix(word, "↓") {
			events = append(events, watch.Event{Type: watch.KeyUp, Key: key, Code: code})
		}
	}
	return events
}

// At returns an event of the pointer, with the left button.
func At(kind watch.EventType, x, y int) watch.Event {
	return watch.Event{Type: kind, X: x, Y: y, Button: "left"}
}

// Layouts is typing on several kinds of keyboard, which gives LayoutsText.
var Layouts = Keys(strings.Join([]string{
	// Shift goes up first, so the keyup has another key than the keydown.
	"↓Shift:ShiftLeft ↓H:KeyH ↑Shift:ShiftLeft ↑h:KeyH i:KeyI Space",
	"CapsLock A:KeyA ↓Shift:ShiftRight b:KeyB ↑Shift:ShiftRight CapsLock",
	// German, then with AltGr as Linux and as Windows report it.
	"z:KeyY ↓Shift:ShiftLeft /:Digit7 =:Digit0 ↑Shift:ShiftLeft #:Backslash +:BracketRight",
	"↓AltGraph:AltRight @:KeyQ ↑AltGraph:AltRight",
	"↓Control:ControlLeft ↓AltGraph:AltRight [:Digit8 ↑Control:ControlLeft ↑AltGraph:AltRight",
	// French has its digits under Shift.
	"&:Digit1 ↓Shift:ShiftLeft 1:Digit1 ↑Shift:ShiftLeft a:KeyQ",
	// A German Mac's Option, and a dead key.
	"↓Alt:AltLeft |:Digit7 ↑Alt:AltLeft Dead:Backquote ^:Equal",
	// Two keys that are one on a US keyboard, rolled over.
	"↓;:Comma ↓::Period ↑;:Comma ↑::Period",
	"x:KeyX Backspace",
}, " "))

// LayoutsText is what Layouts types.
const LayoutsText = "Hi Abz/=#+@[&1a|^;:"

// Down counts the keys and buttons that are down on an X display.
func Down(display string) (int, error) {
	conn, err := xgb.NewConnDisplay(display)
	if err != nil {
		return 0, fmt.Errorf("open the display: %w", err)
	}
	defer conn.Close()
	keymap, err := xproto.QueryKeymap(conn).Reply()
	if err != nil {
		return 0, fmt.Errorf("read the keys: %w", err)
	}
	pointer, err := xproto.QueryPointer(conn, xproto.Setup(conn).DefaultScreen(conn).Root).Reply()
	if err != nil {
		return 0, fmt.Errorf("read the buttons: %w", err)
	}
	const buttons = 0x1f00
	count := bits.OnesCount16(pointer.Mask & buttons)
	for _, eight := range keymap.Keys {
		count += bits.OnesCount8(eight)
	}
	return count, nil
}

// Ask sends a router's request to the handler that a server has for a person.
func Ask(part *server.MCPServer, method string, what watch.What, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(context.Background(), method, "/", strings.NewReader(body))
	request.Header.Set(watch.Header, string(what))
	response := httptest.NewRecorder()
	watch.HandlerOf(part).ServeHTTP(response, request)
	return response
}

// NotHeld calls each tool of a part that a person has taken over, for a caller who will not wait. It names those that
// are not refused with the words for their kind.
func NotHeld(ctx context.Context, part *server.MCPServer) []string {
	var impatient mcp.CallToolRequest
	impatient.Params.Meta = mcp.NewMetaFromMap(map[string]any{watch.PatienceMeta: 1.0})
	var names []string
	for name, tool := range part.ListTools() {
		refusal := watch.NotRun
		if *tool.Tool.Annotations.ReadOnlyHint {
			refusal = watch.NotShown
		}
		result, err := tool.Handler(ctx, impatient)
		if err != nil || !strings.HasPrefix(mcp.GetTextFromContent(result.Content[0]), refusal) {
			names = append(names, name)
		}
	}
	return names
}

// Rate takes some frames, and returns how many came in a second.
func Rate(ctx context.Context, seat gui.Seat, frames int) (float64, error) {
	began := time.Now()
	for range frames {
		if _, err := seat.Frame(ctx); err != nil {
			return 0, fmt.Errorf("take a frame: %w", err)
		}
	}
	return float64(frames) / time.Since(began).Seconds(), nil
}
