package mobile

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/mobile/adb"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// Builtin is `saucer serve mobile`.
var Builtin = toolkit.Builtin{
	Name:  "mobile",
	Short: "Observe and operate an Android device for MCP clients, through adb",
	Example: `  saucer serve mobile --token-file token
  saucer serve mobile --token-file token --address 192.0.2.7 --adb-key adbkey`,
	Ports: []toolkit.Port{
		{Flag: "data-port", Usage: "the `PORT` of the tools that observe", Number: 8020, Part: DataCollector},
		{Flag: "action-port", Usage: "the `PORT` of the tools that act", Number: 8021, Part: ActionExecutor},
		{Flag: "screen-port", Usage: "a `PORT` for the tools that work in pixels", Part: gui.ScreenExecutor, Optional: true},
	},
	NewCommand: newServeCommand,
}

type serveCommand struct {
	target                     adb.Target
	adbServer, adbKey, adbPath string
	inPod                      bool
}

func newServeCommand(flags *pflag.FlagSet) toolkit.Command {
	c := &serveCommand{}
	flags.StringVar(&c.target.Address, "address", "", "the device's `HOST[:5555]` on the network")
	flags.StringVar(&c.target.Serial, "serial", "",
		"the device's `SERIAL` (default: $ANDROID_SERIAL, or the only device)")
	flags.StringVar(&c.adbServer, "adb-server", "", "use the adb server at `HOST[:5037]`")
	flags.StringVar(&c.adbKey, "adb-key", "",
		"run a private adb server with the key in `FILE` (default: adb's own server and key)")
	flags.StringVar(&c.adbPath, "adb-path", "adb", "the adb `PROGRAM`")
	return c
}

func (c *serveCommand) Prepare(place toolkit.Place) (err error) {
	switch {
	case c.target.Address != "" && c.target.Serial != "":
		return toolkit.Usagef("name the device once: remove --address or --serial")
	case c.adbServer != "" && c.adbKey != "":
		return toolkit.Usagef("an adb server elsewhere has a key of its own: remove --adb-key")
	case c.target.Address == "":
		c.target.Serial = cmp.Or(c.target.Serial, os.Getenv("ANDROID_SERIAL"))
	}
	c.inPod = place.InPod
	c.target.Address, err = adbAddress("address", c.target.Address, adb.DevicePort)
	if err != nil {
		return err
	}
	c.adbServer, err = adbAddress("adb-server", c.adbServer, adb.ServerPort)
	return err
}

func (c *serveCommand) Run(ctx context.Context, serve toolkit.ServeFunc) error {
	daemon, err := c.openADB(ctx)
	if err != nil {
		return err
	}
	defer daemon.Close()
	device := adb.NewDevice(daemon, c.target)
	defer device.Close()
	service := New(device)

	group, ctx := errgroup.WithContext(ctx)
	// This also brings up the device's question about the key before the first call.
	group.Go(func() error {
		if err := device.Check(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("calls will fail until the device is ready", "reason", err)
		}
		return nil
	})
	group.Go(func() error { return serve(ctx, service) })
	return group.Wait()
}

func (c *serveCommand) openADB(ctx context.Context) (*adb.Server, error) {
	switch {
	case c.adbServer != "":
		return adb.Remote(c.adbServer), nil
	case c.inPod || c.adbKey != "":
		return adb.Private{Program: c.adbPath, KeyFile: c.adbKey, USB: c.target.Address == ""}.Start(ctx)
	}
	return adb.Shared(ctx, c.adbPath)
}

var adbHostName = lazy.Regexp(`^\w[\w.-]*$`)

// adbAddress spells an address as adb lists it.
func adbAddress(flag, given, defaultPort string) (string, error) {
	if given == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(given)
	if err != nil {
		host, port = strings.Trim(given, "[]"), defaultPort
	}
	_, notIP := netip.ParseAddr(host)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || notIP != nil && !adbHostName.MatchString(host) {
		return "", toolkit.Usagef("--%s %q: write a host, or a host and a port, such as 192.0.2.7:%s",
			flag, given, defaultPort)
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}
