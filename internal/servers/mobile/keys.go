package mobile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

// Android's input takes a name that it does not know for KEYCODE_UNKNOWN, and succeeds. So names are
// checked here, against those of android.view.KeyEvent.
var (
	keySeries = lazy.Regexp(`^([0-9A-Z]|F([1-9]|1[0-2])|NUMPAD_[0-9]|BUTTON_([ABCXYZ1-9]|1[0-6]|[LR][12]))$`)
	keyNames  = strings.Fields(`
		HOME BACK MENU SEARCH APP_SWITCH ALL_APPS NOTIFICATION SETTINGS ASSIST VOICE_ASSIST SOFT_LEFT SOFT_RIGHT
		POWER SLEEP SOFT_SLEEP WAKEUP CALL ENDCALL CAMERA FOCUS HEADSETHOOK BRIGHTNESS_UP BRIGHTNESS_DOWN
		VOLUME_UP VOLUME_DOWN VOLUME_MUTE MUTE ZOOM_IN ZOOM_OUT FORWARD REFRESH HELP INFO BOOKMARK
		DPAD_UP DPAD_DOWN DPAD_LEFT DPAD_RIGHT DPAD_CENTER DPAD_UP_LEFT DPAD_UP_RIGHT DPAD_DOWN_LEFT DPAD_DOWN_RIGHT
		ENTER TAB SPACE DEL FORWARD_DEL ESCAPE INSERT CLEAR MOVE_HOME MOVE_END PAGE_UP PAGE_DOWN CUT COPY PASTE
		SHIFT_LEFT SHIFT_RIGHT CTRL_LEFT CTRL_RIGHT ALT_LEFT ALT_RIGHT META_LEFT META_RIGHT FUNCTION SYM NUM
		CAPS_LOCK NUM_LOCK SCROLL_LOCK SYSRQ BREAK LANGUAGE_SWITCH
		STAR POUND COMMA PERIOD GRAVE MINUS PLUS EQUALS LEFT_BRACKET RIGHT_BRACKET BACKSLASH SLASH SEMICOLON APOSTROPHE AT
		NUMPAD_DIVIDE NUMPAD_MULTIPLY NUMPAD_SUBTRACT NUMPAD_ADD NUMPAD_DOT NUMPAD_COMMA NUMPAD_ENTER NUMPAD_EQUALS
		MEDIA_PLAY MEDIA_PAUSE MEDIA_PLAY_PAUSE MEDIA_STOP MEDIA_NEXT MEDIA_PREVIOUS MEDIA_REWIND MEDIA_FAST_FORWARD
		MEDIA_RECORD MEDIA_CLOSE MEDIA_EJECT MEDIA_SKIP_FORWARD MEDIA_SKIP_BACKWARD MEDIA_AUDIO_TRACK CAPTIONS
		EXPLORER ENVELOPE CONTACTS CALENDAR MUSIC CALCULATOR TV TV_POWER TV_INPUT GUIDE CHANNEL_UP CHANNEL_DOWN
		BUTTON_START BUTTON_SELECT BUTTON_MODE BUTTON_THUMBL BUTTON_THUMBR
		NAVIGATE_PREVIOUS NAVIGATE_NEXT NAVIGATE_IN NAVIGATE_OUT`)
)

// lastKeyCode leaves room for the keys of later Android releases.
const lastKeyCode = 400

// keyCode returns the word for a key that Android's input understands.
func keyCode(given string) (string, error) {
	name := strings.ToUpper(strings.TrimSpace(given))
	if number, err := strconv.Atoi(name); err == nil {
		if number < 1 || number > lastKeyCode {
			return "", fmt.Errorf("no key has the number %d: give one from 1 to %d, or a name such as KEYCODE_0", number, lastKeyCode)
		}
		return strconv.Itoa(number), nil
	}
	name = strings.TrimPrefix(name, "KEYCODE_")
	if !keySeries.MatchString(name) && !slices.Contains(keyNames, name) {
		return "", fmt.Errorf("unknown key %.40q: give one name such as KEYCODE_BACK, or the number of a rare key%s",
			given, suggest.DidYouMean(fmt.Sprintf("%.40s", name), keyNames))
	}
	return "KEYCODE_" + name, nil
}
