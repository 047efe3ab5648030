package forward_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/batches"
)

// startRouter returns the URL of a router that takes keys, and has one server.
func startRouter(serverURL string) string {
	text := fmt.Appendf(nil, "A: {default: {action: [{namespace: S, type: http, url: %q, auth: t}]}}", serverURL)
	file, err := mcpfile.Parse("mcp.yaml", text)
	Expect(err).NotTo(HaveOccurred())
	rt := router.New(file, router.Options{})
	DeferCleanup(rt.Close)
	store := batches.Open(context.Background(), rt, batches.Options{StateDir: GinkgoT().TempDir()})
	DeferCleanup(store.Close)
	door := httptest.NewServer(httpdoor.New(rt, httpdoor.Options{Tokens: token.Fixed("r"), Batches: store}))
	DeferCleanup(door.Close)
	return door.URL
}

var _ = DescribeTable("A batch whose forward to a router is cut runs once, and gets its result",
	func(ctx SpecContext, comesBack bool) {
		n, target := newNode()
		target.Stay = time.Hour
		server := newReplica(&node{}, "server")
		// Without a gate, no other router could have the result.
		serverURL := server.URL
		if !comesBack {
			serverURL = server.gateURL + "/mcp"
		}
		first := startRouter(serverURL)
		cable := mcptest.Lay(GinkgoTB(), first)
		n.add("a", cable.URL)
		n.add("b", startRouter(serverURL))
		plain := httpdoor.Client{URL: "http://routers", Token: "r", HTTP: &http.Client{Transport: target.Transport()}}
		client := httpdoor.ResumingClient{Client: plain}
		done := make(chan []router.Result, 1)
		go func() {
			defer GinkgoRecover()
			results, err := client.Execute(ctx, httpdoor.Request{AgentName: "A", Commands: []router.Command{{ToolName: "act"}}})
			client.Close()
			Expect(err).NotTo(HaveOccurred())
			done <- results
		}()
		Eventually(server.Calls).Should(HaveLen(1))

		n.change("a", unready)
		cable.Unplug()
		Eventually(n.listed).Should(BeNumerically(">", n.listed()+1))
		if comesBack {
			cable.LeadTo(first)
		} else {
			n.change("a", terminating)
		}
		server.release()
		Eventually(done).Should(Receive(ConsistOf(HaveField("Value", BeEquivalentTo(`"server"`)))))
		Expect(server.Calls()).To(HaveLen(1))
	},
	Entry("from the same pod, though that is not ready", true),
	Entry("from another replica, once the pod is being deleted", false),
)

var _ = It("A relay leaves a router's pod that is being deleted, though its tunnel is still open", func() {
	n, target := newNode()
	for _, name := range []string{"a", "b"} {
		pod := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, name) }))
		DeferCleanup(pod.Close)
		n.add(name, pod.URL)
	}
	relay, err := target.Listen(context.Background())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(relay.Close)
	answer := func() string {
		resp, err := http.Post(relay.URL, "text/plain", nil)
		Expect(err).NotTo(HaveOccurred())
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body)
	}
	Expect(answer()).To(Equal("a"))
	n.change("a", terminating)
	Eventually(answer, "20s").Should(Equal("b"))
})
