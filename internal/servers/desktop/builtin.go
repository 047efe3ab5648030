package desktop

import (
	"context"
	"image"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mark3labs/mcp-go/server"
	"github.com/spf13/pflag"

	"github.com/saucer-mcp/saucer/internal/servers/desktop/launch"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/virtual"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/linux"
	"github.com/saucer-mcp/saucer/internal/servers/pdf"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// Builtin is `saucer serve desktop`, and the local servers that share one desktop.
var Builtin = toolkit.Builtin{
	Name:  "desktop",
	Short: "Observe and operate an X11 desktop for MCP clients",
	Example: `  saucer serve desktop --token-file token --allow mousepad
  saucer serve desktop --token-file token --allow mousepad --virtual 1280x800`,
	Ports:         toolkit.OnePort(8030),
	LeavesOrphans: true,
	NewCommand: func(flags *pflag.FlagSet) toolkit.Command {
		c := &serveCommand{}
		flags.StringArrayVar(&c.allow, "allow", nil,
			"an application that may be launched: its `NAME`, then any options it may get (default: calculators)")
		flags.StringVar(&c.virtual, "virtual", "",
			"run a desktop of its own, of `WIDTHxHEIGHT` pixels (default: use $DISPLAY)")
		flags.StringArrayVar(&c.hide, "hide", nil, "a `PATH` that applications and commands cannot reach, such as a gate's token file")
		flags.BoolVar(&c.shell, "shell", false, "also run any command in bash, and take whole files")
		flags.StringVar(&c.workspace, "workspace", ".", "the `DIR` in which applications and commands start, and PDF files are read")
		return c
	},
	Locals: func(credentials []string) toolkit.Locals {
		shared, locals := New(), toolkit.Locals{}
		for _, namespace := range []string{Collector, HostExecutor, AppExecutor, CommandLine, gui.ScreenExecutor} {
			locals[namespace] = func(ctx context.Context, args []string) (*server.MCPServer, error) {
				return shared.local(ctx, namespace, args, credentials)
			}
		}
		shared.addLocalOffice(locals, credentials)
		station := gui.NewStation(shared.Seat(), blindTools...)
		station.Check = shared.Check
		return equipped(locals, station)
	},
}

// equipped returns the same local servers, with one station for them all.
func equipped(plain toolkit.Locals, station *gui.Station) toolkit.Locals {
	locals := toolkit.Locals{}
	for namespace, start := range plain {
		locals[namespace] = func(ctx context.Context, args []string) (*server.MCPServer, error) {
			part, err := start(ctx, args)
			if err == nil {
				station.Equip(part)
			}
			return part, err
		}
	}
	return locals
}

type serveCommand struct {
	allow     []string
	hide      []string
	virtual   string
	workspace string
	shell     bool

	size    image.Point
	inPod   bool
	service toolkit.Service
}

func (c *serveCommand) Prepare(place toolkit.Place) error {
	allowed, err := launch.Allow(c.allow, place.InPod)
	if err != nil {
		return toolkit.Usagef("%v", err)
	}
	c.size, err = virtual.ParseSize(c.virtual)
	if err != nil && c.virtual != "" {
		return toolkit.Usagef("--virtual %q: %v", c.virtual, err)
	}
	for _, path := range c.hide {
		// A mistyped name would leave the real file open.
		if _, err := os.Stat(path); err != nil {
			return toolkit.Usagef("--hide: %v: correct the path, or make the file first", err)
		}
	}
	place.Credentials = slices.Concat(place.Credentials, c.hide)
	c.inPod = place.InPod
	desktop := New()
	if desktop.workspace, err = filepath.Abs(c.workspace); err != nil {
		return toolkit.Usagef("--workspace %q: %v", c.workspace, err)
	}
	c.service, err = desktop.service(allowed, place)
	if err != nil {
		return err
	}
	if err := desktop.addOffice(&c.service, place); err != nil {
		return err
	}
	addPDFReader(&c.service, c.workspace, place)
	blind := slices.AppendSeq(slices.Clone(blindTools), maps.Keys(c.service.Parts[pdf.Namespace].ListTools()))
	station := gui.NewStation(desktop.Seat(), blind...)
	if c.shell {
		if err := addShell(&c.service, c.workspace, place); err != nil {
			return err
		}
		station.AddShell(c.service.Parts[linux.Namespace])
	}
	station.EquipService(&c.service)
	return nil
}

func (c *serveCommand) Run(ctx context.Context, serve toolkit.ServeFunc) error {
	onDisplay := func(ctx context.Context) error {
		if err := c.service.Device(ctx); err != nil {
			return err
		}
		return serve(ctx, c.service)
	}
	if c.virtual == "" {
		return onDisplay(ctx)
	}
	return virtual.Run(ctx, c.size, c.inPod, onDisplay)
}
