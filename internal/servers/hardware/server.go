// Package hardware is the built-in server that drives a physical computer: it gives the tools of
// UFO's hardware server to the drivers in the packages below, one action at a time.
package hardware

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/semaphore"

	"github.com/saucer-mcp/saucer/internal/servers/hardware/snapshot"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/vnc"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// Secrets are what a configuration does not hold.
type Secrets struct {
	VNCPassword, SnapshotAuthorization string
	// VNCCA has issued the VNC server's certificate.
	VNCCA *x509.CertPool
}

// Server has the tools of the configured drivers.
type Server struct {
	MCP *server.MCPServer
	// Screen is the part ScreenExecutor.
	Screen *server.MCPServer

	devices []*device
	// actions is one turn for all devices, since they act on the same computer.
	actions   *semaphore.Weighted
	input     *inputTools
	screen    *screenTools
	seat      *seat
	clipboard *clipboard
	// statusTools show nothing of the screen.
	statusTools []string
	stop        context.CancelFunc
	watches     sync.WaitGroup
}

// Start connects to the devices in the background. One that is away fails only its own tools.
func Start(ctx context.Context, config *Config, secrets Secrets) *Server {
	s := &Server{
		MCP:     toolkit.NewServer("saucer-hardware", "Drives a physical computer. Locations are pixels from the top left corner."),
		actions: semaphore.NewWeighted(1),
	}
	if config.HID != nil {
		s.addHID(config.HID)
	}
	if c := config.Snapshot; c != nil {
		camera := &snapshot.Camera{URL: c.URL, Authorization: secrets.SnapshotAuthorization}
		s.addScreenshot(s.attach("snapshot "+c.host, camera), camera, cameraViewer(*camera))
	}
	if c := config.VNC; c != nil && (config.HID == nil || config.Snapshot == nil) {
		desktop := &vnc.Desktop{Address: c.Address, Unicode: c.Unicode, Login: vnc.Login{
			Username: c.Username, Password: secrets.VNCPassword,
			CA: secrets.VNCCA, Fingerprint: c.fingerprint, Insecure: c.Insecure,
		}}
		d := s.attach("vnc "+c.Address, desktop)
		s.clipboard = &clipboard{device: d, desktop: desktop}
		if config.HID == nil {
			s.addInput(d, desktop)
		}
		if config.Snapshot == nil {
			s.addScreenshot(d, desktop, vncViewer(*desktop))
		}
	}
	if config.Arm != nil {
		s.addArm(config.Arm)
	}
	if config.Fixture != nil {
		s.addFixture(config.Fixture)
	}
	for _, tool := range s.MCP.ListTools() {
		if !*tool.Tool.Annotations.ReadOnlyHint {
			s.MCP.AddTool(tool.Tool, s.inTurn(tool.Handler))
		}
	}
	s.addScreenExecutor()

	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, d := range s.devices {
		s.watches.Go(func() { d.watch(ctx) })
	}
	return s
}

func (s *Server) attach(name string, driver driver) *device {
	d := &device{name: name, driver: driver, turn: semaphore.NewWeighted(1), checked: make(chan struct{})}
	s.devices = append(s.devices, d)
	return d
}

// inTurn keeps actions apart. However one fails, it leaves no button held by an earlier call.
func (s *Server) inTurn(action server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if err := s.actions.Acquire(ctx, 1); err != nil {
			return mcp.NewToolResultErrorf("%s: %v", notInTurn, err), nil
		}
		defer s.actions.Release(1)
		result, err := action(ctx, request)
		if (err != nil || result.IsError) && s.input != nil {
			s.input.letGo(context.WithoutCancel(ctx))
		}
		return result, err
	}
}

// Check names each device that is not ready, and the cause.
func (s *Server) Check(ctx context.Context) error {
	var faults []string
	for _, d := range s.devices {
		if err := d.state(ctx); err != nil {
			faults = append(faults, err.Error())
		}
	}
	if faults != nil {
		return errors.New(strings.Join(faults, "; "))
	}
	return nil
}

// Close releases every key and button, lifts the stylus and closes the ports. It follows the end,
// or the cancellation, of the last call.
func (s *Server) Close() {
	s.stop()
	if s.seat != nil {
		s.seat.close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), restTime)
	defer cancel()
	for _, d := range s.devices {
		s.watches.Go(func() {
			if err := d.dismiss(ctx); err != nil {
				slog.Warn("a device did not come to rest", "error", err)
			}
		})
	}
	s.watches.Wait()
}
