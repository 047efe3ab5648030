package mcpdoor_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/callers"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

func TestDoor(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	RunSpecs(t, "MCP door")
}

var _ = BeforeEach(mcptest.ForbidLeaks)

var echo = mcptest.Tool{Name: "echo"}

func serve(tools ...mcptest.Tool) *mcptest.Server {
	return mcptest.Start(GinkgoTB(), mcptest.Sessions, tools...)
}

func says(name, text string) mcptest.Tool { return mcptest.Returning(name, mcptest.Text(text)) }

// hold makes the tool "held", which reports once and then waits for release or its cancellation.
func hold() (tool mcptest.Tool, release, cancelled chan struct{}) {
	release, cancelled = make(chan struct{}), make(chan struct{})
	return mcptest.Tool{Name: "held", Run: func(ctx context.Context, call mcptest.Call) string {
		call.Report(1, 2, "half")
		select {
		case <-release:
		case <-ctx.Done():
			close(cancelled)
		}
		return mcptest.Text("released")
	}}, release, cancelled
}

func entry(namespace string, server *mcptest.Server, keys ...string) string {
	return fmt.Sprintf("{namespace: %s, type: http, url: %q, %s}", namespace, server.URL, strings.Join(keys, ", "))
}

// file gives the agents A and B the same servers.
func file(dataCollection, action string) *mcpfile.File {
	GinkgoHelper()
	root := "{default: {data_collection: [" + dataCollection + "], action: [" + action + "]}}\n"
	parsed, err := mcpfile.Parse("mcp.yaml", []byte("A: "+root+"B: "+root))
	Expect(err).NotTo(HaveOccurred())
	return parsed
}

// door is a router that listens on loopback.
type door struct {
	*router.Router
	url string
	// bearer, if set, is the token of the clients that connect.
	bearer string
	plan   drain.Plan
	// listing is what the clients that connect ask for.
	listing mcpdoor.Listing
	// shutDown starts to drain, and stopped is closed when that is over.
	shutDown func()
	stopped  chan struct{}
	// end stops all of it at once.
	end func()
}

const routerToken = "rt-7Hq2Lm9XcV4bN8zK"

func start(file *mcpfile.File) door {
	GinkgoHelper()
	return startGuarded(file, nil)
}

// startGuarded checks tokens if there is a policy.
func startGuarded(file *mcpfile.File, inForce *policy.Policy) door {
	GinkgoHelper()
	ctx, shutDown := context.WithCancel(context.Background())
	plan, cutOff := drain.After(ctx, time.Hour)
	rt := router.New(file, router.Options{Policy: inForce, Log: slog.New(slog.NewTextHandler(GinkgoWriter, nil))})
	mcp, mux := mcpdoor.New(rt, plan), http.NewServeMux()
	tokens := token.Fixed(routerToken)
	mcp.Tokens = tokens.Current
	guard := callers.NewGuard(tokens, rt.Policy)
	for pattern, handler := range mcp.Routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if inForce != nil {
				r = guard.Admit(w, r)
			}
			if r != nil {
				handler.ServeHTTP(w, r)
			}
		})
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	stopped := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(stopped)
		Expect(plan.Serve(listener, mux)).To(Succeed())
	}()
	end := sync.OnceFunc(func() {
		web.CloseIdleConnections()
		cutOff()
		<-stopped
		mcp.Close()
		rt.Close()
	})
	DeferCleanup(end)
	return door{rt, "http://" + listener.Addr().String(), "", plan, "", shutDown, stopped, end}
}

func startWith(server *mcptest.Server, keys ...string) door {
	GinkgoHelper()
	return start(file("", entry("Server", server, keys...)))
}
