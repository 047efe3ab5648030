package gui

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// Station is where people watch one machine and take it over. All parts of that machine share it.
type Station struct {
	// Check, if set, answers watch.Health for a router that has the server inside it.
	Check func(context.Context) error

	offer   watch.Offer
	frames  frames
	control control
	// jobs and shellTools are those of the machine's Shell, if it has one.
	jobs       http.Handler
	shellTools map[string]bool
	// blind names the other read-only tools that show nothing of the screen.
	blind []string
}

// NewStation returns the station of a seat. It does nothing until somebody asks. blind names the read-only tools
// that show nothing of the screen, and so go on during a takeover.
func NewStation(seat Seat, blind ...string) *Station {
	s := &Station{
		offer:  watch.Offer{Device: rand.Text(), Screen: true, Pointer: seat.Pointer()},
		frames: frames{seat: seat},
		blind:  blind,
	}
	s.control = control{seat: seat, term: watch.Term, ended: s.frames.forget}
	return s
}

// AddShell shows a Shell's jobs too, and lets no takeover wait for its commands. It comes before any Equip.
func (s *Station) AddShell(shell *server.MCPServer) {
	s.jobs, s.offer.Jobs = watch.HandlerOf(shell), true
	s.shellTools = map[string]bool{}
	for name := range shell.ListTools() {
		s.shellTools[name] = true
	}
}

// Equip makes a part that has all its tools offer the station, and makes its actions and its looks wait for a
// person. A takeover in turn waits for those under way, so no look has anything that the person did meanwhile.
func (s *Station) Equip(part *server.MCPServer) {
	toolkit.Shows(part, s.offer, s)
	for name, tool := range part.ListTools() {
		switch readOnly := tool.Tool.Annotations.ReadOnlyHint; {
		case readOnly == nil || !*readOnly:
			part.AddTool(tool.Tool, s.guardTool(tool.Handler, action{onScreen: !s.shellTools[name]}))
		case !s.shellTools[name] && !slices.Contains(s.blind, name):
			part.AddTool(asLook(tool.Tool), s.guardTool(tool.Handler, action{onScreen: true, looks: true}))
		}
	}
	if files := transfer.HandlerOf(part); files != nil {
		transfer.Attach(part, s.guardUploads(files))
	}
}

// EquipService equips every part of a finished service. A takeover then makes it busy, and ends when it is
// tidied or drained.
func (s *Station) EquipService(service *toolkit.Service) {
	s.Equip(service.All)
	for _, part := range service.Parts {
		s.Equip(part)
	}
	s.Check = service.Device
	busy, tidy := service.Busy, service.Tidy
	service.Busy = func() bool {
		_, taken := s.control.holder()
		return taken || busy != nil && busy()
	}
	service.Tidy = func(ctx context.Context) error {
		if err := s.control.tidy(ctx); err != nil || tidy == nil {
			return err
		}
		return tidy(ctx)
	}
	service.Draining = s.control.drain
}
