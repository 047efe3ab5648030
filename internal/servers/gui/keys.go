package gui

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

const maxKeys = 200

// Key is one character, or the first name of a key in spellings.
type Key string

// Chord is keys that go down in their order, and up in reverse.
type Chord []Key

// spellings has a line for each key: its own name, then those of xdotool, browsers, pyautogui and
// macOS, in lower case and without separators.
const spellings = `
enter return kpenter numpadenter
esc escape
backspace bksp
delete del forwarddelete kpdelete
insert ins
tab
space spacebar
home kphome
end kpend
pageup pgup prior kppageup
pagedown pgdn next kppagedown
left arrowleft leftarrow kpleft
right arrowright rightarrow kpright
up arrowup uparrow kpup
down arrowdown downarrow kpdown
ctrl control ctl controll ctrll controlleft ctrlleft leftctrl lctrl
shift shiftl shiftleft leftshift lshift
alt option opt altl altleft leftalt lalt
win super meta cmd command windows superl metal metaleft winleft lwin
ctrlright controlr ctrlr controlright rightctrl rctrl
shiftright shiftr rightshift rshift
altright altr altgr rightalt ralt
winright superr metar metaright rwin
capslock caps
numlock
scrolllock
print printscreen prtsc prtscr
pause break
apps menu contextmenu
back goback browserback xf86back
recents appswitch overview
volumeup audiovolumeup xf86audioraisevolume
volumedown audiovolumedown xf86audiolowervolume
power
+ plus add kpadd numpadadd
- minus hyphen dash subtract kpsubtract numpadsubtract
* asterisk multiply kpmultiply numpadmultiply
/ slash divide kpdivide numpaddivide
. period dot decimal kpdecimal numpaddecimal
= equal equals
, comma
; semicolon
: colon
' apostrophe quote
" quotedbl
\ backslash
| bar
[ bracketleft
] bracketright
{ braceleft
} braceright
( parenleft
) parenright
< less
> greater
? question
! exclam
@ at
# numbersign
$ dollar
% percent
^ asciicircum
& ampersand
_ underscore
~ asciitilde tilde
` + "` grave backquote backtick"

var keysByName = sync.OnceValue(func() map[string]Key {
	table := map[string]Key{}
	add := func(names ...string) {
		for _, name := range names {
			table[name] = Key(names[0])
		}
	}
	for line := range strings.Lines(spellings) {
		add(strings.Fields(line)...)
	}
	for n := range 24 {
		add("f" + strconv.Itoa(n+1))
	}
	for n := range 10 {
		digit := strconv.Itoa(n)
		add(digit, "digit"+digit, "kp"+digit, "numpad"+digit, "num"+digit)
	}
	for letter := 'a'; letter <= 'z'; letter++ {
		add(string(letter), "key"+string(letter))
	}
	return table
})

var (
	separators = strings.NewReplacer("_", "", "-", "", " ", "")
	spacedPlus = lazy.Regexp(`(\w) +\+ +`)
	// twoWords are names that would otherwise be read as one key after another.
	twoWords = lazy.Regexp(`(?i)\b(page|arrow|caps|num|scroll|print|volume) (\w)`)
)

// IsPhoneButton is true of the keys that only a phone has.
func (k Key) IsPhoneButton() bool {
	return slices.Contains([]Key{"back", "recents", "volumeup", "volumedown", "power"}, k)
}

// RefusePhoneButtons is for a screen that is not a phone's.
func RefusePhoneButtons(chords []Chord) error {
	for _, key := range slices.Concat(chords...) {
		if key.IsPhoneButton() {
			return fmt.Errorf("only a phone has the key %q, so nothing was pressed: use a shortcut, such as alt+left", key)
		}
	}
	return nil
}

// ParseChords reads keys that are joined by +, such as ctrl+l. Spaces part one chord from the next.
func ParseChords(text string) ([]Chord, error) {
	if key, ok := map[string]Key{" ": "space", "\n": "enter", "\t": "tab"}[text]; ok {
		return []Chord{{key}}, nil
	}
	var chords []Chord
	var count int
	for word := range strings.FieldsSeq(twoWords.ReplaceAllString(spacedPlus.ReplaceAllString(text, "$1+"), "$1$2")) {
		chord, err := parseChord(word)
		if err != nil {
			return nil, err
		}
		count += len(chord)
		if count > maxKeys {
			return nil, fmt.Errorf("that is more than %d keys: send them in several calls", maxKeys)
		}
		chords = append(chords, chord)
	}
	if chords == nil {
		return nil, errors.New("keys is empty: name a key, such as Enter or ctrl+l")
	}
	return chords, nil
}

func parseChord(word string) (Chord, error) {
	var chord Chord
	for rest, more := word, true; more; {
		if rest == "" {
			return nil, fmt.Errorf("%.40q ends without a key: write ctrl+plus for the plus key", word)
		}
		// A name's first character is never the joint, so that ctrl++ has the plus key.
		name := rest[:1]
		var tail string
		tail, rest, more = strings.Cut(rest[1:], "+")
		key, err := keyNamed(name + tail)
		if err != nil {
			return nil, err
		}
		// People write Ctrl+C, and mean no Shift.
		if len(chord) > 0 || more {
			key = Key(strings.ToLower(string(key)))
		}
		if slices.Contains(chord, key) {
			return nil, fmt.Errorf("%.40q holds %s twice: put a space between keys that follow each other", word, key)
		}
		chord = append(chord, key)
	}
	return chord, nil
}

func keyNamed(name string) (Key, error) {
	if r, size := utf8.DecodeRuneInString(name); size == len(name) && unicode.IsGraphic(r) && r != utf8.RuneError {
		return Key(name), nil
	}
	plain := separators.Replace(strings.ToLower(name))
	if key, ok := keysByName()[plain]; ok {
		return key, nil
	}
	hint := suggest.DidYouMean(fmt.Sprintf("%.40s", plain), slices.Sorted(maps.Keys(keysByName())))
	if hint == "" {
		hint = ": use names such as Enter, Page_Down or ctrl+l, and screen_type for text"
	}
	return "", fmt.Errorf("nothing was pressed, since no key is called %.40q%s", name, hint)
}
