package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// replacementTimeout outlasts the replacement of a server's pod: the old one's grace period, and
// the new one's scheduling, volumes and start.
const replacementTimeout = 2 * time.Minute

// Target is what a serverRef or a serverSelector leads to.
type Target struct {
	// Server is nil where there is none of that name.
	Server            *v1alpha1.MCPServer
	Shared, Dedicated Endpoint
}

// Endpoint says how routers reach a server, or else why they must not try.
type Endpoint struct {
	URL         string
	Token       string
	Unavailable string
	// Pool, if set, is the pool or farm to ask for at URL, which is then a broker's.
	Pool string
	// sleeps says that all callers share the pool's one lease.
	sleeps bool
	// Remote is nil for a server behind a gate.
	Remote *Remote
	// trusted and proof are the authority's, where URL has TLS.
	trusted, proof string
}

// Secured returns the endpoint of a gate or a broker with TLS, which is on the same port.
func (e Endpoint) Secured(authority *Authority) Endpoint {
	e.URL, e.trusted, e.proof = securedURL(e.URL), authority.Trusted(), authority.Proof
	return e
}

func securedURL(plain string) string { return "https" + strings.TrimPrefix(plain, "http") }

// Remote is what only a server outside needs.
type Remote struct {
	Type                     mcpfile.Type
	Headers, SecretArguments map[string]string
	CA                       string
	OAuth                    *mcpfile.OAuth
}

// TokenURL is the provider's token endpoint, if the server has OAuth and names one.
func (e Endpoint) TokenURL() string {
	if e.Remote == nil || e.Remote.OAuth == nil {
		return ""
	}
	return e.Remote.OAuth.TokenURL
}

// caKey names a CA by its content, so that routers connect anew when it changes.
func (r *Remote) caKey() string {
	if r == nil || r.CA == "" {
		return ""
	}
	return fmt.Sprintf("ca-%.8x.pem", sha256.Sum256([]byte(r.CA)))
}

// urlOf is where a profile's routers find a part of the server.
func (e Endpoint) urlOf(part Part, profile *v1alpha1.ComputerProfile) string {
	if e.Pool == "" {
		return part.url(e.URL)
	}
	address := lease.Address{Pool: e.Pool, Group: v1alpha1.RouterID(profile.Name), Shared: e.sleeps, Part: part.Name}
	// In a pool, reset would else lead to another pod than the one that shows the holder's windows.
	address.OnePod = part.follows && !e.sleeps
	return e.URL + address.Path()
}

func (e Endpoint) describe(server *mcpfile.Server) {
	server.URL, server.Auth, server.Unavailable = e.URL, e.Token, e.Unavailable
	if e.Remote == nil {
		server.Type, server.ConnectTimeout = mcpfile.HTTP, replacementTimeout
		if e.trusted != "" {
			server.CAFile, server.Headers = TrustedKey, map[string]string{delivery.RouterHeader: e.proof}
		}
		return
	}
	server.Type, server.Headers, server.SecretArguments = e.Remote.Type, e.Remote.Headers, e.Remote.SecretArguments
	server.CAFile, server.OAuth = e.Remote.caKey(), e.Remote.OAuth
}

// addAuthorities adds the CAs that the target's entries name to the files of a profile's Secret.
func (t Target) addAuthorities(files map[string][]byte) {
	if key := t.Shared.Remote.caKey(); key != "" {
		files[key] = []byte(t.Shared.Remote.CA)
	}
	if trusted := cmp.Or(t.Shared.trusted, t.Dedicated.trusted); trusted != "" {
		files[TrustedKey] = []byte(trusted)
	}
}
