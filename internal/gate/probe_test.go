package gate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/gate"
)

// sessionServer speaks a revision with sessions, and opens one for any request that has none.
type sessionServer struct {
	mu            sync.Mutex
	sessions      map[string]bool
	opened, pings int
}

func (s *sessionServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message struct {
		ID     json.RawMessage
		Method string
	}
	_ = json.NewDecoder(r.Body).Decode(&message)
	s.mu.Lock()
	defer s.mu.Unlock()
	id := r.Header.Get("Mcp-Session-Id")
	if id == "" {
		s.opened++
		id = strconv.Itoa(s.opened)
		s.sessions[id] = true
	}
	w.Header().Set("Mcp-Session-Id", id)
	w.Header().Set("Content-Type", "application/json")
	switch {
	case !s.sessions[id]:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodDelete:
		delete(s.sessions, id)
	case message.Method == "initialize":
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}}`, message.ID)
	case message.Method == "ping":
		s.pings++
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{}}`, message.ID)
	case message.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
}

func (s *sessionServer) counts() (opened, live, pings int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.opened, len(s.sessions), s.pings
}

func greeter() http.Handler {
	s := server.NewMCPServer("greeter", "1")
	s.AddTool(mcp.NewTool("greet"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("hello"), nil
	})
	return server.NewStreamableHTTPServer(s)
}

var _ = Describe("Readiness", func() {
	It("follows a stateless server on a Unix socket as it comes and goes", func() {
		dir, err := os.MkdirTemp("", "gate") // Short enough for a socket's path.
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(os.RemoveAll, dir)
		socket := filepath.Join(dir, "s.sock")
		g := startGate("unix://"+socket, gate.Options{})
		Expect(g.readiness()).To(Equal(503))
		Expect(g.post(call)).To(HaveHTTPBody(ContainSubstring("may be starting")))

		listener, err := net.Listen("unix", socket)
		Expect(err).NotTo(HaveOccurred())
		upstream := &httptest.Server{Listener: listener, Config: &http.Server{Handler: greeter(), ReadHeaderTimeout: time.Minute}}
		upstream.Start()
		Eventually(g.readiness).Should(Equal(200))
		upstream.Close()
		Eventually(g.readiness).Should(Equal(503))
		Expect(g.post(call)).To(And(HaveHTTPStatus(503), HaveHTTPBody(Not(ContainSubstring("may be starting")))))
	})

	It("keeps its session, replaces one that the server lost, and leaves none behind", func() {
		s := &sessionServer{sessions: map[string]bool{}}
		g := startGate(startServer(s.ServeHTTP), gate.Options{})
		Eventually(g.readiness).Should(Equal(200))
		atFirst, _, _ := s.counts()
		Eventually(func() int { g.readiness(); _, _, pings := s.counts(); return pings }).Should(BeNumerically(">", 0))
		opened, _, _ := s.counts()
		Expect(opened).To(Equal(atFirst))

		s.mu.Lock()
		clear(s.sessions)
		s.mu.Unlock()
		Eventually(func() int { Expect(g.readiness()).To(Equal(200)); _, live, _ := s.counts(); return live }).Should(BeNumerically(">", 0))

		g.stop()
		Eventually(g.done).Should(BeClosed())
		_, live, _ := s.counts()
		Expect(live).To(BeZero())
	})

	It("is not fooled by a server that answers HTTP but not MCP, and spares it most probes", func() {
		var requests atomic.Int32
		g := startGate(startServer(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			_, _ = io.WriteString(w, "<html>")
		}), gate.Options{})
		for range 100 {
			Expect(g.readiness()).To(Equal(503))
		}
		Expect(requests.Load()).To(BeNumerically("<", 100))
	})

	It("gives up on a server that hangs", func() {
		g := startGate(startServer(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}), gate.Options{})
		Expect(g.readiness()).To(Equal(503))
	})
})

var _ = DescribeTable("An MCP client calls a tool through the gate", func(revision string) {
	g := startGate(startServer(greeter().ServeHTTP), gate.Options{})
	c, err := client.NewStreamableHttpClient(g.url+"/mcp", transport.WithHTTPBasicClient(g.client),
		transport.WithHTTPHeaderFunc(func(context.Context) map[string]string { return map[string]string{"Authorization": "Bearer " + secret} }))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(c.Close)
	ctx := context.Background()
	Expect(c.Start(ctx)).To(Succeed())
	Expect(c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: revision}})).To(HaveField("ProtocolVersion", revision))
	Expect(c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "greet"}})).To(HaveField("Content", ConsistOf(HaveField("Text", "hello"))))
},
	Entry("with a session", "2025-11-25"),
	Entry("without one", "2026-07-28"),
)
