package toolkit_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// disguised makes loopback connections seem to come from another address.
type disguised struct {
	net.Listener
	peer string
}

type disguisedConn struct {
	net.Conn
	peer string
}

func (d disguised) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	return disguisedConn{conn, d.peer}, err
}

func (d disguisedConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(d.peer), Port: 1} }

var _ = Describe("The key as an argument", func() {
	const (
		key  = "the-right-key"
		list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	)
	var ran atomic.Int32
	withKey := callMessage(`{"path":"a","api_key":"` + key + `"}`)
	at := func(listener *toolkit.Listener) *served {
		ran.Store(0)
		return serve(toolkit.Service{TakesKeyArgument: true, All: serverOf(func(ctx context.Context, args listArgs) (listArgs, error) {
			ran.Add(1)
			return echo(ctx, args)
		}, toolkit.KeyArgument)}, listener, time.Hour)
	}
	from := func(peer string) *served {
		listener, err := toolkit.ListenTCP(context.Background(), "127.0.0.1:0", token.Fixed(key))
		Expect(err).NotTo(HaveOccurred())
		listener.Listener = disguised{listener.Listener, peer}
		return at(listener)
	}
	body := func(caller *served, message string) string {
		response, err := caller.post("/mcp", message)
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		Expect(err).NotTo(HaveOccurred())
		return string(text)
	}

	It("is no way to a transfer, which needs the bearer token", func() {
		listener, err := toolkit.ListenTCP(context.Background(), "127.0.0.1:0", token.Fixed(key))
		Expect(err).NotTo(HaveOccurred())
		files := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) })
		all := toolkit.NewServer("test", "", toolkit.KeepsFiles(toolkit.NoState, files))
		caller := serve(toolkit.Service{TakesKeyArgument: true, All: all}, listener, time.Hour)
		Expect(body(caller, initialize)).To(And(ContainSubstring("serverInfo"), Not(ContainSubstring(transfer.Capability))))

		request, err := http.NewRequest(http.MethodPut, "http://"+listener.Addr().String()+"/mcp", nil)
		Expect(err).NotTo(HaveOccurred())
		request.Header.Set(transfer.PathHeader, "file")
		Expect(http.DefaultClient.Do(request)).To(HaveHTTPStatus(http.StatusUnauthorized))
		request.Header.Set("Authorization", "Bearer "+key)
		Expect(http.DefaultClient.Do(request)).To(HaveHTTPStatus(http.StatusCreated))
	})

	It("is no way to watch, which needs the bearer token", func() {
		caller := from("127.0.0.1")
		caller.host = "localhost"
		caller.header.Set(watch.Header, string(watch.Jobs))
		caller.answers("/mcp", "", http.StatusUnauthorized, "")
		caller.header.Set("Authorization", "Bearer "+key)
		caller.answers("/mcp", "", http.StatusNotImplemented, "does not offer")
	})

	DescribeTable("serves a caller on loopback", func(peer, host string) {
		caller := from(peer)
		caller.host = host
		caller.answers("/mcp", initialize, http.StatusOK, "serverInfo")
		caller.answers("/mcp", list, http.StatusOK, `"required":["path","api_key"]`)
		caller.answers("/mcp", list, http.StatusOK, `"api_key":{"type":"string"`)
		caller.answers("/mcp", withKey, http.StatusOK, `"structuredContent":{"path":"a","depth":3}`)
	},
		Entry(nil, "127.0.0.1", "localhost:8010"),
		Entry(nil, "127.0.0.1", "127.0.0.1"),
		Entry(nil, "::1", "[::1]:8010"),
	)

	It("runs nothing without the right key, also after a right one, and repeats no key", func() {
		log := gbytes.NewBuffer()
		DeferCleanup(slog.SetDefault, slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		caller := from("127.0.0.1")
		caller.answers("/mcp", initialize, http.StatusOK, "serverInfo")
		Expect(body(caller, withKey)).NotTo(ContainSubstring(key))
		for _, arguments := range []string{
			`{"path":"a"}`, `null`, `["` + key + `"]`, `{"path":"a","api_key":""}`, `{"path":"a","api_key":null}`,
			`{"path":"a","api_key":["` + key + `"]}`, `{"path":"a","api_key":"` + key + `2"}`, `{"path":"a","API_KEY":"` + key + `"}`,
		} {
			Expect(body(caller, callMessage(arguments))).To(And(
				ContainSubstring("is missing or wrong"), ContainSubstring(`"isError":true`), Not(ContainSubstring(key))), arguments)
		}
		Expect(body(caller, withKey[:len(withKey)-1])).NotTo(ContainSubstring(key))
		Expect(ran.Load()).To(BeEquivalentTo(1))
		Expect(string(log.Contents())).NotTo(ContainSubstring(key))
	})

	DescribeTable("refuses, even with the key,", func(peer, host, header, value string, status int) {
		caller := from(peer)
		if caller.host = host; header != "" {
			caller.header.Set(header, value)
		}
		caller.answers("/mcp", initialize, status, "")
		caller.answers("/mcp", withKey, status, "")
		Expect(ran.Load()).To(BeZero())
	},
		Entry("another machine", "192.0.2.1", "localhost", "", "", http.StatusUnauthorized),
		Entry("a proxy", "127.0.0.1", "localhost", "X-Forwarded-For", "192.0.2.1", http.StatusUnauthorized),
		Entry("a wrong bearer token", "127.0.0.1", "localhost", "Authorization", "Bearer wrong", http.StatusUnauthorized),
		Entry("another Host", "127.0.0.1", "localhost.example", "", "", http.StatusForbidden),
		Entry("another Origin", "127.0.0.1", "localhost", "Origin", "http://page.example", http.StatusForbidden),
		Entry("another port's page", "127.0.0.1", "localhost", "Origin", "http://localhost:3000", http.StatusForbidden),
		Entry("a file's page", "127.0.0.1", "localhost", "Origin", "null", http.StatusForbidden),
	)

	It("is neither shown to nor asked of a token's bearer, or a caller on a Unix socket", func(ctx SpecContext) {
		bearer := from("127.0.0.1")
		bearer.header.Set("Authorization", "Bearer "+key)
		socket, err := toolkit.ListenUnix(ctx, filepath.Join(GinkgoT().TempDir(), "socket"), 0o600)
		Expect(err).NotTo(HaveOccurred())
		for _, caller := range []*served{bearer, at(socket)} {
			caller.answers("/mcp", initialize, http.StatusOK, "serverInfo")
			Expect(body(caller, list)).To(And(ContainSubstring(`"required":["path"]`), Not(ContainSubstring("api_key"))))
			caller.answers("/mcp", callMessage(`{"path":"a"}`), http.StatusOK, `"depth":3`)
		}
	})

	It("does not let a caller's open stream hold up a shutdown", func(ctx SpecContext) {
		caller := from("127.0.0.1")
		caller.answers("/mcp", initialize, http.StatusOK, "serverInfo")
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/mcp", http.NoBody)
		Expect(err).NotTo(HaveOccurred())
		request.Header = caller.header
		stream, err := (&http.Transport{DialContext: caller.dial}).RoundTrip(request)
		Expect(err).NotTo(HaveOccurred())
		defer stream.Body.Close()
		Expect(stream.StatusCode).To(Equal(http.StatusOK))
		caller.stop()
		Eventually(caller.stopped).Should(BeClosed())
	})

	It("is not taken by a server that has not asked for it", func() {
		caller := serveTCP(serverOf(echo, toolkit.KeyArgument), time.Second)
		caller.header.Del("Authorization")
		caller.answers("/mcp", callMessage(`{"path":"a","api_key":"right"}`), http.StatusUnauthorized, "token")
	})
})
