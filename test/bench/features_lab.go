package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/door/aip/aiptest"
)

const (
	desktop, heldLease = "desktop", "held"
	// These name the routers, and their profiles in the cluster.
	plainRouter, ruledRouter = "plain", "ruled"
)

// programs are the system's that the features need, with Debian's packages.
var programs = map[string]string{
	"soffice": "libreoffice-calc and libreoffice-writer", "pdftotext": "poppler-utils",
	"Xvfb": "xvfb", "openbox": "openbox", "dbus-daemon": "dbus",
}

// lab is a server of each kind, and routers that have them all.
type lab struct {
	*rig
	// life ends the processes, with time to end their own.
	life    context.Context
	running []*exec.Cmd
	token   string
	// lastCPU is what the latest program of output has spent.
	lastCPU time.Duration

	// bin has the plugin, where kubectl finds it.
	bin, kubectl string
	// entries are those of the routers' mcp.yaml, and profiles the cluster's arguments.
	entries, profiles []string
	// direct leads past the router, to the server of each echo tool and to the desktop.
	direct map[string]door
	// plain and ruled are by the doors' names.
	plain, ruled map[string]door
}

func (l *lab) add(namespace, keys string, values ...any) {
	l.entries = append(l.entries, fmt.Sprintf("{namespace: %s, %s}", namespace, fmt.Sprintf(keys, values...)))
}

func (l *lab) start(ctx context.Context) (err error) {
	for program, debian := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("it needs %s: install Debian's %s, or leave this part out with -parts", program, debian)
		}
	}
	if err := l.findPlugin(); err != nil {
		return err
	}
	l.token, l.direct = rand.Text(), map[string]door{}
	err = cmp.Or(l.install(), os.Mkdir(filepath.Join(l.dir, "home"), 0o700), l.writeInputs(ctx),
		os.WriteFile(l.tokenFile(), []byte(l.token), 0o600))
	steps := []func(context.Context) error{l.startStandins, l.startBuiltins, l.startRouters, l.startCluster}
	for _, step := range steps {
		if err == nil {
			err = step(ctx)
		}
	}
	return err
}

func (l *lab) startStandins(ctx context.Context) error {
	standin, err := l.build(ctx, "test/bench/standin")
	if err != nil {
		return err
	}
	urls := map[string]string{}
	for _, tool := range []string{"echo", "echo_sse", "echo_lease"} {
		if urls[tool], err = l.said(standin, "http", tool); err != nil {
			return err
		}
		if l.direct[tool], err = mcpOverHTTP(ctx, urls[tool]+"/mcp", ""); err != nil {
			return err
		}
	}
	for _, tool := range []string{"echo_stdio", "echo_bridge"} {
		if l.direct[tool], err = l.mcpOverStdio(standin, "stdio", tool); err != nil {
			return err
		}
	}
	pool, err := l.said(standin, "pool", urls["echo_lease"]+"/mcp")
	if err != nil {
		return err
	}
	l.add("echo", "type: http, url: '%s/mcp'", urls["echo"])
	l.add("sse", "type: sse, url: '%s/sse'", urls["echo_sse"])
	l.add("stdio", "type: stdio, command: %q, start_args: [stdio, echo_stdio]", standin)
	l.add("pool", "%s", pool)
	return l.serve(ctx, "bridge", []string{"gate", "--drain-delay=0s"}, "--", standin, "stdio", "echo_bridge")
}

func (l *lab) startBuiltins(ctx context.Context) error {
	l.add("BashExecutor", "type: local, prefix: local_, start_args: [--workspace, %q]", l.path(""))
	l.add("PDFReaderExecutor", "type: local, start_args: [%q]", l.path(""))
	return cmp.Or(
		l.serve(ctx, "Shell", []string{"serve", "linux", "--access=Shell", "--workspace", l.path("")}),
		l.serve(ctx, desktop, []string{"serve", "desktop", "--virtual=1280x800", "--allow=libreoffice"}))
}

// serve starts a subcommand that listens, and adds its entry.
func (l *lab) serve(ctx context.Context, namespace string, subcommand []string, last ...string) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	flags := []string{"--token-file", l.tokenFile(), "--listen=" + address}
	if subcommand[0] == "serve" {
		flags[2] = "--port=" + strings.TrimPrefix(address, "127.0.0.1:")
	}
	if _, _, err := l.spawn(slices.Concat([]string{l.saucer}, subcommand, flags, last)...); err != nil {
		return err
	}
	l.add(namespace, "type: http, url: 'http://%s/mcp', auth: %s", address, l.token)
	if subcommand[0] == "gate" {
		l.addProfile(withoutRouter, "gate", address, l.token)
	}
	return l.await(ctx, 50*time.Millisecond, func(ctx context.Context) (err error) {
		l.direct[namespace], err = mcpOverHTTP(ctx, "http://"+address+"/mcp", l.token)
		return err
	})
}

func (l *lab) startRouters(ctx context.Context) error {
	policy, callerToken, err := l.writePolicy()
	if err != nil {
		return err
	}
	if l.plain, err = l.openDoors(ctx, plainRouter, ""); err != nil {
		return err
	}
	l.ruled, err = l.openDoors(ctx, ruledRouter, callerToken, "--policy", policy)
	return err
}

// openDoors starts a router for the network's doors, and another for stdio. token, if set, is a caller's.
func (l *lab) openDoors(ctx context.Context, name, token string, flags ...string) (map[string]door, error) {
	home := filepath.Join(l.dir, "home", name)
	config := filepath.Join(home, "mcp.yaml")
	file := "Bench: {default: {action: [" + strings.Join(l.entries, ", ") + "]}}\n"
	address, err := freeAddress()
	if err := cmp.Or(err, os.Mkdir(home, 0o700), os.WriteFile(config, []byte(file), 0o600)); err != nil {
		return nil, err
	}
	agents := aiptest.New(l.token)
	listener := httptest.NewServer(agents)
	context.AfterFunc(l.life, listener.Close)

	router := append([]string{l.saucer, "router", "--config", config}, flags...)
	_, _, err = l.spawn(slices.Concat(router, []string{
		"--listen", address, "--token-file", l.tokenFile(),
		"--ws-server", "ws://" + listener.Listener.Addr().String() + "/ws?token=" + l.token, "--client-id", name,
	})...)
	if err == nil {
		err = l.await(ctx, 50*time.Millisecond, func(ctx context.Context) error {
			if agents.Device(name) == nil {
				return errors.New("the router has not joined the Agent Server")
			}
			return isReady(ctx, address)
		})
	}
	if err != nil {
		return nil, err
	}
	url, token := "http://"+address, cmp.Or(token, l.token)
	l.addProfile(name, "router", address, token)
	overHTTP, httpErr := mcpOverHTTP(ctx, url+"/mcp/Bench?lease="+heldLease, token)
	overStdio, stdioErr := l.mcpOverStdio(append(router, "--stdio", "--lease", heldLease)...)
	return map[string]door{
		httpAPI: httpDoor(url, token), mcpHTTP: overHTTP, mcpStdio: overStdio,
		agentServer: agentServerDoor(agents.Device(name)), cli: l.cliDoor(url, token),
	}, cmp.Or(httpErr, stdioErr)
}
