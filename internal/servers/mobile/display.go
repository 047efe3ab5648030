package mobile

import (
	"context"
	"strconv"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// viewportsScript prints one line, since the whole dump runs to hundreds of kilobytes.
const viewportsScript = `dumpsys display 2>/dev/null | grep mViewports=`

// builtInViewport matches from Android 10 on, which brought several built-in displays. isActive came later.
var builtInViewport = lazy.Regexp(
	`\{type=INTERNAL, valid=true, (?:isActive=(\w+), )?displayId=(\d+), uniqueId='local:(\d+)'`)

// display is one of the device's own screens, under the two ids that Android has for it.
type display struct {
	// logical is for input, am and the window manager. They take 0 if they are given none.
	logical int
	// physical is for screencap, which takes any panel if it is given none. It is empty before Android 10.
	physical string
}

// activeDisplay is the screen that is lit, and among equals display 0. Most foldables move display 0 from panel to
// panel; some have a cover screen with a number of its own.
func (v visit) activeDisplay(ctx context.Context) (display, error) {
	if v.display != nil {
		return *v.display, nil
	}
	output, err := v.script(ctx, viewportsScript)
	var chosen display
	best := 0
	for _, found := range builtInViewport.FindAllStringSubmatch(output.Stdout, -1) {
		logical, _ := strconv.Atoi(found[2]) // the pattern has only digits
		rank := 0
		if found[1] == "true" {
			rank += 2
		}
		if logical == 0 {
			rank++
		}
		if rank > best {
			best, chosen = rank, display{logical, found[3]}
		}
	}
	return chosen, err
}

// option names the display to a program, unless it is the default: older releases lack the option.
func (d display) option(name string) []string {
	if d.logical == 0 {
		return nil
	}
	return []string{name, strconv.Itoa(d.logical)}
}

// screencap returns the output of that program for the active display.
func (v visit) screencap(ctx context.Context) (string, error) {
	active, err := v.activeDisplay(ctx)
	if err != nil {
		return "", err
	}
	if active.physical == "" {
		return v.run(ctx, "screencap", "-p")
	}
	return v.run(ctx, "screencap", "-p", "-d", active.physical)
}
