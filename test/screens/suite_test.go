// Package screens_test follows screens, takeovers and jobs from a router's routes, through real gates and brokers,
// to real servers.
package screens_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/saucer-mcp/saucer/internal/door/watchdoor"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/activity"
	"github.com/saucer-mcp/saucer/internal/router/observe"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// childVariable has the entry of a router that runs in a process of its own, to be killed.
const childVariable = "SCREENS_TEST_ROUTER"

func TestMain(m *testing.M) {
	keys := os.Getenv(childVariable)
	if keys == "" {
		m.Run()
		return
	}
	file, err := mcpfile.Parse("mcp.yaml", []byte(fileWith(keys)))
	if err != nil {
		panic(err)
	}
	rt := router.New(file, router.Options{Observer: observe.New(os.Stderr)})
	fmt.Println(httptest.NewServer(watchdoor.Handler(rt, watchdoor.Options{})).URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestScreens(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "Screens")
}

var _ = BeforeEach(mcptest.ForbidLeaks)

func fileWith(keys string) string {
	return "Agent: {default: {action: [{namespace: desk, connect_timeout: 30s, " + keys + "}]}}"
}

func parse(keys string) *mcpfile.File {
	GinkgoHelper()
	file, err := mcpfile.Parse("mcp.yaml", []byte(fileWith(keys)))
	Expect(err).NotTo(HaveOccurred())
	return file
}

// granting returns a policy with four callers.
func granting(console string) *policy.Policy {
	GinkgoHelper()
	text := []byte("console: {" + console + "}\ncallers:\n")
	for _, name := range []string{"alice", "bob", "viewer", "pilot"} {
		text = fmt.Appendf(text, "- {name: %s, token: the-long-token-of-%[1]s}\n", name)
	}
	parsed, err := policy.Parse("policy.yaml", text)
	Expect(err).NotTo(HaveOccurred())
	return parsed
}

func usualGrants() router.Options {
	return router.Options{Policy: granting("watch: [viewer], takeOver: [pilot]")}
}

// site is a router as one caller sees it.
type site struct {
	*router.Router
	url, caller, viewer string
	// records has the audit and the log.
	records *gbytes.Buffer
	drain   func()
}

func start(keys string, opts router.Options) site {
	GinkgoHelper()
	s := site{records: gbytes.NewBuffer()}
	observer := observe.New(s.records)
	opts.Observer, opts.Contents = observer, true
	opts.Log = slog.New(slog.NewTextHandler(s.records, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s.Router = router.New(parse(keys), opts)
	accepting, drain := context.WithCancel(context.Background())
	door := watchdoor.Handler(s.Router, watchdoor.Options{Accepting: accepting})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		door.ServeHTTP(w, r.WithContext(policy.WithIdentity(r.Context(), identityOf(r.Header.Get("Caller")))))
	}))
	s.url, s.drain = server.URL, drain
	DeferCleanup(func() {
		drain()
		server.Close()
		s.Close()
		observer.Close()
	})
	Eventually(s.Answering).Should(BeTrue())
	return s
}

func identityOf(name string) policy.Identity {
	if name == "" {
		return policy.Identity{}
	}
	return policy.Identity{Name: name, Proof: policy.ByToken, Subject: name}
}

func (s site) as(caller string) site {
	s.caller = caller
	return s
}

func (s site) header() http.Header {
	return http.Header{"Caller": {s.caller}, watch.ViewerHeader: {s.viewer}}
}

func (s site) recorded() string { return string(s.records.Contents()) }

func (s site) request(lease, tool, arguments string) router.Request {
	return router.Request{
		Caller: router.Caller{Identity: identityOf(s.caller)}, Computer: router.Computer{Agent: "Agent", Lease: lease},
		Method: "tools/call", Command: router.Command{ToolName: tool, Parameters: json.RawMessage(arguments)},
	}
}

func (s site) run(lease, tool string) router.Outcome {
	return s.Do(context.Background(), s.request(lease, tool, "{}"))
}

// use runs a command, and returns the width of the screen that it ran on.
func (s site) use(lease string) int {
	GinkgoHelper()
	outcome := s.run(lease, "screen_capture")
	Expect(outcome.Error).To(BeEmpty())
	var result struct{ Content []struct{ Text json.Number } }
	Expect(json.Unmarshal(outcome.Value, &result)).To(Succeed())
	width, err := result.Content[0].Text.Int64()
	Expect(err).NotTo(HaveOccurred())
	return int(width)
}

// act starts an action, and returns what it is told meanwhile, and its outcome.
func (s site) act(tool string) (<-chan string, <-chan router.Outcome) {
	told, outcome := make(chan string, 100), make(chan router.Outcome, 1)
	request := s.request("", tool, "{}")
	request.Client.Progress = func(report router.Progress) { told <- report.Message }
	go func() { outcome <- s.Do(context.Background(), request) }()
	return told, outcome
}

func (s site) leases() []router.LeaseStatus {
	GinkgoHelper()
	listed, err := s.LeasesOf(context.Background(), router.Caller{Identity: identityOf(s.caller)})
	Expect(err).NotTo(HaveOccurred())
	return listed
}

func (s site) commands() []activity.Command {
	reader := s.Activity().Follow(activity.Viewer{All: true})
	defer reader.Close()
	commands, _ := reader.Read()
	return commands
}

type reply struct {
	Status int
	Header http.Header
	Body   string
	// Width is that of a picture.
	Width int
}

func open(ctx context.Context, method, url, body string, header http.Header) *http.Response {
	GinkgoHelper()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.Header = header
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	Expect(err).NotTo(HaveOccurred())
	return response
}

func send(ctx context.Context, method, url, body string, header http.Header) reply {
	GinkgoHelper()
	response := open(ctx, method, url, body, header)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	got := reply{Status: response.StatusCode, Header: response.Header, Body: string(data)}
	if picture, _, err := image.DecodeConfig(strings.NewReader(got.Body)); err == nil {
		got.Width, got.Body = picture.Width, ""
	}
	return got
}

func (s site) ask(method, path, body string) reply {
	GinkgoHelper()
	return send(context.Background(), method, s.url+path, body, s.header())
}

func (s site) screen(query string) reply {
	GinkgoHelper()
	return s.ask(http.MethodGet, "/v1/screens/Agent/desk?"+query, "")
}

func (s site) tryTakeover(query string) reply {
	GinkgoHelper()
	return s.ask(http.MethodPost, "/v1/takeovers/Agent/desk?"+query, "")
}

func showing(width int) OmegaMatcher { return And(HaveField("Status", 200), HaveField("Width", width)) }

func answering(status int, text string) OmegaMatcher {
	return And(HaveField("Status", status), HaveField("Body", ContainSubstring(text)))
}

type takeover struct {
	id string
	// ended gets the data of the event of that name.
	ended    <-chan string
	handBack func()
}

func (s site) takeOver(query string) takeover {
	GinkgoHelper()
	ctx, handBack := context.WithCancel(context.Background())
	DeferCleanup(handBack)
	//nolint:bodyclose // The goroutine does.
	response := open(ctx, http.MethodPost, s.url+"/v1/takeovers/Agent/desk?"+query, "", s.header())
	Expect(response).To(HaveHTTPStatus(http.StatusOK))
	events := make(chan string, 2)
	go func() {
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if data, found := strings.CutPrefix(lines.Text(), "data: "); found {
				events <- data
			}
		}
	}()
	var data string
	Eventually(events).Should(Receive(&data))
	var taken struct{ ID string }
	Expect(json.Unmarshal([]byte(data), &taken)).To(Succeed())
	Expect(taken.ID).NotTo(BeEmpty(), data)
	return takeover{id: taken.ID, ended: events, handBack: handBack}
}

func (s site) typeInto(t takeover, text string) reply {
	GinkgoHelper()
	return s.ask(http.MethodPost, "/v1/takeovers/"+t.id, fmt.Sprintf(`{"events":[{"type":"text","text":%q}]}`, text))
}
