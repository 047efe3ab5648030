package screens_test

import (
	"context"
	"fmt"
	"image"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

const gateToken = "the-token-of-the-gate"

// machine is a real server on a stand-in for a screen. Its picture's width tells it from others.
type machine struct {
	width atomic.Int64

	mu  sync.Mutex
	log []string
}

func newMachine(width int) *machine {
	m := &machine{}
	m.width.Store(int64(width))
	return m
}

func (m *machine) note(what string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log = append(m.log, what)
}

func (m *machine) notes() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.log)
}

func (m *machine) Frame(context.Context) (gui.Frame, error) {
	return gui.Frame{Pixels: image.NewRGBA(image.Rect(0, 0, int(m.width.Load()), 8))}, nil
}

func (*machine) Pointer() string { return watch.Mouse }

func (m *machine) Sit(context.Context) (gui.Hands, error) { return m, nil }

func (m *machine) Do(_ context.Context, events []watch.Event) error {
	m.note("typed " + events[0].Text)
	return nil
}

func (m *machine) Close(context.Context) error {
	m.note("all up")
	return nil
}

func (m *machine) tools() *server.MCPServer {
	s := toolkit.NewServer("screen", "")
	for _, name := range []string{"screen_click", "screen_key"} {
		toolkit.Add(s, toolkit.Acting(name, ""), func(context.Context, struct{}) (string, error) {
			m.note(name)
			return "done", nil
		})
	}
	toolkit.Add(s, toolkit.Observing("screen_capture", ""), func(context.Context, struct{}) (string, error) {
		return fmt.Sprint(m.width.Load()), nil
	})
	toolkit.Add(s, toolkit.Observing("wait", ""), func(context.Context, struct{}) (string, error) { return "done", nil })
	return s
}

// serve runs the machine's server on a socket, as in a pod, until life ends.
func (m *machine) serve(life context.Context) *gate.Upstream {
	service := toolkit.Service{All: m.tools()}
	gui.NewStation(m, "wait").EquipService(&service)
	dir, err := os.MkdirTemp("", "screen")
	Expect(err).NotTo(HaveOccurred())
	socket := filepath.Join(dir, "mcp.sock")
	listener, err := toolkit.ListenUnix(life, socket, 0o600)
	Expect(err).NotTo(HaveOccurred())
	go func() {
		_ = service.Serve(life, time.Second, listener)
		_ = os.RemoveAll(dir)
	}()
	upstream, err := gate.NewUpstream("unix://" + socket)
	Expect(err).NotTo(HaveOccurred())
	return upstream
}

// behindGate returns the address of a gate before the machine, and a function that drains that gate.
func (m *machine) behindGate(opts gate.Options) (address string, drain func() error) {
	life, end := context.WithCancel(context.Background())
	DeferCleanup(end)
	listener, err := new(net.ListenConfig).Listen(life, "tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	opts.Upstream, opts.Tokens, opts.StateDir = m.serve(life), token.Fixed(gateToken), GinkgoT().TempDir()
	opts.DrainTimeout = time.Minute
	running, stop := context.WithCancel(life)
	stopped := make(chan error, 1)
	go func() { stopped <- gate.Serve(running, listener, opts) }()
	drain = sync.OnceValue(func() error {
		stop()
		return <-stopped
	})
	DeferCleanup(drain)
	return listener.Addr().String(), drain
}

func keysOf(address string) string {
	return fmt.Sprintf(`type: http, url: "http://%s/mcp", auth: %s`, address, gateToken)
}

// startPool gives pod-N a screen that is N pixels wide.
func startPool(opts brokertest.Options) *brokertest.Pool {
	opts.NewUpstream = func(life context.Context, pod string) *gate.Upstream {
		defer GinkgoRecover()
		var number int
		_, _ = fmt.Sscanf(pod, "pod-%d", &number)
		return newMachine(number).serve(life)
	}
	return brokertest.Start(GinkgoTB(), opts)
}

// lookAtGate asks a gate for its screen, as no router would.
func lookAtGate(url, secret, params string) reply {
	return send(context.Background(), http.MethodGet, url+"/mcp", "", http.Header{
		"Authorization": {"Bearer " + secret}, watch.Header: {string(watch.Screen)}, watch.ParamsHeader: {params},
	})
}
