//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

// front stands before a recorder's MCP server, and causes the faults that need HTTP.
type front struct {
	*recorder
	mcp  *mcptest.Server
	tool mcptest.Tool
	// tokenFile is empty behind a gate, which checks the token itself.
	tokenFile string

	// struck has the actions that have met their fault, and ran those that ran and are to get a status.
	struck, ran sync.Map
	// failing is the number of listings that are still to fail.
	failing atomic.Int32
}

// message is a JSON-RPC request.
type message struct {
	ID     json.RawMessage
	Method string
	Params struct{ Arguments action }
}

func serveHTTP(r *recorder, s subject, dir string) {
	f := &front{recorder: r, tokenFile: tokenFile(dir, s.name)}
	f.tool = mcptest.Tool{Name: "act", Run: f.run}
	switch s.transport {
	case sse:
		f.mcp = mcptest.StartSSE(wholeProcess{}, f.tool)
	case statelessHTTP:
		f.mcp = mcptest.Start(wholeProcess{}, mcptest.Stateless, f.tool)
	default:
		f.mcp = mcptest.Start(wholeProcess{}, mcptest.Sessions, f.tool)
	}
	if s.gated {
		f.tokenFile = ""
	}
	if s.leased {
		f.serveDevice(dir)
	}
	fmt.Printf("address=%s\n", httptest.NewServer(f).Listener.Addr())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func credentialsIn(header http.Header) []string {
	return []string{strings.TrimPrefix(header.Get("Authorization"), "Bearer "), header.Get(keyHeader)}
}

func (f *front) run(_ context.Context, call mcptest.Call) string {
	var a action
	if err := json.Unmarshal(call.Arguments, &a); err != nil {
		log.Fatal(err)
	}
	result, err := f.act(a, call.Header.Get("Mcp-Session-Id"), credentialsIn(call.Header))
	if a.Status != 0 {
		f.ran.Store(a.Number, true)
	}
	if a.Fault == failListing {
		f.failing.Store(2)
		f.mcp.SetTools(f.tool)
	}
	if err != nil {
		return fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"isError":true}`, encode(err.Error()))
	}
	return fmt.Sprintf(`{"content":[],"structuredContent":%s}`, result)
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	var m message
	_ = json.Unmarshal(body, &m) // A GET has no body.

	switch a := m.Params.Arguments; {
	case !f.accepts(r):
		http.Error(w, "wrong token: "+quote(credentialsIn(r.Header)), http.StatusUnauthorized)
	case m.Method == "tools/list" && f.failing.Load() > 0:
		f.note(failListing, 0)
		status := []int{http.StatusOK, http.StatusInternalServerError}[f.failing.Add(-1)&1]
		writeError(w, status, m.ID, "no list: "+quote(credentialsIn(r.Header)))
	case a.Fault == rateLimit && f.firstTime(a):
		w.Header().Set("Retry-After", "1")
		http.Error(w, "slow down", http.StatusTooManyRequests)
	case a.Fault == forgetSession && f.firstTime(a):
		f.mcp.ForgetSessions()
		f.mcp.ServeHTTP(w, r)
	case a.Fault == statusWithID, a.Fault == statusEmpty, a.Fault == statusHTML, a.Fault == echoInError:
		f.replaceAnswer(w, r, m)
	default:
		f.mcp.ServeHTTP(w, r)
	}
}

func (f *front) accepts(r *http.Request) bool {
	if f.tokenFile == "" {
		return true
	}
	token, err := os.ReadFile(f.tokenFile)
	return err == nil && r.Header.Get("Authorization") == "Bearer "+string(token)
}

// firstTime lets a fault strike an action once, since a router may rightly send that action again.
func (f *front) firstTime(a action) bool {
	_, struck := f.struck.LoadOrStore(a.Number, true)
	if !struck {
		f.note(a.Fault, a.Number)
	}
	return !struck
}

// replaceAnswer lets the action run, and then answers as its fault says.
func (f *front) replaceAnswer(w http.ResponseWriter, r *http.Request, m message) {
	a, answer := m.Params.Arguments, httptest.NewRecorder()
	f.mcp.ServeHTTP(answer, r)
	if answer.Code >= http.StatusBadRequest {
		// The session is gone, so nothing ran.
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
		return
	}
	// An SSE server runs the action after it has accepted the message.
	for _, ran := f.ran.LoadAndDelete(a.Number); !ran; _, ran = f.ran.LoadAndDelete(a.Number) {
		time.Sleep(time.Millisecond)
	}

	quoted := quote(credentialsIn(r.Header))
	if a.Fault == echoInError {
		writeError(w, http.StatusOK, m.ID, ToolFailed+": "+quoted)
		return
	}
	f.note(a.Fault, a.Number)
	switch {
	case a.Status < http.StatusBadRequest:
		w.Header().Set("Location", strings.TrimSuffix("/mcp/?"+r.URL.RawQuery, "?"))
	case a.Status == http.StatusServiceUnavailable, a.Status == http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	switch a.Fault {
	case statusWithID:
		writeError(w, a.Status, m.ID, ToolFailed+" in this session: "+quoted)
	case statusHTML:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(a.Status)
		fmt.Fprintf(w, "<html><h1>%s</h1><p>%s %s</p></html>",
			http.StatusText(a.Status), notUTF8, html.EscapeString(quoted))
	default:
		w.WriteHeader(a.Status)
	}
}

func writeError(w http.ResponseWriter, status int, id json.RawMessage, text string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":%s,"data":%[2]s}}`, id, encode(text))
}

// wholeProcess is a test that lasts as long as the process.
type wholeProcess struct{ testing.TB }

func (wholeProcess) Cleanup(func())           {}
func (wholeProcess) Context() context.Context { return context.Background() }
func (wholeProcess) Fatal(args ...any)        { log.Fatal(args...) }
