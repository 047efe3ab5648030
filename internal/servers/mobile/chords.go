package mobile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/servers/gui"
)

// combinationSDK is Android 13, from which on input sends a key with the modifiers that are held.
const combinationSDK = 33

// androidKeys has the keys whose code is not their name in upper case.
var androidKeys = map[gui.Key]string{
	"esc": "ESCAPE", "backspace": "DEL", "delete": "FORWARD_DEL", "home": "MOVE_HOME", "end": "MOVE_END",
	"pageup": "PAGE_UP", "pagedown": "PAGE_DOWN",
	"left": "DPAD_LEFT", "right": "DPAD_RIGHT", "up": "DPAD_UP", "down": "DPAD_DOWN",
	"ctrl": "CTRL_LEFT", "shift": "SHIFT_LEFT", "alt": "ALT_LEFT", "win": "META_LEFT",
	"ctrlright": "CTRL_RIGHT", "shiftright": "SHIFT_RIGHT", "altright": "ALT_RIGHT", "winright": "META_RIGHT",
	"capslock": "CAPS_LOCK", "numlock": "NUM_LOCK", "scrolllock": "SCROLL_LOCK", "print": "SYSRQ", "pause": "BREAK",
	"apps": "MENU", "recents": "APP_SWITCH", "volumeup": "VOLUME_UP", "volumedown": "VOLUME_DOWN",
	"+": "PLUS", "-": "MINUS", "*": "STAR", "/": "SLASH", ".": "PERIOD", ",": "COMMA", "=": "EQUALS", ";": "SEMICOLON",
	"'": "APOSTROPHE", "`": "GRAVE", `\`: "BACKSLASH", "[": "LEFT_BRACKET", "]": "RIGHT_BRACKET", "@": "AT", "#": "POUND",
}

// inputFor returns the arguments of Android's input that press a chord.
func inputFor(chord gui.Chord) ([]string, error) {
	switch first := chord[0]; {
	case len(chord) > 1:
	case first == "home":
		// By itself it is the phone's button, and with Shift or Ctrl the keyboard's key.
		return []string{"keyevent", "KEYCODE_HOME"}, nil
	case len(first) == 1:
		// Android knows which characters need Shift.
		return []string{"text", string(first)}, nil
	}
	words := []string{"keyevent"}
	if len(chord) > 1 {
		words = []string{"keycombination"}
	}
	for _, key := range chord {
		code, err := keyCode("KEYCODE_" + cmp.Or(androidKeys[key], string(key)))
		if err != nil {
			return nil, fmt.Errorf("a phone has no key %q, so nothing was pressed: use screen_type for text", key)
		}
		words = append(words, code)
	}
	return words, nil
}

func (v visit) pressChords(ctx context.Context, chords []gui.Chord) (gui.Doubt, error) {
	commands := make([][]string, len(chords))
	for i, chord := range chords {
		var err error
		if commands[i], err = inputFor(chord); err != nil {
			return "", err
		}
	}
	if slices.ContainsFunc(chords, func(chord gui.Chord) bool { return len(chord) > 1 }) {
		if err := v.checkCombinations(ctx); err != nil {
			return "", err
		}
	}
	for i, words := range commands {
		if _, err := v.input(ctx, words...); err != nil {
			return "", fmt.Errorf("after %d of %d presses: %w", i, len(commands), err)
		}
	}
	return "", nil
}

// sdk is the device's API level, or 0 if it tells none.
func (v visit) sdk(ctx context.Context) (int, error) {
	output, err := v.run(ctx, "getprop", "ro.build.version.sdk")
	level, _ := strconv.Atoi(strings.TrimSpace(output))
	return level, err
}

func (v visit) checkCombinations(ctx context.Context) error {
	sdk, err := v.sdk(ctx)
	if err != nil {
		return err
	}
	if sdk < combinationSDK {
		return fmt.Errorf("keys can be held together from Android 13 on, and this device has API level %d, "+
			"so nothing was pressed: press single keys", sdk)
	}
	return nil
}
