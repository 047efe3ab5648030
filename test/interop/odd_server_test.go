//go:build interop

package interop_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	"github.com/tidwall/gjson"
)

const oddSecret = "the-credential-of-an-odd-server"

// oddServer is an ordinary server with sessions and one tool, unless its quirk answers first.
type oddServer struct {
	*httptest.Server
	quirk quirk
	// elsewhere is another origin, without TLS, and leaks counts the credentials that it got.
	elsewhere string
	leaks     atomic.Int32
	// gated is true where a gate checks the credential in its place.
	gated atomic.Bool
	// pushed are the messages for the stream that a GET holds.
	pushed chan string
	// turn, session and flag are for quirks that need a memory.
	turn, session atomic.Int32
	flag          atomic.Bool

	mu sync.Mutex
	// ran has the number of each call that has run.
	ran []string
}

// visit is one HTTP request.
type visit struct {
	*oddServer
	w       http.ResponseWriter
	r       *http.Request
	message gjson.Result
	// method is the MCP method of a POST, and else the HTTP method.
	method string
}

func startOdd(q quirk) *oddServer {
	s := &oddServer{quirk: q, pushed: make(chan string, 64)}
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header["Authorization"] != nil || r.Header["Cookie"] != nil {
			s.leaks.Add(1)
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	s.elsewhere, s.Server = elsewhere.URL, httptest.NewUnstartedServer(s)
	if q.tls {
		s.StartTLS()
	} else {
		s.Start()
	}
	DeferCleanup(func() {
		s.CloseClientConnections()
		s.Close()
		elsewhere.Close()
	})
	return s
}

func (s *oddServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	v := visit{oddServer: s, w: w, r: r, message: gjson.ParseBytes(body)}
	v.method = cmp.Or(v.message.Get("method").Str, r.Method)
	switch {
	case r.Header.Get("Authorization") != "Bearer "+oddSecret && !s.gated.Load():
		v.send(http.StatusUnauthorized, "", "")
	case s.quirk.answers != nil && s.quirk.answers(v):
	case s.quirk.announces != "":
		v.overSSE()
	case v.method == "initialize":
		w.Header().Set("Mcp-Session-Id", v.sessionID())
		v.json(v.response())
	case r.Method != http.MethodPost:
		v.send(http.StatusMethodNotAllowed, "", "")
	case r.Header.Get("Mcp-Session-Id") == "":
		v.send(http.StatusBadRequest, "", "")
	case v.forgotten():
		v.send(http.StatusNotFound, "", "")
	case v.isRequest():
		v.json(v.response())
	default:
		v.send(http.StatusAccepted, "", "")
	}
}

// overSSE serves the older transport under /app.
func (v visit) overSSE() bool {
	switch v.r.Method + " " + v.r.URL.Path {
	case "GET /app/sse":
		endpoint := strings.Replace(v.quirk.announces, "ELSEWHERE", v.elsewhere, 1)
		return v.hold("event: endpoint\ndata: " + endpoint + "?session=1\n\n")
	case "POST /app/messages":
		if v.isRequest() {
			v.pushed <- v.response()
		}
		return v.send(http.StatusAccepted, "", "Accepted")
	case "POST /app/sse":
		return v.send(http.StatusMethodNotAllowed, "", "")
	}
	return v.send(http.StatusNotFound, "text/plain", "Not Found")
}

func (v visit) sessionID() string { return fmt.Sprint("s", v.session.Load()) }

func (v visit) forgotten() bool {
	id := v.r.Header.Get("Mcp-Session-Id")
	return id != "" && id != v.sessionID()
}

func (v visit) isRequest() bool { return v.message.Get("id").Exists() }

func (v visit) isKnown() bool {
	return !v.isRequest() || slices.Contains([]string{"initialize", "tools/list", "tools/call"}, v.method)
}

const (
	oddHello = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"odd","version":"1"}}`
	oddTools = `"tools":[{"name":"go","inputSchema":{"type":"object"}}]`
)

// response runs the request.
func (v visit) response() string {
	switch v.method {
	case "initialize":
		return v.result(oddHello)
	case "tools/list":
		return v.result("{" + oddTools + "}")
	case "tools/call":
		n := v.message.Get("params.arguments.n").Raw
		v.mu.Lock()
		defer v.mu.Unlock()
		v.ran = append(v.ran, n)
		return v.result(`{"content":[{"type":"text","text":"done ` + n + `"}]}`)
	}
	return v.refusal(-32601, "Method not found")
}

func (v visit) result(value string) string {
	return `{"jsonrpc":"2.0","id":` + v.message.Get("id").Raw + `,"result":` + value + `}`
}

func (v visit) refusal(code int, text string) string {
	id := cmp.Or(v.message.Get("id").Raw, "null")
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, id, code, text)
}

// send, like all that answers, returns true. headers are names and values in turn.
func (v visit) send(status int, kind, body string, headers ...string) bool {
	if v.method == "initialize" && status == http.StatusOK && !v.quirk.ownSessions {
		v.w.Header().Set("Mcp-Session-Id", v.sessionID())
	}
	v.w.Header()["Content-Type"] = nil
	if kind != "" {
		v.w.Header().Set("Content-Type", kind)
	}
	for pair := range slices.Chunk(headers, 2) {
		v.w.Header().Set(pair[0], pair[1])
	}
	v.w.WriteHeader(status)
	_, _ = io.WriteString(v.w, body)
	return true
}

func (v visit) json(body string, headers ...string) bool {
	return v.send(http.StatusOK, "application/json", body, headers...)
}

func (v visit) events(text string) bool {
	v.send(http.StatusOK, "text/event-stream", text)
	_ = http.NewResponseController(v.w).Flush()
	return true
}

func (v visit) hang() bool {
	<-v.r.Context().Done()
	return true
}

// hold sends the pushed messages for as long as the client listens.
func (v visit) hold(first string) bool {
	v.events(first)
	for {
		select {
		case message := <-v.pushed:
			_, _ = io.WriteString(v.w, "data: "+message+"\n\n")
			_ = http.NewResponseController(v.w).Flush()
		case <-v.r.Context().Done():
			return true
		}
	}
}

func (s *oddServer) runs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.ran)
}
