package mcpdoor_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router"
)

var web = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}}

// way is a transport in an era.
type way struct {
	transport string
	stateless bool
}

var (
	withSession = way{"http", false}
	stateless   = way{"http", true}
	ways        = []TableEntry{
		Entry("over HTTP with a session", withSession),
		Entry("over stateless HTTP", stateless),
		Entry("over SSE", way{"sse", false}),
		Entry("over stdio with a session", way{"stdio", false}),
		Entry("over stateless stdio", way{"stdio", true}),
	}
)

type message struct {
	ID             int
	Method         string
	Params, Result json.RawMessage
	Error          struct {
		Code    int
		Message string
	}
}

// client speaks MCP by hand, so that it sees the bytes.
type client struct {
	way
	url    string
	header http.Header
	stdin  io.WriteCloser
	life   context.Context
	hangUp context.CancelFunc
	lastID int
	abort  map[int]context.CancelFunc

	mu    sync.Mutex
	inbox []message
}

func (d door) connect(w way) *client {
	GinkgoHelper()
	return d.connectAs(w, "")
}

func (d door) connectAs(w way, lease string) *client {
	GinkgoHelper()
	query := ""
	if lease != "" {
		query = "?lease=" + lease
	}
	if d.listing != "" {
		query = "?tools=" + string(d.listing)
	}
	c := &client{way: w, url: d.url + "/mcp/A" + query, header: http.Header{}, abort: map[int]context.CancelFunc{}}
	c.header.Set("Accept", "application/json, text/event-stream")
	if d.bearer != "" {
		c.header.Set("Authorization", "Bearer "+d.bearer)
	}
	c.life, c.hangUp = context.WithCancel(context.Background())
	DeferCleanup(c.hangUp)
	switch w.transport {
	case "stdio":
		in, stdin := io.Pipe()
		stdout, out := io.Pipe()
		c.stdin = stdin
		context.AfterFunc(c.life, func() { stdin.Close() })
		go func() {
			out.CloseWithError(d.listing.ServeStdio(d.Router, d.plan, router.Computer{Agent: "A", Lease: lease}, in, out))
		}()
		go c.read(stdout)
	case "sse":
		c.url = d.url + "/sse/A" + query
		go c.read(c.do(http.MethodGet, "").Body) //nolint:bodyclose // read closes it.
		c.url = d.url + string(c.notification("endpoint").Params)
	}
	if !w.stateless {
		id := c.begin("initialize", `"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}}`)
		Expect(string(c.reply(id).Result)).To(ContainSubstring(`"protocolVersion":"2025-11-25"`))
		c.header.Set("Mcp-Protocol-Version", "2025-11-25")
		c.notify("initialized", "")
	}
	return c
}

func (c *client) read(stream io.ReadCloser) {
	defer stream.Close()
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		var m message
		line := strings.TrimPrefix(lines.Text(), "data: ")
		if strings.HasPrefix(line, "/") {
			m = message{Method: "notifications/endpoint", Params: []byte(line)}
		} else if json.Unmarshal([]byte(line), &m) != nil {
			continue
		}
		c.mu.Lock()
		c.inbox = append(c.inbox, m)
		c.mu.Unlock()
	}
}

func (c *client) newRequest(ctx context.Context, method, body string) *http.Request {
	request, err := http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.Header = c.header.Clone()
	return request
}

func (c *client) do(method, body string) *http.Response {
	GinkgoHelper()
	response, err := web.Do(c.newRequest(c.life, method, body))
	Expect(err).NotTo(HaveOccurred())
	return response
}

func (c *client) status(method, body string) int {
	GinkgoHelper()
	response := c.do(method, body)
	defer response.Body.Close()
	return response.StatusCode
}

func (c *client) notify(method, params string) {
	GinkgoHelper()
	if body := fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/%s","params":{%s}}`, method, params); c.stdin != nil {
		Expect(fmt.Fprintln(c.stdin, body)).Error().NotTo(HaveOccurred())
	} else {
		Expect(c.status(http.MethodPost, body)).To(Equal(http.StatusAccepted))
	}
}

// begin sends a request with these members as its params, and returns its id.
func (c *client) begin(method string, params ...string) int {
	GinkgoHelper()
	c.lastID++
	meta := `"progressToken":"mine"`
	if c.stateless {
		meta += `,"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
		c.header.Set("Mcp-Protocol-Version", "2026-07-28")
		c.header.Set("Mcp-Method", method)
	}
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, c.lastID, method, strings.Join(append(params, `"_meta":{`+meta+`}`), ","))
	switch {
	case c.stdin != nil:
		Expect(fmt.Fprintln(c.stdin, body)).Error().NotTo(HaveOccurred())
	case method == "initialize":
		response := c.do(http.MethodPost, body) //nolint:bodyclose // read closes it.
		c.header.Set("Mcp-Session-Id", response.Header.Get("Mcp-Session-Id"))
		c.read(response.Body)
	default:
		ctx, abort := context.WithCancel(c.life)
		c.abort[c.lastID] = abort
		go func(request *http.Request) {
			if response, err := web.Do(request); err == nil { //nolint:bodyclose // read closes it.
				c.read(response.Body)
			}
		}(c.newRequest(ctx, http.MethodPost, body))
	}
	return c.lastID
}

func (c *client) await(wanted func(message) bool) (m message) {
	GinkgoHelper()
	Eventually(func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.IndexFunc(c.inbox, wanted)
		if i >= 0 {
			m = c.inbox[i]
			c.inbox = slices.Delete(c.inbox, i, i+1)
		}
		return i >= 0
	}).Should(BeTrue(), "the message did not arrive")
	return m
}

func (c *client) reply(id int) message {
	GinkgoHelper()
	return c.await(func(m message) bool { return m.ID == id && m.Method == "" })
}

func (c *client) notification(method string) message {
	GinkgoHelper()
	return c.await(func(m message) bool { return m.Method == "notifications/"+method })
}

func (c *client) beginCall(tool, arguments string) int {
	GinkgoHelper()
	c.header.Set("Mcp-Name", tool)
	defer c.header.Del("Mcp-Name")
	return c.begin("tools/call", `"name":`+strconv.Quote(tool), `"arguments":`+arguments)
}

// call returns the result as JSON, or else the error's code and message.
func (c *client) call(tool, arguments string) string {
	GinkgoHelper()
	m := c.reply(c.beginCall(tool, arguments))
	if m.Result == nil {
		return fmt.Sprint(m.Error.Code, " ", m.Error.Message)
	}
	return string(m.Result)
}

func (c *client) list() json.RawMessage {
	GinkgoHelper()
	return c.reply(c.begin("tools/list")).Result
}

func (c *client) names() (names []string) {
	GinkgoHelper()
	var result struct{ Tools []struct{ Name string } }
	Expect(json.Unmarshal(c.list(), &result)).To(Succeed())
	for _, tool := range result.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func (c *client) cancel(id int) {
	GinkgoHelper()
	if c.way == stateless {
		c.abort[id]()
	} else {
		c.notify("cancelled", `"requestId":`+strconv.Itoa(id))
	}
}

// listen asks to hear of changes to the tools.
func (c *client) listen() {
	GinkgoHelper()
	if c.stateless {
		c.begin("subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
		c.notification("subscriptions/acknowledged")
	} else if c.way == withSession {
		go c.read(c.do(http.MethodGet, "").Body) //nolint:bodyclose // read closes it.
	}
}

func (c *client) leave() {
	GinkgoHelper()
	if c.transport == "http" {
		Expect(c.status(http.MethodDelete, "")).To(Equal(http.StatusOK))
	}
	c.hangUp()
}
