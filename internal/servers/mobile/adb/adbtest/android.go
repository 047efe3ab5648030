package adbtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"html"
	"image"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The size of the screen, in pixels.
const (
	Width  = 1080
	Height = 1920
)

const (
	launcherIntent = "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER"
	// mainActivity is a nested class, whose name a shell would cut short.
	mainActivity = "/.Home$Main"
)

var (
	fieldRect = image.Rect(40, 200, 1040, 400)

	userApps   = []string{"com.example.notes", "org.example.chat", "com.example.chat"}
	systemApps = []string{"com.android.providers.settings", "com.android.settings"}

	facts = map[string]string{
		"getprop ro.product.model":         "Stand-in\n",
		"getprop ro.build.version.release": "14\n",
		"getprop ro.build.version.sdk":     "34\n",
		"wm size":                          fmt.Sprintf("Physical size: %dx%d\n", Width, Height),
		"wm density":                       "Physical density: 420\n",
		"dumpsys battery":                  "Current Battery Service state:\n  status: 2\n  level: 87\n  Capacity level: 3\n",
	}
)

type reply struct {
	out, err string
	status   int
}

func (p *Phone) play(args []string) reply {
	if before := p.State().Before; before != nil {
		before(args)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.state
	user, args := takeOption(args, "--user")
	var display string
	switch args[0] {
	case "input", "screencap":
		display, args = takeOption(args, "-d")
	case "am":
		display, args = takeOption(args, "--display")
	}
	before := len(s.Events)
	r := s.run(args, user, display)
	if display != "" && len(s.Events) > before {
		s.Events[before] += " on display " + display
	}
	return r
}

func (s *State) run(args []string, user, display string) reply {
	line := strings.Join(args, " ")
	switch {
	case line == "getprop ro.build.version.sdk" && s.Shape == Old:
		return reply{out: "28\n"}
	case facts[line] != "":
		return reply{out: facts[line]}
	case line == "am get-current-user":
		return reply{out: fmt.Sprintln(s.User)}
	case line == "pm list packages", line == "pm list packages -3":
		return s.packages(user, !slices.Contains(args, "-3"))
	case line == "dumpsys window displays":
		return s.windowDisplays()
	case line == "dumpsys display":
		return s.viewports()
	case line == "screencap -p":
		return s.screencap(display)
	case line == "settings get secure default_input_method":
		return s.chosenKeyboard(user)
	case len(args) < 3:
	case args[0] == "uiautomator" && args[1] == "dump":
		return s.dump(args[2])
	case args[0] == "input":
		return s.input(args[1], args[2:])
	case args[0] == "ime":
		return s.ime(args[1], args[2])
	case strings.HasPrefix(line, "cmd package query-activities --components "+launcherIntent+" -p "):
		return activitiesOf(args[len(args)-1], s.appsOf(user))
	case strings.HasPrefix(line, "am start "+launcherIntent+" -n "):
		return s.launch(args[len(args)-1])
	case strings.HasPrefix(line, "am broadcast -a ADB_INPUT_B64 "):
		text, err := base64.StdEncoding.DecodeString(args[len(args)-1])
		if err == nil && s.Keyboard == ADBKeyboard && !s.ADBKeyboardDeaf {
			s.insert("commit", string(text))
		}
		return reply{out: "Broadcast completed: result=0\n"}
	}
	return reply{err: "the stand-in does not play: " + line + "\n", status: 127}
}

func (s *State) dump(path string) reply {
	if s.Restless {
		return reply{err: "ERROR: could not get idle state.\n"}
	}
	shown := cmp.Or(s.Text, "Message")
	if s.Password {
		shown = ""
	}
	escape := func(text string) string { return strings.ReplaceAll(html.EscapeString(text), "\n", "&#10;") }
	tree := fmt.Sprintf(`<?xml version='1.0' encoding='UTF-8' standalone='yes' ?><hierarchy rotation="0">`+
		`<node text="" class="android.widget.FrameLayout" clickable="false" bounds="[0,0][1080,1920]">`+
		`<node text="%s" class="android.widget.TextView" bounds="[40,40][1040,160]" />`+
		`<node text="%s" class="android.widget.EditText" clickable="true" focused="%t" password="%t" bounds="[40,200][1040,400]" />`+
		`<node text="" content-desc="Send" class="android.widget.ImageButton" clickable="true" bounds="[800,440][1040,560]" />`+
		`<node text="Hidden" class="android.widget.Button" clickable="true" bounds="[0,0][0,0]" />`+
		`</node></hierarchy>`, escape(s.Title), escape(shown), s.Focused, s.Password)
	// The real one, too, tells only its log that it could not write.
	_ = os.WriteFile(path, []byte(tree), 0o600)
	return reply{out: "UI hierchary dumped to: " + path + "\n"}
}

func (s *State) input(verb string, args []string) reply {
	switch verb {
	case "text":
		if strings.ContainsFunc(args[0], func(r rune) bool { return r > '~' }) {
			return reply{err: "Exception occurred while executing 'text':\njava.lang.NullPointerException\n", status: 255}
		}
		s.insert("text", strings.ReplaceAll(args[0], "%s", " "))
		return reply{}
	case "tap":
		var at image.Point
		_, _ = fmt.Sscan(strings.Join(args, " "), &at.X, &at.Y)
		if at.In(fieldRect) {
			s.Focused, s.cursor = true, utf8.RuneCountInString(s.Text)/2
		}
	case "keyevent":
		for _, key := range args {
			s.press(key)
		}
	}
	s.Events = append(s.Events, verb+" "+strings.Join(args, " "))
	return reply{}
}

func (s *State) press(key string) {
	text := []rune(s.Text)
	s.cursor = min(s.cursor, len(text))
	switch code, _ := strconv.Atoi(key); {
	case !s.Focused:
	case (code == 67 || key == "KEYCODE_DEL") && s.cursor > 0:
		s.cursor--
		fallthrough
	case (code == 112 || key == "KEYCODE_FORWARD_DEL") && s.cursor < len(text):
		s.Text = string(slices.Delete(text, s.cursor, s.cursor+1))
	}
}

func (s *State) insert(how, text string) {
	s.Events = append(s.Events, how+" "+text)
	for _, dropped := range s.Drops {
		text = strings.ReplaceAll(text, string(dropped), "")
	}
	if s.Focused {
		old := []rune(s.Text)
		s.cursor = min(s.cursor, len(old))
		s.Text = string(slices.Insert(old, s.cursor, []rune(text)...))
		s.cursor += utf8.RuneCountInString(text)
	}
}

func (s *State) ime(verb, arg string) reply {
	switch {
	case verb == "list" && (s.ADBKeyboardEnabled || s.ADBKeyboardInstalled && arg == "-a"):
		return reply{out: OwnKeyboard + "\n" + ADBKeyboard + "\n"}
	case verb == "list":
		return reply{out: OwnKeyboard + "\n"}
	case verb == "set" && (arg == OwnKeyboard || arg == ADBKeyboard && s.ADBKeyboardEnabled):
		s.Keyboard = arg
	case (verb == "enable" || verb == "disable") && arg == ADBKeyboard && s.ADBKeyboardInstalled:
		s.ADBKeyboardEnabled = verb == "enable"
	default:
		return reply{err: "Unknown input method " + arg + "\n", status: 255}
	}
	return reply{}
}

func activitiesOf(app string, installed []string) reply {
	if !slices.Contains(installed, app) && app != "com.android.settings" {
		return reply{out: "No activities found\n"}
	}
	return reply{out: app + mainActivity + "\n" + app + "/.SecondIcon\n"}
}

func (s *State) launch(activity string) reply {
	starting := "Starting: Intent { cmp=" + activity + " }\n"
	app, known := strings.CutSuffix(activity, mainActivity)
	if !known || s.RefusesApps {
		return reply{out: starting, err: "Error: Activity not started, unknown error code 101\n"}
	}
	s.Events, s.Title, s.Focused = append(s.Events, "launch "+app), app, false
	return reply{out: starting}
}
