package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/secure"
)

const (
	revision = "2025-11-25"
	// The fleet is the echo server under many paths. Its last server has the tool that is called.
	fleetServers, toolsPerServer = 100, 100
)

// serve says on stdout where it listens.
func serve(address string, handler http.Handler, secured *tls.Config) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	if secured != nil {
		listener = tls.NewListener(listener, secured)
	}
	fmt.Printf("%s://%s\n", secure.Scheme(secured != nil), listener.Addr())
	return (&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}).Serve(listener)
}

// serveProxy is the baseline. It keeps a connection for each caller, and parses nothing. Tuned, it
// also reuses its buffers, and collects garbage as seldom as the router does. With a secret it is one of a pair:
// the one that speaks TLS to its origin, or else the one that serves it.
func serveProxy(origin string, tuned bool, secret string) error {
	target, err := url.Parse(origin)
	if err != nil {
		return err
	}
	via := &http.Transport{MaxIdleConnsPerHost: 2 * callers, DisableCompression: true}
	if socket := target.Path; target.Scheme == "unix" {
		via.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}
		target = &url.URL{Scheme: "http", Host: "localhost"}
	}
	var secured *tls.Config
	if target.Scheme == "https" {
		via.DialTLSContext = secure.Dial(nil, "localhost", secure.File(filepath.Join(secret, caFile)))
	} else if secret != "" {
		if secured, err = secure.FromFiles(filepath.Join(secret, certFile), filepath.Join(secret, keyFile)); err != nil {
			return err
		}
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = via
	if tuned {
		proxy.BufferPool = &bufferPool{sync.Pool{New: func() any { return new(copyBuffer) }}}
		defer runtime.KeepAlive(make([]byte, 4<<20))
	}
	return serve("127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise the server closes the request's body at the reply's first byte, and now and then that
		// breaks the connection on which the rest of the reply is coming.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
		_ = r.Body.Close()
	}), secured)
}

type copyBuffer = [32 << 10]byte

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte       { return p.pool.Get().(*copyBuffer)[:] }
func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*copyBuffer)(buffer)) }

// arguments ask for Text, followed by Pad bytes of padding.
type arguments struct {
	Text string `json:"text"`
	Pad  int    `json:"pad"`
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type toolResult struct {
	Content []block `json:"content"`
	IsError bool    `json:"isError,omitempty"`
}

type response[Result toolResult | json.RawMessage] struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  Result          `json:"result"`
}

// padding looks like base64, as most large results do.
var padding = strings.Repeat("iVBORw0KGgoAAAANSUhEUg+/9z8xQ2Lm", largeBytes/32)

func echoServer() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mcp", echo)
	mux.HandleFunc("POST /fleet/{server}", echo)
	mux.HandleFunc("POST /catalogue/{size}", echo)
	mux.HandleFunc("POST /payloads", carry)
	return mux
}

func echo(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments arguments }
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	asked := request.Params.Arguments
	if err != nil || asked.Pad < 0 || asked.Pad > len(padding) {
		http.Error(w, "not a request to the echo server", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// A reply that does not arrive fails the caller's check.
	answer := func(result string) {
		_ = json.NewEncoder(w).Encode(response[json.RawMessage]{"2.0", request.ID, json.RawMessage(result)})
	}
	switch {
	case request.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case request.Method == "tools/call":
		_ = json.NewEncoder(w).Encode(response[toolResult]{"2.0", request.ID, toolResult{Content: []block{{"text", asked.Text + padding[:asked.Pad]}}}})
	case request.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", "echo")
		answer(`{"protocolVersion":"` + revision + `","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`)
	case request.Method == "tools/list" && r.PathValue("size") != "":
		size, _ := strconv.Atoi(r.PathValue("size"))
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":`, request.ID)
		_, _ = w.Write(catalogueOf(size))
		fmt.Fprint(w, "}")
	case request.Method == "tools/list":
		answer(`{"tools":[` + toolsOf(r.PathValue("server")) + `]}`)
	case request.Method == "ping":
		answer("{}")
	default:
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, request.ID)
	}
}

func toolsOf(server string) string {
	const rest = `"description":"Returns its text.","inputSchema":{"type":"object","properties":{"text":{"type":"string"},"pad":{"type":"integer"}}}`
	if server == "" {
		return `{"name":"echo",` + rest + `}`
	}
	tools := make([]string, toolsPerServer)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name":"echo_%s_%d",%s}`, server, i+1, rest)
	}
	return strings.Join(tools, ",")
}
