package gui

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

const soon = 20 * time.Second

// standIn is a device that writes down what reaches it.
type standIn struct {
	frame    atomic.Pointer[Frame]
	captures atomic.Int64

	mu  sync.Mutex
	log []string
}

func (d *standIn) note(entry string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.log = append(d.log, entry)
}

func (d *standIn) notes() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.log)
}

func (d *standIn) Frame(context.Context) (Frame, error) {
	d.captures.Add(1)
	if frame := d.frame.Load(); frame != nil {
		return *frame, nil
	}
	return Frame{}, errors.New("the cable is out")
}

func (*standIn) Pointer() string { return watch.Mouse }

func (d *standIn) Sit(context.Context) (Hands, error) { return d, nil }

func (d *standIn) Do(_ context.Context, events []watch.Event) error {
	d.note("typed " + events[0].Text)
	return nil
}

// Close is slow, so that an action which did not wait for it would come first.
func (d *standIn) Close(context.Context) error {
	time.Sleep(30 * time.Millisecond)
	d.note("all up")
	return nil
}

// machine serves a stand-in, with a part for its screen and a Shell.
type machine struct {
	standIn
	station *Station
	url     string
	drain   context.CancelFunc
	// finish ends the calls that are named "long".
	finish func()
	ids    atomic.Int64
}

func startMachine() *machine {
	m, finished := &machine{}, make(chan struct{})
	m.finish = sync.OnceFunc(func() { close(finished) })
	m.frame.Store(&Frame{Pixels: image.NewRGBA(image.Rect(0, 0, 64, 48))})
	run := func(_ context.Context, args struct {
		Name string `json:"name"`
	}) (string, error) {
		m.note(args.Name)
		if args.Name == "long" {
			<-finished
		}
		return "ran", nil
	}
	files := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.note(r.Method + " " + string(body))
	})
	screen := toolkit.NewServer("screen", "")
	toolkit.Add(screen, toolkit.Acting("click", ""), run)
	toolkit.Add(screen, toolkit.Observing("look", ""), run)
	toolkit.Add(screen, toolkit.Observing("wait", ""), run)
	shell := toolkit.NewServer("shell", "", toolkit.KeepsFiles(toolkit.ServerState, files))
	toolkit.Add(shell, toolkit.Acting("bash", ""), run)
	toolkit.Add(shell, toolkit.Observing("job_output", ""), run)
	parts := toolkit.Parts{"Screen": screen, "Shell": shell}
	service := toolkit.Service{All: parts.Joined("all", ""), Parts: parts}
	m.station = NewStation(&m.standIn, "wait")
	m.station.control.term = time.Hour
	m.station.AddShell(shell)
	m.station.EquipService(&service)

	ctx, drain := context.WithCancel(context.Background())
	listener, err := toolkit.ListenTCP(ctx, "127.0.0.1:0", token.Fixed("right"))
	Expect(err).NotTo(HaveOccurred())
	m.url, m.drain = "http://"+listener.Addr().String(), drain
	stopped := make(chan error, 1)
	go func() { stopped <- service.Serve(ctx, soon, listener) }()
	DeferCleanup(func() {
		m.finish()
		drain()
		Eventually(stopped, soon).Should(Receive(Succeed()))
	})
	return m
}

func (m *machine) waiting() int {
	m.station.control.mu.Lock()
	defer m.station.control.mu.Unlock()
	return len(m.station.control.queue)
}

func (m *machine) send(ctx context.Context, method, path, body string, header ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, m.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer right")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}

type answer struct {
	Status int
	Header http.Header
	Body   string
}

func answering(status int, text string) OmegaMatcher {
	return And(HaveField("Status", status), HaveField("Body", ContainSubstring(text)))
}

func (m *machine) ask(method, path, body string, header ...string) answer {
	GinkgoHelper()
	response, err := m.send(context.Background(), method, path, body, header...)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return answer{response.StatusCode, response.Header, string(text)}
}

func (m *machine) screen(after string) answer {
	return m.ask(http.MethodGet, "/mcp", "", watch.Header, string(watch.Screen), watch.ParamsHeader, "after="+after)
}

func (m *machine) claim(claim watch.Claim) answer {
	body, _ := json.Marshal(claim)
	return m.ask(http.MethodPost, "/mcp", string(body), watch.Header, string(watch.Control))
}

func (m *machine) take(claim watch.Claim) {
	GinkgoHelper()
	Eventually(m.claim, soon).WithArguments(claim).Should(answering(http.StatusOK, `"ready":true`))
}

func (m *machine) input(id string, events ...watch.Event) answer {
	body, _ := json.Marshal(watch.Burst{ID: id, Events: events})
	return m.ask(http.MethodPost, "/mcp", string(body), watch.Header, string(watch.Input))
}

func (m *machine) handshake(path string) answer {
	return m.ask(http.MethodPost, path, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":`+
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
}

// call starts a call in a session of its own, and returns the messages that answer it.
func (m *machine) call(ctx context.Context, path, tool, name string, patience int) <-chan string {
	session := m.handshake(path).Header.Get("Mcp-Session-Id")
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"name":%q},`+
		`"_meta":{"progressToken":"p",%q:%d}}}`, m.ids.Add(1), tool, name, watch.PatienceMeta, patience)
	messages := make(chan string, 100)
	go func() {
		response, err := m.send(ctx, http.MethodPost, path, body, "Mcp-Session-Id", session)
		if err != nil {
			return
		}
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if bytes.Contains(lines.Bytes(), []byte("jsonrpc")) {
				messages <- lines.Text()
			}
		}
	}()
	return messages
}
