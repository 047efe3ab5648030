package oauth_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/oauth2"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

func TestOAuth(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "OAuth")
}

const clientSecret = "the-secret-of-the-client-7Qx"

// issuer is a strict authorization server. A refresh token works once, and ends the access token before it.
type issuer struct {
	*httptest.Server

	mu                sync.Mutex
	lifetime          int
	intercept         http.HandlerFunc
	access, refresh   string
	challenge         string
	grants, reuses    int
	scope, resource   string
	namedInstead      string
	requestsForTokens int
}

func newIssuer() *issuer {
	i := &issuer{lifetime: 3600}
	i.Server = httptest.NewServer(i)
	DeferCleanup(i.Close)
	return i
}

func (i *issuer) with(do func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	do()
}

func (i *issuer) revoke() { i.with(func() { i.access = "" }) }

func read[T any](i *issuer, field *T) (value T) {
	i.with(func() { value = *field })
	return value
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		_, _ = fmt.Fprintf(w, `{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"]}`, i.URL)
	case "/register":
		_, _ = fmt.Fprint(w, `{"client_id":"registered"}`)
	case "/authorize":
		i.challenge, i.scope = r.FormValue("code_challenge"), r.FormValue("scope")
		w.Header().Set("Location", "?"+url.Values{"code": {"code"}, "state": {r.FormValue("state")}}.Encode())
	case "/token":
		i.requestsForTokens++
		if i.intercept != nil {
			i.intercept(w, r)
		} else {
			i.grant(w, r)
		}
	default:
		http.NotFound(w, r)
	}
}

func (i *issuer) grant(w http.ResponseWriter, r *http.Request) {
	_, secret, _ := r.BasicAuth()
	granted := secret == clientSecret
	switch r.FormValue("grant_type") {
	case "authorization_code":
		granted = oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == i.challenge
	case "refresh_token":
		granted = r.FormValue("refresh_token") == i.refresh
		if !granted {
			i.reuses++
		}
	}
	if !granted {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"error":"invalid_grant","error_description":%q}`, secret)
		return
	}
	i.access, i.refresh, i.resource = rand.Text(), rand.Text(), r.FormValue("resource")
	i.grants++
	_, _ = fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"expires_in":%d}`, i.access, i.refresh, i.lifetime)
}

// guard has a server take only the issuer's newest token. after sees the requests that pass.
func (i *issuer) guard(server *mcptest.Server, after func(http.ResponseWriter, string) bool) {
	server.Intercept(func(w http.ResponseWriter, r *http.Request, method string) bool {
		switch access := read(i, &i.access); {
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			_, _ = fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q],"scopes_supported":["read"]}`,
				server.URL, cmp.Or(read(i, &i.namedInstead), i.URL))
		case access == "" || r.Header.Get("Authorization") != "Bearer "+access:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			return after != nil && after(w, method)
		}
		return true
	})
}
