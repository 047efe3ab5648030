package hardware

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// Builtin is `saucer serve hardware`.
var Builtin = toolkit.Builtin{
	Name:  "hardware",
	Short: "Drive a physical computer: VNC, a CH9329, a GRBL arm, a test fixture",
	Long: `Drive a physical computer: VNC, a CH9329, a GRBL arm, a test fixture.

The configuration has the form of an MCPServer's spec.hardware. Its secrets come from
SAUCER_VNC_PASSWORD, SAUCER_VNC_CA and SAUCER_SNAPSHOT_AUTHORIZATION.`,
	Example: `  saucer serve hardware --token-file token --config hardware.yaml
  saucer serve hardware --token-file token --spec '{"vnc": {"address": "kvm.lab"}}'`,
	Ports: toolkit.OnePort(8006),
	NewCommand: func(flags *pflag.FlagSet) toolkit.Command {
		c := &serveCommand{}
		flags.StringVar(&c.file, "config", "", "a YAML `FILE` that names the devices")
		flags.StringVar(&c.spec, "spec", "", "the same as `JSON`")
		return c
	},
}

type serveCommand struct {
	file, spec string
	config     *Config
	ca         *x509.CertPool
}

func (c *serveCommand) Prepare(toolkit.Place) (err error) {
	if (c.file == "") == (c.spec == "") {
		return toolkit.Usagef("name the devices with either --config or --spec")
	}
	data := []byte(c.spec)
	if c.file != "" {
		data, err = mcpfile.Read(c.file)
		if err != nil {
			return err
		}
	}
	c.config, err = Parse(cmp.Or(c.file, "--spec"), data)
	if err != nil {
		return err
	}
	// An empty Secret must not pass for the choice to do without TLS.
	if pem, set := os.LookupEnv("SAUCER_VNC_CA"); set {
		c.ca = x509.NewCertPool()
		if !c.ca.AppendCertsFromPEM([]byte(pem)) {
			return errors.New("SAUCER_VNC_CA, or vnc.caSecretRef, holds no certificate: give it the text of a PEM file")
		}
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context, serve toolkit.ServeFunc) error {
	s := Start(ctx, c.config, Secrets{
		// A secret that was made from a file ends in a newline.
		VNCPassword:           strings.TrimRight(os.Getenv("SAUCER_VNC_PASSWORD"), "\r\n"),
		SnapshotAuthorization: strings.TrimSpace(os.Getenv("SAUCER_SNAPSHOT_AUTHORIZATION")),
		VNCCA:                 c.ca,
	})
	defer s.Close()
	parts := toolkit.Parts{gui.ScreenExecutor: s.Screen}
	service := toolkit.Service{All: s.MCP, Parts: parts, Device: s.Check, Tidy: s.Tidy}
	if seat := s.Seat(); seat != nil {
		gui.NewStation(seat, s.statusTools...).EquipService(&service)
	}
	return serve(ctx, service)
}
