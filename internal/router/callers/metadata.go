package callers

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// MetadataPath starts the paths of OAuth's protected-resource metadata.
const MetadataPath = "/.well-known/oauth-protected-resource"

// login tells an MCP client where its user can get a token.
type login struct {
	issuers []string
	// scopes are for the first issuer, which is the one that clients take.
	scopes []string
}

// newLogin puts first the first caller with scopes: one without may be for machines, and have no login page.
func newLogin(callers []policy.Caller) login {
	var l login
	hasScopes := func(caller policy.Caller) bool { return caller.OIDC != nil && len(caller.OIDC.Scopes) > 0 }
	if i := slices.IndexFunc(callers, hasScopes); i >= 0 {
		l = login{issuers: []string{callers[i].OIDC.Issuer}, scopes: callers[i].OIDC.Scopes}
	}
	for _, caller := range callers {
		if caller.OIDC != nil && !slices.Contains(l.issuers, caller.OIDC.Issuer) {
			l.issuers = append(l.issuers, caller.OIDC.Issuer)
		}
	}
	return l
}

// challenge returns the parameters that a login adds to WWW-Authenticate.
func (l login) challenge(r *http.Request) string {
	if len(l.issuers) == 0 {
		return ""
	}
	parameters := ", resource_metadata=" + quoted(baseURL(r)+MetadataPath+pathAndQuery(r))
	if len(l.scopes) > 0 {
		parameters += ", scope=" + quoted(strings.Join(l.scopes, " "))
	}
	return parameters
}

func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// metadata is the document of RFC 9728.
type metadata struct {
	Resource             string   `json:"resource"`
	AuthorizationServers []string `json:"authorization_servers"`
	Scopes               []string `json:"scopes_supported,omitempty"`
	BearerMethods        []string `json:"bearer_methods_supported"`
	Name                 string   `json:"resource_name"`
}

// ServeMetadata answers at MetadataPath and below it, and needs no token. It answers alike for every path, so that
// it does not tell which agents there are.
func (g *Guard) ServeMetadata(w http.ResponseWriter, r *http.Request) {
	login := g.roster().login
	if len(login.issuers) == 0 {
		problem.Write(w, http.StatusNotFound, "this router has no OIDC caller, so there is nowhere to log in: send a token")
		return
	}
	const methods = "GET, HEAD, OPTIONS"
	w.Header().Set("Access-Control-Allow-Origin", "*")
	switch r.Method {
	case http.MethodOptions:
		w.Header().Set("Access-Control-Allow-Methods", methods)
		w.Header().Set("Access-Control-Allow-Headers", "*")
		w.WriteHeader(http.StatusNoContent)
	case http.MethodGet, http.MethodHead:
		w.Header().Set("Content-Type", "application/json")
		// The document repeats headers of the request, so no cache may give it to anyone else.
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(metadata{
			Resource:             baseURL(r) + strings.TrimPrefix(pathAndQuery(r), MetadataPath),
			AuthorizationServers: login.issuers,
			Scopes:               login.scopes,
			BearerMethods:        []string{"header"},
			Name:                 "Saucer",
		})
	default:
		w.Header().Set("Allow", methods)
		problem.Write(w, http.StatusMethodNotAllowed, MetadataPath+" takes GET")
	}
}

// pathAndQuery leaves out a query in which a client has put its token, as RFC 6750 once allowed.
func pathAndQuery(r *http.Request) string {
	if r.URL.RawQuery == "" || r.URL.Query().Has("access_token") {
		return r.URL.EscapedPath()
	}
	return r.URL.EscapedPath() + "?" + r.URL.RawQuery
}

var (
	hostShape   = lazy.Regexp(`^[\w.:\[\]-]+$`)
	prefixShape = lazy.Regexp(`^(/[\w.~%-]+)+$`)
)

// baseURL is the router's address as the client knows it. Anyone can send a proxy's headers, but they decide
// nothing: they only come back to their sender.
func baseURL(r *http.Request) string {
	scheme := strings.ToLower(forwarded(r, "proto", "X-Forwarded-Proto"))
	switch {
	case scheme == "http" || scheme == "https":
	case r.TLS != nil:
		scheme = "https"
	default:
		scheme = "http"
	}
	host := forwarded(r, "host", "X-Forwarded-Host")
	if !hostShape.MatchString(host) {
		host = r.Host
	}
	prefix := strings.TrimSuffix(r.Header.Get("X-Forwarded-Prefix"), "/")
	if !prefixShape.MatchString(prefix) {
		prefix = ""
	}
	return scheme + "://" + host + prefix
}

// forwarded returns what the proxy nearest to the client has said, in a header of its own or in that of RFC 7239.
func forwarded(r *http.Request, parameter, header string) string {
	var standard string
	nearest, _, _ := strings.Cut(r.Header.Get("Forwarded"), ",")
	for pair := range strings.SplitSeq(nearest, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, parameter) {
			standard = strings.Trim(value, `"`)
		}
	}
	customary, _, _ := strings.Cut(r.Header.Get(header), ",")
	return cmp.Or(strings.TrimSpace(customary), standard)
}
