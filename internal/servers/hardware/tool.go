package hardware

import (
	"context"
	"encoding/json"
	"fmt"
	"image"

	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// outcome is the result of every action.
type outcome struct {
	Success bool   `json:"success"`
	Message string `json:"message"`
}

// status is the result of the status tools.
type status struct {
	Connected bool      `json:"connected"`
	Status    string    `json:"status"`
	Position  []float64 `json:"position,omitempty"`
	Device    string    `json:"device"`
}

type noArgs struct{}

// pixel is an [x, y] argument.
type pixel [2]int

// UnmarshalJSON also takes 10.0, which JSON Schema counts as an integer, and Python sends.
func (p *pixel) UnmarshalJSON(data []byte) error {
	var numbers [2]float64
	err := json.Unmarshal(data, &numbers)
	for i, number := range numbers {
		p[i] = int(min(max(number, -1e9), 1e9))
	}
	return err
}

func (p pixel) point() image.Point { return image.Pt(p[0], p[1]) }
func (p pixel) String() string     { return fmt.Sprintf("(%d, %d)", p[0], p[1]) }

// describe drops "ctx", a parameter that many of UFO's hardware tools have, and none uses.
func describe(name, description string, readOnly bool) toolkit.Tool {
	return toolkit.Tool{Name: name, Description: description, ReadOnly: readOnly, Destructive: !readOnly, Ignore: []string{"ctx"}}
}

// addAction defines a tool whose function returns what to say if it succeeds.
func addAction[Args any](s *Server, name, description string, run func(context.Context, Args) (string, error)) {
	toolkit.Add(s.MCP, describe(name, description, false), func(ctx context.Context, args Args) (outcome, error) {
		message, err := run(ctx, args)
		if err != nil {
			return outcome{}, toolkit.ResultError[outcome]{Result: outcome{Message: err.Error()}}
		}
		return outcome{Success: true, Message: message}, nil
	})
}

// addConnection defines the status and disconnect tools of a serial device. details may add to a status.
func (s *Server) addConnection(prefix, noun string, d *device, details func(context.Context, *status) error) {
	s.statusTools = append(s.statusTools, prefix+"_status")
	toolkit.Add(s.MCP, describe(prefix+"_status", "Tell whether the "+noun+" is connected and ready.", true),
		func(ctx context.Context, _ noArgs) (status, error) {
			result := status{Status: "OK", Device: d.name}
			if err := d.observe(ctx, func() error { return details(ctx, &result) }); err != nil {
				result.Status = err.Error()
			}
			err := d.alone(ctx, func() error {
				result.Connected = d.open
				return nil
			})
			return result, err
		})
	addAction(s, prefix+"_disconnect", "Bring the "+noun+" to rest and close its port, until the next action.",
		func(ctx context.Context, _ noArgs) (string, error) {
			return "Disconnected from the " + noun, d.dismiss(ctx)
		})
}

func (s *Server) addConnect(prefix, noun string, d *device) {
	addAction(s, prefix+"_connect", "Connect to the "+noun+". Other tools do so by themselves.",
		func(ctx context.Context, _ noArgs) (string, error) {
			return "Connected to the " + noun, d.act(ctx, func() error { return nil })
		})
}
