package oauth_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/oauth"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/redact"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

var (
	auth    *issuer
	server  *mcptest.Server
	entry   mcpfile.Server
	secrets *redact.Registry
	act     = mcptest.Tool{Name: "act"}
)

func serve(kind mcpfile.Type, s *mcptest.Server) {
	server, entry = s, mcpfile.Server{Namespace: "Notes", Type: kind, URL: s.URL}
	auth.guard(server, nil)
}

var _ = BeforeEach(func() {
	GinkgoT().Setenv("XDG_STATE_HOME", GinkgoT().TempDir())
	auth, secrets = newIssuer(), new(redact.Registry)
	serve(mcpfile.HTTP, mcptest.Start(GinkgoTB(), mcptest.Sessions, act))
})

func logIn() {
	GinkgoHelper()
	login, err := oauth.StartLogin(context.Background(), entry, oauth.LoginOptions{RedirectURL: "http://127.0.0.1/callback"})
	Expect(err).NotTo(HaveOccurred())
	resp, err := http.Get(login.Link)
	Expect(err).NotTo(HaveOccurred())
	defer resp.Body.Close()
	back, err := resp.Location()
	Expect(err).NotTo(HaveOccurred())
	Expect(login.Finish(context.Background(), nil)).To(MatchError(oauth.ErrOtherLogin))
	Expect(login.Finish(context.Background(), back.Query())).To(Succeed())
}

// dial shares nothing in memory with other connections, as another process would not.
func dial() (*client.Conn, error) {
	entry := entry
	entry.Headers = map[string]string{"X-Process": rand.Text()}
	opts := client.Options{Credentials: client.CredentialsIn(secrets, entry), Log: slog.New(slog.DiscardHandler)}
	conn, err := client.Connect(context.Background(), entry, opts, client.Offer{})
	if err == nil {
		DeferCleanup(conn.Close)
	}
	return conn, err
}

func connect() *client.Conn {
	GinkgoHelper()
	conn, err := dial()
	Expect(err).NotTo(HaveOccurred())
	return conn
}

func call(conn *client.Conn) error {
	ex := conn.NewExchange(mcp.MethodToolsCall)
	params := rawjson.ParseObject(json.RawMessage(`{"name":"act","arguments":{}}`))
	if conn.Stateless() {
		params = params.With("_meta", client.StatelessMeta(nil).JSON())
		ex.Header = http.Header{mcp.HeaderName: {"act"}}
	}
	ex.Params = params.JSON()
	_, err := conn.Do(context.Background(), ex)
	return err
}

var _ = Describe("A login", func() {
	DescribeTable("outlasts its tokens in several processes, and no call fails or runs twice", func(start func()) {
		start()
		logIn()
		conns := []*client.Conn{connect(), connect(), connect()}
		handshakes := server.Handshakes()
		for range 10 {
			auth.revoke()
			var calls sync.WaitGroup
			for i := range 12 {
				calls.Go(func() {
					defer GinkgoRecover()
					Expect(call(conns[i%len(conns)])).To(Succeed())
				})
			}
			calls.Wait()
		}
		Expect(server.Calls()).To(HaveLen(120))
		Expect(server.Handshakes()).To(Equal(handshakes))
		Expect(read(auth, &auth.grants)).To(Equal(11))
		Expect(read(auth, &auth.reuses)).To(BeZero())
		Expect(read(auth, &auth.resource)).To(Equal(server.URL))
	},
		Entry("with sessions", func() {}),
		Entry("without", func() { serve(mcpfile.HTTP, mcptest.Start(GinkgoTB(), mcptest.Stateless, act)) }),
		Entry("over SSE", func() { serve(mcpfile.SSE, mcptest.StartSSE(GinkgoTB(), act)) }),
	)

	It("is asked for, kept private, and followed by a connection that is open", func() {
		Expect(dial()).Error().To(MatchError(ContainSubstring(`run "saucer login Notes"`)))
		logIn()
		files, _ := filepath.Glob(filepath.Join(os.Getenv("XDG_STATE_HOME"), "saucer", "logins", "*.json"))
		Expect(files).To(HaveLen(1))
		Expect(os.Stat(files[0])).To(HaveField("Mode()", fs.FileMode(0o600)))
		conn := connect()
		Expect(oauth.Logout(context.Background(), entry.URL)).To(BeTrue())
		Expect(call(conn)).To(MatchError(client.ErrUnauthorized))
		logIn()
		Eventually(call, "10s").WithArguments(conn).Should(Succeed())
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("is asked for by a server that refuses initialize before it looks for a token", func() {
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, method string) bool {
			status := http.StatusBadRequest
			if method != "initialize" {
				w.Header().Set("WWW-Authenticate", `Bearer scope="read"`)
				status = http.StatusUnauthorized
			}
			w.WriteHeader(status)
			return true
		})
		Expect(dial()).Error().To(MatchError(ContainSubstring("saucer login Notes")))
	})

	It("is renewed ahead of its end, and goes on while the issuer is down", func() {
		auth.with(func() { auth.lifetime = 1 })
		logIn()
		conn := connect()
		auth.with(func() {
			auth.requestsForTokens = 0
			auth.intercept = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }
		})
		counted := func(count *int) int {
			Expect(call(conn)).To(Succeed())
			return read(auth, count)
		}
		Eventually(counted, "10s").WithArguments(&auth.requestsForTokens).Should(BeNumerically(">", 1))
		auth.with(func() { auth.intercept, auth.grants = nil, 0 })
		Eventually(counted, "10s").WithArguments(&auth.grants).ShouldNot(BeZero())
	})

	It("is asked for again once the issuer has ended it", func() {
		logIn()
		conn := connect()
		auth.with(func() { auth.access, auth.refresh = "", "" })
		for range 3 {
			Expect(call(conn)).To(MatchError(ContainSubstring("saucer login Notes")))
		}
		Expect(read(auth, &auth.reuses)).To(Equal(1))
	})

	It("does not repeat a call that alone gets a 401", func() {
		logIn()
		conn := connect()
		var ran atomic.Int32
		auth.guard(server, func(w http.ResponseWriter, method string) bool {
			if method == "tools/call" {
				ran.Add(1)
				w.WriteHeader(http.StatusUnauthorized)
			}
			return method == "tools/call"
		})
		Expect(call(conn)).To(MatchError(client.ErrUnauthorized))
		Expect(ran.Load()).To(BeEquivalentTo(1))
	})

	It("gains the scopes that the server has missed", func() {
		logIn()
		conn := connect()
		auth.guard(server, func(w http.ResponseWriter, _ string) bool {
			w.Header().Set("WWW-Authenticate", `Basic scope="other", Bearer error=insufficient_scope, scope="write"`)
			w.WriteHeader(http.StatusForbidden)
			return true
		})
		Expect(call(conn)).To(MatchError(MatchRegexp(`the scopes "write".*saucer login Notes`)))
		logIn()
		Expect(read(auth, &auth.scope)).To(Equal("read write"))
	})

	It("has its newest tokens redacted, and not all that it ever had", func() {
		logIn()
		conn, first := connect(), read(auth, &auth.access)
		for range 10 {
			auth.revoke()
			Expect(call(conn)).To(Succeed())
			Expect(secrets.For("").Text(read(auth, &auth.access) + " " + read(auth, &auth.refresh))).To(Equal("[oauth] [oauth]"))
		}
		Expect(secrets.For("").Text(first)).To(Equal(first))
	})
})

var _ = Describe("Client credentials", func() {
	BeforeEach(func() { entry.OAuth = &mcpfile.OAuth{ClientID: "robot", ClientSecret: clientSecret} })

	It("get a token, and another when that is refused", func() {
		conn := connect()
		auth.revoke()
		Expect(call(conn)).To(Succeed())
		Expect(server.Calls()).To(HaveLen(1))
		Expect(read(auth, &auth.grants)).To(Equal(2))
	})

	It("are tried in the header only once, at an issuer that takes them in the body", func() {
		auth.with(func() {
			auth.intercept = func(w http.ResponseWriter, r *http.Request) {
				r.SetBasicAuth("robot", r.FormValue("client_secret"))
				auth.grant(w, r)
			}
		})
		conn := connect()
		auth.revoke()
		Expect(call(conn)).To(Succeed())
		Expect(read(auth, &auth.grants)).To(Equal(2))
		Expect(read(auth, &auth.requestsForTokens)).To(Equal(3))
	})

	It("do not wear out the issuer for a server that takes no token", func() {
		conn := connect()
		newIssuer().guard(server, nil)
		for range 10 {
			Expect(call(conn)).To(MatchError(ContainSubstring(`check "oauth"`)))
		}
		Expect(read(auth, &auth.grants)).To(Equal(2))
	})

	It("say when they are wrong, without the secret", func() {
		entry.OAuth.ClientSecret = "a-wrong-secret-5Zk"
		_, err := dial()
		Expect(err).To(MatchError(And(ContainSubstring(`check "oauth"`), Not(ContainSubstring("5Zk")))))
		Expect(client.KindOf(err)).To(Equal(client.Refused))
	})

	It("stay with the issuer that took them first", func() {
		connect()
		other := newIssuer()
		auth.with(func() { auth.namedInstead = other.URL })
		Expect(dial()).Error().To(MatchError(ContainSubstring("the client belongs to")))
		Expect(read(other, &other.requestsForTokens)).To(BeZero())
	})

	It("follow no redirect", func() {
		other := newIssuer()
		auth.with(func() {
			auth.intercept = http.RedirectHandler(other.URL+"/token", http.StatusTemporaryRedirect).ServeHTTP
		})
		Expect(dial()).Error().To(MatchError(ContainSubstring("307")))
		Expect(read(other, &other.requestsForTokens)).To(BeZero())
	})

	It("are not sent in the clear", func() {
		proxy := newIssuer()
		entry.OAuth.TokenURL = "http://issuer.test/token"
		source := oauth.SourceFor(entry, func(r *http.Request) (*url.URL, error) {
			if r.URL.Host == "issuer.test" {
				return url.Parse(proxy.URL)
			}
			return nil, nil
		})
		Expect(source.Token(context.Background())).Error().To(MatchError(ContainSubstring("needs HTTPS")))
		Expect(read(proxy, &proxy.requestsForTokens)).To(BeZero())
	})

	It("read back as they were written, and are redacted", func() {
		entry.OAuth.Scopes, entry.OAuth.TokenURL = []string{"a", "b"}, auth.URL+"/token"
		roots := []mcpfile.Root{{Name: "default", Action: []mcpfile.Server{entry}}}
		text, err := mcpfile.Marshal(&mcpfile.File{Agents: []mcpfile.Agent{{Name: "A", Roots: roots}}})
		Expect(err).NotTo(HaveOccurred())
		file, err := mcpfile.Parse("mcp.yaml", text)
		Expect(err).NotTo(HaveOccurred())
		Expect(file.Agents[0].Roots[0].Action[0].OAuth).To(Equal(entry.OAuth))
		secrets.Learn(entry)
		Expect(secrets.For("").Text(fmt.Sprint("got ", clientSecret))).To(Equal("got [client_secret]"))
	})
})
