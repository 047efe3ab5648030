// Package desktop is the MCP server for an X11 desktop, with the tools of UFO's four local servers for Windows.
package desktop

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/mark3labs/mcp-go/server"
	"github.com/spf13/pflag"

	"github.com/saucer-mcp/saucer/internal/servers/desktop/hide"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/launch"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/x11"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/linux/sandbox"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// The namespaces of the four parts.
const (
	Collector    = "UICollector"
	HostExecutor = "HostUIExecutor"
	AppExecutor  = "AppUIExecutor"
	CommandLine  = "CommandLineExecutor"
)

const instructions = "Observe and operate a desktop: " +
	"list the windows, select one, list its controls, and act on them by id and name."

// blindTools show nothing of the screen.
var blindTools = []string{"wait", "summary"}

func (d *Desktop) service(allowed launch.Allowed, place toolkit.Place) (toolkit.Service, error) {
	launcher, err := d.newLauncher(allowed, place)
	if err != nil {
		return toolkit.Service{}, err
	}
	parts := toolkit.Parts{
		Collector: d.collector(), HostExecutor: d.hostExecutor(), AppExecutor: d.appExecutor(), CommandLine: launcher,
		gui.ScreenExecutor: gui.NewScreenExecutor(screen{d}),
	}
	return toolkit.Service{All: parts.Joined("saucer-desktop", instructions), Parts: parts, Device: d.Check}, nil
}

// local returns one of the four servers for a router, or says why there is no display for it.
func (d *Desktop) local(ctx context.Context, namespace string, startArgs, credentials []string) (*server.MCPServer, error) {
	flags := pflag.NewFlagSet("start_args", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	entries := flags.StringArray("allow", nil, "")
	if flags.Parse(startArgs) != nil || flags.NArg() > 0 || namespace != CommandLine && len(startArgs) > 0 {
		return nil, fmt.Errorf("start_args %q: the only flag is --allow NAME, for %s", startArgs, CommandLine)
	}
	allowed, err := launch.Allow(*entries, false)
	if err != nil {
		return nil, fmt.Errorf("start_args: %w", err)
	}
	if err := d.Check(ctx); err != nil {
		return nil, err
	}
	switch namespace {
	case Collector:
		return d.collector(), nil
	case HostExecutor:
		return d.hostExecutor(), nil
	case gui.ScreenExecutor:
		return gui.NewScreenExecutor(screen{d}), nil
	case AppExecutor:
		return d.appExecutor(), nil
	}
	return d.newLauncher(allowed, toolkit.Place{Credentials: credentials})
}

func (d *Desktop) collector() *server.MCPServer {
	s := toolkit.NewServer("saucer-desktop-data", "Observe a desktop: its windows, their controls and the screen.")
	const windows = "List the open windows. The ids hold until the next listing."
	const controls = "List the controls of the selected window, or of its open dialog. The ids hold until the next listing."
	add(d, s, toolkit.Observing("get_desktop_app_info", windows), (*visit).listWindows)
	add(d, s, toolkit.Observing("get_desktop_app_target_info", windows), (*visit).listWindowTargets)
	add(d, s, toolkit.Observing("get_app_window_info", "Describe the selected window, or its open dialog."), (*visit).windowInfo)
	add(d, s, toolkit.Observing("get_app_window_controls_info", controls), (*visit).listControls)
	add(d, s, toolkit.Observing("get_app_window_controls_target_info", controls), (*visit).listControlTargets)
	add(d, s, toolkit.Observing("capture_window_screenshot", "Capture the selected window, or its open dialog."), (*visit).captureWindow)
	add(d, s, toolkit.Observing("capture_desktop_screenshot", "Capture the desktop."), (*visit).captureDesktop)
	add(d, s, toolkit.Observing("get_ui_tree", "Return the tree of what the selected window, or its open dialog, shows."), (*visit).uiTree)
	add(d, s, toolkit.Tool{Name: "add_control_list", Description: "Add controls that were found in a screenshot to the last listing."}, (*visit).addControls)
	return s
}

func (d *Desktop) hostExecutor() *server.MCPServer {
	s := toolkit.NewServer("saucer-desktop-host", "Select the window to work in.")
	add(d, s, toolkit.Tool{Name: "select_application_window", Description: "Raise a listed window, and make it the one that the other tools work in."}, (*visit).selectWindow)
	return s
}

func (d *Desktop) appExecutor() *server.MCPServer {
	s := toolkit.NewServer("saucer-desktop-app", "Operate the selected window. Nothing is done with an id of an older listing, or if id and name disagree.")
	add(d, s, toolkit.Acting("click_input", "Click a listed control."), (*visit).click)
	add(d, s, toolkit.Acting("click_on_coordinates", "Click a point of the selected window, where no listed control fits."), (*visit).clickPoint)
	add(d, s, toolkit.Acting("drag_on_coordinates", "Drag from one point of the selected window to another."), (*visit).drag)
	add(d, s, toolkit.Acting("set_edit_text", "Enter exactly this text at the cursor of a listed control."), (*visit).setText)
	add(d, s, toolkit.Acting("keyboard_input", "Press keys, such as {VK_CONTROL}c to copy, or {TAB 2} for Tab twice."), (*visit).pressKeys)
	add(d, s, toolkit.Acting("wheel_mouse_input", "Turn the mouse wheel over a listed control."), (*visit).scroll)
	add(d, s, toolkit.Observing("texts", "Read the text of a listed control."), (*visit).texts)
	toolkit.Add(s, toolkit.Observing("wait", "Let time pass, such as for a dialog to open."), wait)
	toolkit.Add(s, toolkit.Observing("summary", "Note what you see in the window, for later steps."), summary)
	return s
}

type launchArgs struct {
	Command string `json:"bash_command" jsonschema:"An application and the files for it to open, or a browser and http(s) addresses. There is no shell."`
}

func (d *Desktop) newLauncher(allowed launch.Allowed, place toolkit.Place) (*server.MCPServer, error) {
	// An application could otherwise open the server's environment as a file.
	if err := sandbox.ProtectSelf(); err != nil {
		return nil, fmt.Errorf("protect the server's memory: %w", err)
	}
	hidden, err := hide.Paths(place.Credentials)
	if err != nil {
		return nil, err
	}
	s := toolkit.NewServer("saucer-desktop-launch", "Launch applications.")
	description := "Launch an application, and wait for its window. Allowed: " + strings.Join(allowed.Names(), ", ") + "."
	toolkit.Add(s, toolkit.Acting("run_shell", description), func(ctx context.Context, args launchArgs) (*string, error) {
		words, err := allowed.Check(args.Command, d.workspace)
		if err != nil {
			return nil, err
		}
		if words, err = launch.Prepare(words, place.InPod); err != nil {
			return nil, err
		}
		display, err := x11.Open()
		if err != nil {
			return nil, err
		}
		defer display.Close()
		env := launch.Environment(place.InPod)
		return nil, launch.Start(ctx, display, d.workspace, words, env, hidden) // UFO's result is null.
	})
	return s, nil
}
