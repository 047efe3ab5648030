package router_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcpfile/reload"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// secure puts HTTPS in front of a server, and returns the file of its certificate.
func secure(server *mcptest.Server, http2 bool) string {
	target, err := url.Parse(server.URL)
	Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	proxy.Transport, proxy.ErrorLog = &http.Transport{DisableKeepAlives: true}, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(proxy)
	front.EnableHTTP2, front.Config.ErrorLog = http2, proxy.ErrorLog
	front.StartTLS()
	DeferCleanup(front.Close)
	server.URL = front.URL + target.Path

	path := filepath.Join(GinkgoT().TempDir(), "ca.pem")
	Expect(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600)).To(Succeed())
	return path
}

var _ = Describe("An HTTP server", func() {
	DescribeTable("gets the first call after a restart, though the pooled connection is dead", func(serve starter, streams bool) {
		const restarts = 5
		server := serve(echo)
		r := ready(actions(entry("S", server, patient)))
		for range restarts {
			server.Stop()
			if streams {
				// A call that leaves before the end of its stream is seen may have run.
				Eventually(func() upstream.Phase { return r.first().State }).Should(Equal(upstream.Down))
			}
			server.Start()
			Expect(r.run("echo")).To(succeedWith(`{}`))
		}
		Expect(server.Calls()).To(HaveLen(restarts))
	},
		Entry("with sessions", starter(serve), false),
		Entry("stateless", starter(serveStateless), false),
		Entry("over SSE", starter(serveSSE), true))

	DescribeTable("with a private CA is trusted only through ca_file", func(serve starter, http2 bool) {
		server := serve(echo)
		roots := secure(server, http2)
		Expect(start(actions(entry("S", server, patient))).run("echo")).To(failWith("cannot trust", `set "ca_file"`))
		Expect(start(actions(entry("S", server, patient, "ca_file: "+roots+".gone"))).run("echo")).To(failWith(`"ca_file"`, "ca.pem.gone"))
		Expect(start(actions(entry("S", server, patient, "ca_file: "+roots))).run("echo")).To(succeedWith(`{}`))
	},
		Entry("over HTTP/1.1", starter(serve), false),
		Entry("over HTTP/2", starter(serveStateless), true),
		Entry("over SSE", starter(serveSSE), true),
	)

	It("may redirect within its origin, as to a path with a slash", func() {
		server := serve(echo)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if r.URL.Path == "/mcp" {
				http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
			}
			return r.URL.Path == "/mcp"
		})
		Expect(start(actions(entry("S", server, patient, "auth: secret"))).run("echo")).To(succeedWith(`{}`))
		Expect(server.Calls()).To(HaveExactElements(HaveField("Header", HaveKeyWithValue("Authorization", []string{"Bearer secret"}))))
	})

	It("that hangs up on a numbered stream is asked for the rest, not for the call again", func() {
		server, response := serve(echo), make(chan string, 1)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, method string) bool {
			switch {
			case method == "tools/call":
				response <- `{"jsonrpc":"2.0","error":{"code":1,"message":"the rest"}}`
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprint(w, "id: e1\nretry: 1\ndata:\n\n")
			case r.Header.Get("Last-Event-ID") == "e1":
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprintf(w, "data: %s\n\n", <-response)
			default:
				return false
			}
			return true
		})
		Expect(ready(actions(entry("S", server))).run("echo")).To(failWith("the rest"))
		Expect(response).To(BeEmpty())
	})

	It("keeps its socket between calls", func() {
		server, sockets := serveStateless(echo), sync.Map{}
		server.Intercept(func(_ http.ResponseWriter, r *http.Request, method string) bool {
			sockets.Store(r.RemoteAddr, method)
			return false
		})
		r := ready(actions(entry("S", server)))
		for range 50 {
			Expect(r.run("echo")).To(succeedWith(`{}`))
		}
		Expect(len(maps.Collect(sockets.Range))).To(BeNumerically("<", 10))
	})

	It("has its quotes of our credentials censored", func() {
		server := serve(echo)
		refuseCalls(server, 1, func(w http.ResponseWriter) { http.Error(w, "hunter2 may not", http.StatusForbidden) })
		Expect(ready(actions(entry("S", server, "auth: hunter2"))).run("echo")).To(failWith("403", "[auth] may not"))
	})

	It("shows neither the key in its path, nor a token that it quotes when it refuses the handshake", func() {
		server := serve(echo)
		server.URL += "/hunter2-0123456789-abcdef"
		server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string) bool {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(`{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"hunter2-token is not for ` + r.URL.Path + `"}}`))
			return true
		})
		r := start(actions(entry("S", server, "connect_timeout: 0.2", "headers: {Authorization: Token hunter2-token}")))
		Eventually(r.first).Should(HaveField("LastError", ContainSubstring("[Authorization] is not for /mcp/[url]")))
		server.Stop()
		Eventually(func() router.Result { return r.run("echo") }).Should(failWith("cannot connect", "/mcp/...:"))
		Expect(string(r.log.Contents())).NotTo(ContainSubstring("hunter2"))
	})
})

var _ = It("A file swapped through a link takes effect while a call runs", func() {
	tool, release := held("slow")
	old, dir := serve(tool), GinkgoT().TempDir()
	publish := func(version, text string) {
		Expect(os.Mkdir(filepath.Join(dir, version), 0o700)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, version, "mcp.yaml"), []byte(text), 0o600)).To(Succeed())
		Expect(os.Symlink(version, filepath.Join(dir, "..next"))).To(Succeed())
		Expect(os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data"))).To(Succeed())
	}
	publish("..1", actions(entry("Old", old)))
	Expect(os.Symlink("..data/mcp.yaml", filepath.Join(dir, "mcp.yaml"))).To(Succeed())
	watcher, _, err := reload.Open(context.Background(), filepath.Join(dir, "mcp.yaml"))
	Expect(err).NotTo(HaveOccurred())
	r := ready(actions(entry("Old", old)))
	ctx, stop := context.WithCancel(context.Background())
	DeferCleanup(stop)
	go func() {
		defer watcher.Close()
		watcher.Run(ctx, r.Apply)
	}()

	result := r.begin("slow")
	Eventually(old.Calls).Should(HaveLen(1))
	publish("..2", actions(entry("New", serve(echo))))
	Expect(os.RemoveAll(filepath.Join(dir, "..1"))).To(Succeed())
	Eventually(func() router.Result { return r.run("echo") }).Should(succeedWith(`{}`))
	release()
	Eventually(result).Should(Receive(succeedWith(`"released"`)))
})
