package oauth_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/oauth"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

func hasToken(r *http.Request) bool {
	access := read(auth, &auth.access)
	return access != "" && r.Header.Get("Authorization") == "Bearer "+access
}

func ownChallenge() string {
	root := strings.TrimSuffix(server.URL, "/mcp")
	return fmt.Sprintf(`Bearer error="invalid_token", resource_metadata="%s/.well-known/oauth-protected-resource"`, root)
}

func refuse(w http.ResponseWriter, challenge string) {
	w.Header().Set("WWW-Authenticate", challenge)
	w.WriteHeader(http.StatusUnauthorized)
}

// guardCalls has the server show its tools to anybody, and want a token only for calls.
func guardCalls(challenge string) {
	server.Intercept(func(w http.ResponseWriter, r *http.Request, method string) bool {
		refused := method == "tools/call" && !hasToken(r)
		if refused {
			refuse(w, challenge)
		}
		return refused
	})
}

var _ = Describe("A token that is revoked between calls", func() {
	var conn *client.Conn
	BeforeEach(func() {
		logIn()
		conn = connect()
		Expect(call(conn)).To(Succeed()) // After this the stream is open, and renews nothing.
	})

	It("fails no call at a server that guards only its calls", func() {
		guardCalls(ownChallenge())
		auth.revoke()
		Expect(call(conn)).To(Succeed())
		Expect(server.Calls()).To(HaveLen(2))
	})

	DescribeTable("is not assumed from a 401 that a tool may have passed on", func(challenge string) {
		guardCalls(challenge)
		auth.revoke()
		Expect(call(conn)).To(MatchError(client.ErrUnauthorized))
		Expect(server.Calls()).To(HaveLen(1))
	},
		Entry("which names no server", `Bearer error="invalid_token"`),
		Entry("which names another", `Bearer resource_metadata="https://other.test/.well-known/oauth-protected-resource"`),
	)

	It("is not assumed where the server checks the token of a listing, and takes it", func() {
		var ran atomic.Int32
		auth.guard(server, func(w http.ResponseWriter, method string) bool {
			if method == "tools/call" {
				ran.Add(1)
				refuse(w, ownChallenge())
			}
			return method == "tools/call"
		})
		Expect(call(conn)).To(MatchError(client.ErrUnauthorized))
		Expect(ran.Load()).To(BeEquivalentTo(1))
	})

	It("is not blamed for a tool's own 401, after which it is revoked", func() {
		var ran atomic.Int32
		auth.guard(server, func(w http.ResponseWriter, method string) bool {
			if method == "tools/call" {
				ran.Add(1)
				auth.revoke()
				w.Header().Set("Content-Type", "text/html")
				w.WriteHeader(http.StatusUnauthorized)
			}
			return method == "tools/call"
		})
		Expect(call(conn)).To(MatchError(client.ErrUnauthorized))
		Expect(ran.Load()).To(BeEquivalentTo(1))
	})

	It("fails no call at a server whose every 401 has the request's id", func() {
		server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if hasToken(r) {
				return false
			}
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32001,"message":"expired"}}`,
				gjson.GetBytes(body, "id").Raw)
			return true
		})
		auth.revoke()
		Expect(call(conn)).To(Succeed())
		Expect(server.Calls()).To(HaveLen(2))
	})

	It("is replaced when the server's stream reopens, in the same session", func() {
		conn.Close()
		streams := make(chan string, 2)
		var opened atomic.Int32
		server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string) bool {
			switch {
			case !hasToken(r):
				refuse(w, ownChallenge())
			case r.Method == http.MethodGet && opened.Load() < 2:
				if opened.Add(1) == 1 {
					auth.revoke()
				}
				streams <- r.Header.Get("Mcp-Session-Id")
				w.Header().Set("Content-Type", "text/event-stream")
				_, _ = io.WriteString(w, "retry: 10\n\n")
			default:
				return false
			}
			return true
		})
		conn = connect()
		Eventually(streams, "10s").Should(HaveLen(2))
		Expect(call(conn)).To(Succeed())
		Expect(<-streams).To(And(Not(BeEmpty()), Equal(<-streams)))
		Expect(read(auth, &auth.grants)).To(Equal(2))
	})
})

var _ = It("uses a new login for the first call after it", func() {
	guardCalls(ownChallenge())
	conn := connect()
	auth.guard(server, nil)
	logIn()
	time.Sleep(oauth.NoticedWithin) // As saucer login does.
	Expect(call(conn)).To(Succeed())
})

var _ = Describe("A client", func() {
	BeforeEach(func() { entry.OAuth = &mcpfile.OAuth{ClientID: "robot", ClientSecret: clientSecret} })

	It("stays with its issuer where no file can be written", func() {
		file := filepath.Join(GinkgoT().TempDir(), "file")
		Expect(os.WriteFile(file, nil, 0o600)).To(Succeed())
		GinkgoT().Setenv("XDG_STATE_HOME", file)
		connect()
		other := newIssuer()
		auth.with(func() { auth.namedInstead = other.URL })
		Expect(dial()).Error().To(MatchError(ContainSubstring("the client belongs to")))
		Expect(read(other, &other.requestsForTokens)).To(BeZero())
	})

	It("learns the name for its tokens from a server that was down at first", func(ctx context.Context) {
		entry.OAuth.TokenURL = auth.URL + "/token"
		root := strings.TrimSuffix(server.URL, "/mcp")
		var up atomic.Bool
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ string) bool {
			if !up.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			_, _ = fmt.Fprintf(w, `{"resource":"%s/","authorization_servers":[%q]}`, root, auth.URL)
			return true
		})
		source := oauth.SourceFor(entry, nil)
		token, err := source.Token(ctx)
		Expect(err).NotTo(HaveOccurred())
		up.Store(true)
		Expect(source.Replace(ctx, token)).NotTo(BeNil())
		Expect(read(auth, &auth.resource)).To(Equal(root + "/"))
	})

	It("has its token redacted however often another client of that server renews", func() {
		server.Intercept(func(http.ResponseWriter, *http.Request, string) bool { return false })
		entry.OAuth.TokenURL = auth.URL + "/token"
		connect()
		first := read(auth, &auth.access)
		entry.OAuth = &mcpfile.OAuth{ClientID: "other", ClientSecret: clientSecret}
		auth.guard(server, nil)
		conn := connect()
		for range 20 {
			auth.revoke()
			Expect(call(conn)).To(Succeed())
		}
		Expect(secrets.For("").Text(first)).To(Equal("[oauth]"))
	})
})
