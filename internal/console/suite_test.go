package console

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

func TestConsole(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "Console")
}

const routerToken = "the-router's-token"

// standIn is a router that answers as its spec says. test/console has real ones.
func standIn(id string, handle http.HandlerFunc) Source {
	router := httptest.NewServer(handle)
	DeferCleanup(router.Close)
	client := httpdoor.Client{URL: router.URL, Token: routerToken, HTTP: router.Client()}
	return Source{ID: id, Client: &httpdoor.ResumingClient{Client: client}}
}

func sendEvent(w http.ResponseWriter, name, data string) {
	w.Header().Set("Content-Type", frame.EventStream)
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data)
	_ = http.NewResponseController(w).Flush()
}

func showing(sources ...Source) *server {
	return hasty(Options{Sources: func(context.Context) ([]Source, []string, error) { return sources, nil, nil }})
}

func hasty(opts Options) *server {
	s := newServer(opts)
	const moment = 10 * time.Millisecond
	s.pace.refresh, s.pace.firstRetry, s.pace.lastRetry, s.pace.ping = moment, moment, moment, moment
	s.pace.inControl = time.Minute
	return s
}

// running is a console that listens.
type running struct {
	*server
	host string
	stop func()
}

func run(s *server) running {
	GinkgoHelper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- s.serve(ctx, listener) }()
	stop := sync.OnceFunc(func() {
		cancel()
		Eventually(served).Should(Receive(BeNil()))
	})
	DeferCleanup(stop)
	return running{server: s, host: listener.Addr().String(), stop: stop}
}

type reply struct {
	Status int
	Header http.Header
	Body   string
}

// ask sends a line such as "GET /" as it is, with the session, and then the headers, which come in pairs.
func (c running) ask(line, body string, headers ...string) reply {
	GinkgoHelper()
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, "http://"+c.host, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.URL.Opaque = target
	request.Header.Set("Authorization", "Bearer "+c.access.session)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	resp, err := http.DefaultTransport.RoundTrip(request)
	Expect(err).NotTo(HaveOccurred())
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	Expect(err).NotTo(HaveOccurred())
	return reply{Status: resp.StatusCode, Header: resp.Header, Body: string(content)}
}

// pageSocket is a page's end of a WebSocket.
type pageSocket struct{ *websocket.Conn }

func (c running) dial(path string, first opening) pageSocket {
	GinkgoHelper()
	link := "ws://" + c.host + path
	conn, _, err := websocket.Dial(context.Background(), link, nil) //nolint:bodyclose // It is the socket.
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = conn.CloseNow() })
	if first.Session == "" {
		first.Session = c.access.session
	}
	data, err := json.Marshal(first)
	Expect(err).NotTo(HaveOccurred())
	page := pageSocket{conn}
	page.say(string(data))
	return page
}

func (p pageSocket) say(text string) {
	GinkgoHelper()
	Expect(p.Write(context.Background(), websocket.MessageText, []byte(text))).To(Succeed())
}

// await reads up to the message that has a value at a path.
func (p pageSocket) await(path, value string) gjson.Result {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	for {
		_, data, err := p.Read(ctx)
		Expect(err).NotTo(HaveOccurred(), "no message has %s at %s", value, path)
		if message := gjson.ParseBytes(data); message.Get(path).String() == value {
			return message
		}
	}
}
