package broker_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/broker"
	"github.com/saucer-mcp/saucer/internal/broker/books"
	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

func TestBroker(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	slog.SetDefault(slog.New(slog.NewTextHandler(GinkgoWriter, nil)))
	RunSpecs(t, "broker")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// heard has a server's notifications.
type heard chan string

func (h heard) Notify(method mcp.MCPMethod, params json.RawMessage) {
	h <- string(method) + " " + rawjson.ParseObject(params).Text("message")
}

func (heard) Ask(_ context.Context, method mcp.MCPMethod, _ json.RawMessage) (json.RawMessage, error) {
	return nil, client.NobodyAnswers(method)
}

func ask[Answer any](
	ctx context.Context, conn *client.Conn, method mcp.MCPMethod, params string, to heard,
) (Answer, error) {
	ex := conn.OwnExchange(method, rawjson.ParseObject([]byte(params)))
	if to != nil {
		fields := rawjson.ParseObject(ex.Params)
		meta := rawjson.ParseObject(fields.Get("_meta")).With("progressToken", ex.ID())
		ex.Params, ex.Handler = fields.With("_meta", meta.JSON()).JSON(), to
	}
	var answer Answer
	result, err := conn.Do(ctx, ex)
	if err != nil {
		return answer, err
	}
	return answer, json.Unmarshal(result, &answer)
}

// sessionsOnly makes a client fall back on the era with sessions.
type sessionsOnly struct{}

func (sessionsOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Header.Get(mcp.HeaderMethod) == string(mcp.MethodServerDiscover) {
		return &http.Response{StatusCode: http.StatusBadRequest, Header: http.Header{}, Body: http.NoBody,
			Request: r}, nil
	}
	return http.DefaultTransport.RoundTrip(r)
}

var _ = Describe("A broker", func() {
	const address = "/saucer-pools/shell/ci/mcp"
	var (
		file     lease.File
		running  *broker.Broker
		url      string
		operator lease.Peer
	)
	BeforeEach(func(ctx context.Context) {
		// The gates have only the second token, as in a rotation.
		file = lease.File{Token: "operator",
			Pools: []lease.Pool{{Name: "shell", Title: "MCPServer shell", Tokens: []string{"new", "old"}}}}
		running = broker.New(file, broker.Options{Timing: books.Timing{HeadStart: time.Hour}})
		server := httptest.NewUnstartedServer(running)
		server.Listener = broker.Paced(server.Listener)
		server.Start()
		DeferCleanup(server.Close)
		DeferCleanup(running.Close)
		url, operator = server.URL, lease.Peer{Via: http.DefaultTransport, URL: server.URL, Token: "operator"}
		must(lease.Call[lease.PoolDemand](ctx, operator, http.MethodPut, lease.StockPath+"shell",
			lease.Stock{Revision: "1", Max: 1}))
	})

	startPod := func() {
		server := mcptest.Start(GinkgoTB(), mcptest.Sessions, mcptest.Returning("run", mcptest.Text("ran")))
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		opts := gate.Options{
			Upstream: must(gate.NewUpstream(server.URL)), Tokens: token.Fixed("old"), StateDir: GinkgoT().TempDir(),
			Leasing: &gate.Leasing{Pool: "shell", Pod: "a", Revision: "1", URL: "http://" + listener.Addr().String(),
				Broker: url},
		}
		life, stop := context.WithCancel(context.Background())
		ended := make(chan error)
		go func() { ended <- gate.Serve(life, listener, opts) }()
		DeferCleanup(func() {
			stop()
			<-ended
		})
	}
	connect := func(ctx context.Context, link, secret string, opts client.Options) (conn *client.Conn) {
		Eventually(func() (err error) {
			conn, err = client.Connect(ctx, mcpfile.Server{Type: mcpfile.HTTP, URL: link, Auth: secret}, opts,
				client.Offer{})
			return err
		}).Should(Succeed())
		DeferCleanup(conn.Close)
		return conn
	}
	demand := func(ctx context.Context, after string) (lease.Demand, error) {
		return lease.Call[lease.Demand](ctx, operator, http.MethodGet, lease.DemandPath+"?after="+after,
			lease.Nothing{})
	}
	offer := func(ctx context.Context, revision string) {
		must(lease.Call[lease.Nothing](ctx, operator, http.MethodPut, lease.CatalogPath+"shell", lease.Catalog{
			Revision: revision,
			Parts: map[string]lease.Listing{"": {
				Name:         "linux",
				Capabilities: []byte(`{"logging":{},"prompts":{},"experimental":{"dev.saucer/state":{"scope":"server"}}}`),
			}},
		}))
	}
	request := func(method, path, secret, body string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+secret)
		running.ServeHTTP(w, r)
		return w
	}
	metrics := func() string {
		w := httptest.NewRecorder()
		running.Metrics().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return w.Body.String()
	}

	DescribeTableSubtree("to a client", func(via http.RoundTripper) {
		It("lists a pod's tools, leases the pod, and queues the next holder", func(ctx context.Context) {
			startPod()
			conn := connect(ctx, url+address, "new", client.Options{Transport: via})
			Expect(conn.Stateless()).To(Equal(via == nil))
			Expect(conn.ListTools(ctx)).To(ConsistOf(ContainSubstring(`"run"`)))

			grant := must(ask[lease.Taken](ctx, conn, lease.TakeMethod, `{"holder":{"name":"ann"}}`, nil)).Grant
			pod := connect(ctx, grant.URL+"/mcp", grant.Token, client.Options{})
			Expect(ask[json.RawMessage](ctx, pod, mcp.MethodToolsCall, `{"name":"run"}`, nil)).
				To(ContainSubstring("ran"))

			waiting, giveUp := context.WithCancel(ctx)
			defer giveUp()
			reports := make(heard, 10)
			go func() {
				_, _ = ask[lease.Taken](waiting, conn, lease.TakeMethod, `{"holder":{"name":"bob"}}`, reports)
			}()
			Eventually(reports).Should(Receive(HaveSuffix("the one pod of MCPServer shell is held (pool.max is 1)")))
			Expect(must(ask[lease.List](ctx, conn, lease.ListMethod, `{}`, nil)).Leases).To(HaveLen(2))
			Expect(strings.Split(metrics(), "\n")).To(ContainElements(`saucer_pool_waiting{pool="shell"} 1`,
				`saucer_pool_pods{pool="shell",state="held"} 1`, `saucer_leases_total{pool="shell"} 1`))
			giveUp()
			Eventually(metrics).Should(ContainSubstring(`saucer_lease_wait_seconds_count{pool="shell"} 2`))

			id := `{"id":"` + grant.ID + `"}`
			must(ask[lease.Nothing](ctx, conn, lease.EndMethod, id, nil))
			Expect(ask[lease.End](ctx, conn, lease.CheckMethod, id, nil)).To(HaveField("Cause", lease.Released))
			Eventually(demand).WithArguments(ctx, "").
				Should(HaveField("Pools", HaveKeyWithValue("shell", HaveField("Spent", ConsistOf("a")))))
			Eventually(metrics).Should(ContainSubstring(`saucer_leases_ended_total{cause="released",pool="shell"} 1`))
		})

		It("repeats the server's name, and the capabilities that a router has any use for", func(ctx context.Context) {
			offer(ctx, "1")
			hello := connect(ctx, url+address, "old", client.Options{Transport: via}).Hello()
			Expect(hello.Name).To(Equal("linux"))
			Expect(hello.StateScope()).To(Equal("server"))
			Expect(hello.Capabilities).To(And(ContainSubstring("prompts"), Not(ContainSubstring("logging"))))
		})

		It("refuses a take without a holder", func(ctx context.Context) {
			offer(ctx, "1")
			conn := connect(ctx, url+address, "old", client.Options{Transport: via})
			Expect(ask[lease.Taken](ctx, conn, lease.TakeMethod, `{}`, nil)).Error().
				To(MatchError(ContainSubstring("needs a holder")))
		})
	}, Entry("without sessions", nil), Entry("with sessions", sessionsOnly{}))

	It("wants one pod for a stored catalog that lacks the server's content", func(ctx context.Context) {
		wanting := func(pods int) OmegaMatcher {
			return HaveField("Pools", HaveKeyWithValue("shell", HaveField("Wanted", pods)))
		}
		offer(ctx, "1")
		Expect(demand(ctx, "")).To(wanting(1))
		startPod()
		Eventually(demand).WithArguments(ctx, "").Should(wanting(0))
	})

	It("gets a new spec's instructions to a router that is connected", func(ctx context.Context) {
		offer(ctx, "0")
		r := routerWith(`type: http, auth: old, url: "` + url + address + `"`)
		Eventually(r.Answering).Should(BeTrue())
		must(lease.Call[lease.Nothing](ctx, operator, http.MethodPut, lease.CatalogPath+"shell",
			lease.Catalog{Revision: "1", Parts: map[string]lease.Listing{"": {Instructions: notesAdvice}}}))
		// A router that subscribes after the change hears of it at its next check, within 30 s.
		Eventually(r.Instructions, time.Minute).WithArguments(ctx, router.Caller{}, router.Computer{Agent: "Agent"}).
			Should(Equal(notesAdvice))
	})

	It("tells a subscriber of a new catalog", func(ctx context.Context) {
		offer(ctx, "0")
		conn, news := connect(ctx, url+address, "old", client.Options{}), make(heard, 10)
		go func() {
			_, _ = ask[lease.Nothing](ctx, conn, mcp.MethodSubscriptionsListen,
				`{"notifications":{"toolsListChanged":true}}`, news)
		}()
		Eventually(news).Should(Receive(ContainSubstring("acknowledged")))
		offer(ctx, "1")
		Eventually(news).Should(Receive(ContainSubstring("tools/list_changed")))
	})

	It("says why it has no tools yet, serves leases all the same, and runs no command", func() {
		post := func(method mcp.MCPMethod) *httptest.ResponseRecorder {
			body := `{"jsonrpc":"2.0","id":1,"method":"` + string(method) + `","params":{"name":"run","_meta":` +
				string(client.StatelessMeta(nil).JSON()) + `}}`
			r, w := httptest.NewRequest(http.MethodPost, address, strings.NewReader(body)), httptest.NewRecorder()
			r.Header.Set("Authorization", "Bearer new")
			r.Header.Set(mcp.HeaderMethod, string(method))
			r.Header.Set(mcp.HeaderProtocolVersion, mcp.LATEST_PROTOCOL_VERSION)
			r.Header.Set(mcp.HeaderName, "run")
			running.ServeHTTP(w, r)
			return w
		}
		Expect(post(mcp.MethodToolsList)).
			To(And(HaveHTTPStatus(503), HaveHTTPHeaderWithValue(frame.UndeliveredHeader, "true"),
				HaveHTTPBody(ContainSubstring("the tools of MCPServer shell are not known yet: a pod is starting"))))
		Expect(post(lease.ListMethod)).To(HaveHTTPBody(ContainSubstring(`"leases":[]`)))
		Expect(post(mcp.MethodToolsCall)).To(HaveHTTPBody(ContainSubstring("call it through a router")))
	})

	It("answers a wait for another demand when there is one", func(ctx context.Context) {
		before, after := must(demand(ctx, "")), make(chan lease.Demand, 1)
		go func() {
			next, _ := demand(ctx, before.Version)
			after <- next
		}()
		Consistently(after, "300ms").ShouldNot(Receive())
		offer(ctx, "1")
		Eventually(after, "20s").
			Should(Receive(HaveField("Pools", HaveKeyWithValue("shell", HaveField("Catalog", "1")))))
	})

	It("lets a new holder's command run before it asks for more pods, unless another holder waits", func(ctx context.Context) {
		startPod()
		conn := connect(ctx, url+address, "new", client.Options{})
		taken := must(ask[lease.Taken](ctx, conn, lease.TakeMethod, `{"holder":{"name":"first"}}`, nil))
		Expect(taken.Grant).NotTo(BeNil())
		Expect(must(demand(ctx, "")).Pools["shell"].Held).To(Equal(1), "an operator that knows nothing is told at once")

		after := make(chan lease.Demand, 1)
		go func() {
			next, _ := demand(ctx, "an-earlier-version")
			after <- next
		}()
		Consistently(after, "300ms").ShouldNot(Receive())
		go func() { _, _ = ask[lease.Taken](ctx, conn, lease.TakeMethod, `{"holder":{"name":"second"}}`, nil) }()
		Eventually(after).Should(Receive(HaveField("Pools", HaveKeyWithValue("shell", HaveField("Waiting", 1)))))
	})

	DescribeTable("answers", func(method, path, secret, body string, status int) {
		file.Pools = append(file.Pools, lease.Pool{Name: "desk", Tokens: []string{"desk"}})
		running.Apply(file)
		Expect(request(method, path, secret, body)).To(HaveHTTPStatus(status))
	},
		Entry("a probe without a token", "GET", "/readyz", "", "", 200),
		Entry("a router with no token", "POST", address, "", "{}", 401),
		Entry("a router with another pool's token", "POST", address, "desk", "{}", 401),
		Entry("a router whose pool is yet to come", "POST", "/saucer-pools/next/ci/mcp", "next", "{}", 503),
		Entry("a gate with another pool's token", "POST", lease.AnnouncePath, "desk", `{"pool":"shell"}`, 401),
		Entry("a gate that names no pod", "POST", lease.AnnouncePath, "new", `{"pool":"shell"}`, 400),
		Entry("a Stock with a pool's token", "PUT", lease.StockPath+"shell", "new", "{}", 401),
		Entry("a Stock for no pool", "PUT", lease.StockPath+"next", "operator", "{}", 404),
		Entry("a Catalog without a listing", "PUT", lease.CatalogPath+"shell", "operator", "{}", 400),
	)

	It("is not held up by many connections that say nothing", func(ctx context.Context) {
		for range 200 {
			DeferCleanup(must(net.Dial("tcp", strings.TrimPrefix(url, "http://"))).Close)
		}
		operator.Via = &http.Transport{DisableKeepAlives: true}
		Expect(demand(ctx, "")).To(HaveField("Pools", HaveKey("shell")))
	}, SpecTimeout(time.Minute))

	It("is neither ready nor of use once it has stopped", func() {
		running.Stop()
		Expect(request("GET", "/readyz", "", "")).To(HaveHTTPStatus(503))
		Expect(request("PUT", lease.StockPath+"shell", "operator", "{}")).To(HaveHTTPStatus(503))
	})

	It("follows its file, past a version that is broken", func() {
		path := filepath.Join(GinkgoT().TempDir(), "broker.json")
		Expect(os.WriteFile(path, []byte("{"), 0o600)).To(Succeed())
		go running.Follow(path, file)
		Consistently(metrics, "400ms").Should(ContainSubstring(`pool="shell"`))
		Expect(os.WriteFile(path, []byte(`{"token":"next","pools":[{"name":"desk","tokens":["desk"]}]}`), 0o600)).
			To(Succeed())
		Eventually(metrics).Should(And(ContainSubstring(`pool="desk"`), Not(ContainSubstring(`pool="shell"`))))
		Expect(request("GET", lease.DemandPath, "operator", "")).To(HaveHTTPStatus(401))
	})
})

var _ = DescribeTable("A file is refused", func(content, cause string) {
	path := filepath.Join(GinkgoT().TempDir(), "broker.json")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	Expect(broker.ReadFile(path)).Error().To(MatchError(ContainSubstring(cause)))
},
	Entry("without the operator's token", `{}`, `no "token"`),
	Entry("with an empty token", `{"token":"t","pools":[{"name":"a","tokens":[""]}]}`, `needs "tokens"`),
	Entry("with a name that no URL takes", `{"token":"t","pools":[{"name":"a/b","tokens":["t"]}]}`,
		"cannot name a pool"),
	Entry("with a pool twice", `{"token":"t","pools":[{"name":"a","tokens":["t"]},{"name":"a","tokens":["t"]}]}`,
		"twice"),
)
