package hands

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
)

// HomeButton is a phone's button, as opposed to a keyboard's key "home".
const HomeButton gui.Key = "homebutton"

// The left modifiers. A right one has the suffix "right".
const (
	shift gui.Key = "shift"
	ctrl  gui.Key = "ctrl"
	alt   gui.Key = "alt"
	win   gui.Key = "win"
)

// silentKeys only change what later keys mean, and the browser reports those with their final meaning.
var silentKeys = []string{"Dead", "Process", "Compose", "Unidentified", "CapsLock", "NumLock", "Fn", ""}

// thirdLevel has the ASCII characters that layouts put behind AltGr or Option, and the key of each on a US keyboard.
var thirdLevel = map[gui.Key]string{
	"@": "Digit2", "#": "Digit3", "^": "Digit6", "~": "Backquote", "`": "Backquote", `\`: "Backslash", "|": "Backslash",
	"[": "BracketLeft", "{": "BracketLeft", "]": "BracketRight", "}": "BracketRight",
}

// IsModifier is true of Shift, Ctrl, Alt and the logo key, on either side.
func IsModifier(key gui.Key) bool {
	return slices.Contains([]gui.Key{shift, ctrl, alt, win}, leftOf(key))
}

// IsCharacter tells a key that writes something from one with a name.
func IsCharacter(key gui.Key) bool { return utf8.RuneCountInString(string(key)) == 1 }

func leftOf(key gui.Key) gui.Key { return gui.Key(strings.TrimSuffix(string(key), "right")) }

func has(modifiers []gui.Key, left gui.Key) bool {
	return slices.ContainsFunc(modifiers, func(key gui.Key) bool { return leftOf(key) == left })
}

func without(modifiers []gui.Key, lefts ...gui.Key) []gui.Key {
	return slices.DeleteFunc(modifiers, func(key gui.Key) bool { return slices.Contains(lefts, leftOf(key)) })
}

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }

func isLetter(key gui.Key) bool { return len(key) == 1 && unicode.IsLetter(rune(key[0])) }

// keyOf returns the key that an event means.
func keyOf(event watch.Event) (gui.Key, bool) {
	if event.Key == "Home" && event.Code == "" {
		return HomeButton, true
	}
	// A space of another kind, such as French puts before a colon, would part two chords.
	if r, _ := utf8.DecodeRuneInString(event.Key); IsCharacter(gui.Key(event.Key)) && r != ' ' && !unicode.IsControl(r) {
		return gui.Key(event.Key), true
	}
	key, ok := named(event.Key)
	if IsModifier(key) && strings.HasSuffix(event.Code, "Right") {
		key = leftOf(key) + "right"
		if key == "altright" {
			// The device's layout may have AltGr there, which the browser would have called AltGraph.
			key = alt
		}
	}
	return key, ok
}

func named(name string) (gui.Key, bool) {
	chords, err := gui.ParseChords(name)
	if err != nil || len(chords) != 1 || len(chords[0]) != 1 {
		return "", false
	}
	return chords[0][0], true
}

// interpret tells a shortcut from a character that was picked with Option, or with Ctrl and Alt in place of AltGr.
// byMeaning says that Shift is to be as the device needs it for the key, and not as the person holds it.
func interpret(key gui.Key, code string, held []gui.Key) (_ gui.Key, modifiers []gui.Key, byMeaning bool) {
	r, _ := utf8.DecodeRuneInString(string(key))
	otherScript := unicode.IsLetter(r) && !unicode.In(r, unicode.Latin, unicode.Common)
	usCode, isThirdLevel := thirdLevel[key]
	// Option gives a few Greek letters, such as π.
	picked := isThirdLevel && code != usCode || r > unicode.MaxASCII && (!otherScript || strings.ContainsRune("πΩ", r))
	switch {
	case has(held, alt) && !has(held, win) && picked:
		return key, without(held, alt, ctrl), true
	case !has(held, ctrl) && !has(held, alt) && !has(held, win):
		return key, held, true
	case isLetter(key):
		// Its case may come from Caps Lock.
		return gui.Key(unicode.ToLower(r)), held, false
	}
	// Under a Russian layout, Ctrl and the key of C still copy.
	if latin, ok := named(code); ok && r > unicode.MaxASCII && IsCharacter(latin) {
		return latin, held, false
	}
	return key, held, true
}
