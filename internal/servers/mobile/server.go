// Package mobile is the MCP server for one Android device, with the tools of UFO's two mobile servers.
package mobile

import (
	"context"

	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/semaphore"

	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/mobile/adb"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// The namespaces of the two parts.
const (
	DataCollector  = "MobileDataCollector"
	ActionExecutor = "MobileActionExecutor"
)

const instructions = "Observe and operate one Android device. List the controls again after each action."

// New returns the server, whose parts share the device.
func New(device *adb.Device) toolkit.Service {
	p := &phone{device: device, turn: semaphore.NewWeighted(1)}
	data := toolkit.NewServer("saucer-mobile-data", "Observe one Android device: its screen, controls and apps.")
	actions := toolkit.NewServer("saucer-mobile-actions", "Operate one Android device. List the controls again after each action.")

	toolkit.Add(data, toolkit.Observing("capture_screenshot", "Capture the screen."), inTurn(p, visit.screenshot))
	add(data, toolkit.Observing("get_ui_tree", "Return the hierarchy of the views on the screen, as XML."), inTurn(p, visit.uiTree))
	add(data, toolkit.Observing("get_device_info", "Report the model, Android version, screen and battery."), inTurn(p, visit.deviceInfo))
	toolkit.Add(data, toolkit.Observing("get_mobile_app_target_info",
		"List the installed apps by package name, with ids for launch_app."), inTurn(p, visit.listApps))
	toolkit.Add(data, toolkit.Observing("get_app_window_controls_target_info",
		"List the controls on the screen. Their ids hold until the next action, or until the screen changes."), inTurn(p, visit.listControls))

	add(actions, toolkit.Acting("tap", "Tap a point, in pixels from the top left corner of the screen."), inTurn(p, visit.tap))
	add(actions, toolkit.Acting("swipe", "Drag a finger from one point to another. With equal points, it is a long press."), inTurn(p, visit.swipe))
	add(actions, toolkit.Acting("type_text", "Tap a listed control, and type exactly this text into the field that takes the focus."), inTurn(p, visit.typeText))
	add(actions, toolkit.Acting("launch_app", "Start an installed app."), inTurn(p, visit.launchApp))
	add(actions, toolkit.Acting("press_key", "Press and release one key."), inTurn(p, visit.pressKey))
	add(actions, toolkit.Acting("click_control",
		"Tap a listed control. Nothing is tapped if the screen has changed since the listing, or if id and name disagree."), inTurn(p, visit.clickControl))
	add(actions, toolkit.Observing("wait", "Let time pass, such as for an app to load."), wait)
	add(actions, toolkit.Tool{Name: "invalidate_cache", Description: "Forget the ids of the last listing of controls, or of apps."}, p.invalidate)
	parts := toolkit.Parts{DataCollector: data, ActionExecutor: actions}
	parts[gui.ScreenExecutor] = gui.NewScreenExecutor(touchScreen{p})
	all := parts.Joined("saucer-mobile", instructions)
	service := toolkit.Service{All: all, Parts: parts, Device: device.Check, Tidy: p.tidy}
	gui.NewStation(p.seat(), "wait", "get_device_info", "get_mobile_app_target_info").EquipService(&service)
	return service
}

// result holds the keys of all of UFO's results that are objects. Each tool fills its own.
type result struct {
	Success     bool              `json:"success"`
	Action      string            `json:"action,omitempty"`
	Message     string            `json:"message,omitempty"`
	PackageName string            `json:"package_name,omitempty"`
	Output      *string           `json:"output,omitempty"`
	Error       *string           `json:"error,omitempty"`
	Warning     string            `json:"warning,omitempty"`
	Control     *controlInfo      `json:"control_info,omitempty"`
	App         *appInfo          `json:"app_info,omitempty"`
	UITree      string            `json:"ui_tree,omitempty"`
	Format      string            `json:"format,omitempty"`
	DeviceInfo  map[string]string `json:"device_info,omitempty"`
	FromCache   *bool             `json:"from_cache,omitempty"`
}

// add defines a tool whose result says whether it succeeded.
func add[Args any](s *server.MCPServer, tool toolkit.Tool, run func(context.Context, Args) (result, error)) {
	toolkit.Add(s, tool, func(ctx context.Context, args Args) (result, error) {
		r, err := run(ctx, args)
		if err != nil {
			return result{}, toolkit.ResultError[result]{Result: result{Error: new(err.Error())}}
		}
		r.Success = true
		return r, nil
	})
}
