package broker_test

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

// holder is one at one router. It has no lease of its own without a name.
type holder struct {
	router *router.Router
	name   string
}

func routerOf(pool *brokertest.Pool) *router.Router { return routerWith(pool.Keys("lab")) }

func routerWith(keys string) *router.Router {
	text := "Agent: {default: {action: [{namespace: notes, connect_timeout: 30s, " + keys + "}]}}"
	r := router.New(must(mcpfile.Parse("mcp.yaml", []byte(text))), router.Options{Log: slog.Default()})
	DeferCleanup(r.Close)
	return r
}

func answering(pool *brokertest.Pool) *router.Router {
	r := routerOf(pool)
	Eventually(r.Answering).Should(BeTrue())
	return r
}

func (h holder) computer() router.Computer { return router.Computer{Agent: "Agent", Lease: h.name} }

func (h holder) list(kind *router.Kind) (names []string, err error) {
	page, err := h.router.List(context.Background(), router.Caller{}, h.computer(), kind, "")
	for _, item := range page.Items {
		names = append(names, rawjson.ParseObject(item).Text("name"))
	}
	return names, err
}

func (h holder) run(tool string) router.Result {
	batch := router.Batch{Computer: h.computer(), Commands: []router.Command{{ToolName: tool}}}
	return must(h.router.Execute(context.Background(), batch))[0]
}

// write returns the pod that it ran on.
func (h holder) write() string {
	GinkgoHelper()
	result := h.run("write")
	Expect(result.Error).To(BeEmpty())
	return rawjson.View(result.Value).Str
}

func (h holder) ask(method mcp.MCPMethod, params string) string {
	request := router.Request{Computer: h.computer(), Method: method, Command: router.Command{Parameters: []byte(params)}}
	outcome := h.router.Do(context.Background(), request)
	return outcome.Error + string(outcome.Value)
}

var _ = Describe("The content of a pooled server", func() {
	start := func(opts brokertest.Options) *brokertest.Pool { return brokertest.Start(GinkgoTB(), opts) }

	DescribeTable("is listed without a lease, and is each holder's own", func(ctx context.Context, upstream upstreamFor) {
		pool := start(brokertest.Options{Warm: 1, Max: 3, NewUpstream: upstream})
		r := answering(pool)
		ann, bob, nobody := holder{r, "ann"}, holder{r, "bob"}, holder{r, ""}
		for _, h := range []holder{ann, nobody} {
			Expect(h.list(router.Resources)).To(ConsistOf("welcome"))
			Expect(h.list(router.Templates)).To(ConsistOf("day"))
			Expect(h.list(router.Prompts)).To(ConsistOf("notes.greet"))
			Expect(r.Instructions(ctx, router.Caller{}, h.computer())).To(Equal(notesAdvice))
		}
		Expect(r.Leases(ctx)).To(BeEmpty())

		pod := ann.write()
		Expect(ann.list(router.Resources)).To(ConsistOf("welcome", "written"))
		Expect(bob.list(router.Resources)).To(ConsistOf("welcome"))
		fromPod := ContainSubstring(`"` + pod + `"`)
		Expect(ann.ask(mcp.MethodResourcesRead, `{"uri":"note://written"}`)).To(fromPod)
		Expect(ann.ask(mcp.MethodResourcesRead, `{"uri":"day://monday#server=notes"}`)).To(fromPod)
		Expect(ann.ask(mcp.MethodPromptsGet, `{"name":"notes.greet"}`)).To(fromPod)
		Expect(ann.ask(mcp.MethodCompletionComplete,
			`{"ref":{"type":"ref/prompt","name":"greet"},"argument":{"name":"a","value":""}}`)).To(fromPod)
		Expect(bob.ask(mcp.MethodResourcesRead, `{"uri":"note://written"}`)).To(ContainSubstring("not found"))

		entry := mcpfile.Server{Type: mcpfile.HTTP, URL: pool.GateURL(pod) + "/mcp", Auth: brokertest.Token}
		owner := must(client.Connect(ctx, entry, client.Options{Log: slog.Default()}, client.Offer{}))
		defer owner.Close()
		Expect(owner.List(ctx, mcp.MethodResourcesList, "resources")).Error().
			To(MatchError(ContainSubstring("only its holder's calls")))
	},
		Entry("over HTTP", overHTTP()),
		Entry("over SSE", overSSE),
		Entry("from a shared process", overStdio(true)),
		Entry("from a process for each client", overStdio(false)),
	)

	It("is that of the holder's pod at another router too, and with the broker away", func() {
		pool := start(brokertest.Options{Warm: 1, Max: 2, NewUpstream: overHTTP()})
		here, there := holder{answering(pool), "ann"}, holder{answering(pool), "ann"}
		here.write()
		Expect(there.list(router.Resources)).To(ConsistOf("welcome", "written"))
		pool.StopBroker()
		Expect(here.list(router.Resources)).To(ConsistOf("welcome", "written"))
	})

	It("keeps no lease from being idle, and leaves the news of its end to a command", func() {
		terms := lease.Terms{IdleTimeout: 2 * time.Second}
		ann := holder{answering(start(brokertest.Options{Warm: 1, Max: 2, Terms: terms, NewUpstream: overHTTP()})), "ann"}
		ann.write()
		Eventually(ann.list).WithArguments(router.Resources).WithPolling(100 * time.Millisecond).Should(ConsistOf("welcome"))
		Expect(ann.run("write").Error).To(ContainSubstring("idle for longer than idleTimeout"))
	})

	It("wakes no server, also after a restart of the broker", func() {
		terms := lease.Terms{IdleTimeout: time.Hour, Shared: true}
		pool := start(brokertest.Options{Max: 1, Terms: terms, NewUpstream: overHTTP()})
		anybody := holder{answering(pool), ""}
		Eventually(pool.Pods).Should(BeEmpty())
		pool.StopBroker()
		pool.StartBroker()
		Eventually(anybody.list).WithArguments(router.Resources).Should(ConsistOf("welcome"))
		Expect(pool.Made()).To(Equal(1))
		anybody.write()
		Expect(holder{answering(pool), ""}.list(router.Resources)).To(ConsistOf("welcome", "written"))
	})

	DescribeTable("costs no tool, prompt or lasting pod", func(quirk, cause string) {
		pool := start(brokertest.Options{Max: 1, NewUpstream: overHTTP(quirk)})
		ann := holder{answering(pool), "ann"}
		Expect(ann.list(router.Prompts)).To(ConsistOf("notes.greet"))
		Expect(ann.list(router.Resources)).Error().To(MatchError(ContainSubstring(cause)))
		Eventually(pool.Pods).Should(BeEmpty())
		Expect(ann.write()).To(HavePrefix("pod-"))
	},
		Entry("where its list fails", failing, "no unused pod has answered resources/list"),
		Entry("where its list is too large", plenty, "does not fit in the 1 MiB"),
	)

	It("is waited for while the broker starts", func() {
		pool := start(brokertest.Options{Warm: 1, Max: 1, NewUpstream: overHTTP()})
		pool.StopBroker()
		early, listed := holder{routerOf(pool), ""}, make(chan string, 1)
		go func() {
			defer GinkgoRecover()
			listed <- string(early.run("list_tools").Value)
		}()
		Consistently(listed, 300*time.Millisecond).ShouldNot(Receive())
		pool.StartBroker()
		Eventually(listed).Should(Receive(ContainSubstring("write")))
	})

	It("is waited for, with the tools, while the first pod starts", func() {
		slow := func(context.Context, string) *gate.Upstream {
			entry := mcpfile.Server{Type: mcpfile.Stdio, Command: "sh"}
			entry.StartArgs = []string{"-c", `sleep 2; exec "$0" "$@"`, must(os.Executable()), serveNotes, "slow"}
			return bridged(entry, true)
		}
		early := holder{routerOf(start(brokertest.Options{Warm: 1, Max: 1, NewUpstream: slow})), ""}
		Expect(string(early.run("list_tools").Value)).To(ContainSubstring("write"))
		Expect(early.list(router.Resources)).To(ConsistOf("welcome"))
	})
})
