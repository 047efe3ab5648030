package client

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/oauth"
	"github.com/saucer-mcp/saucer/internal/mcp/redact"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/version"
)

// Credentials are what an entry shows to its server, and whom it trusts. They may change while
// connections use them.
type Credentials struct {
	current atomic.Pointer[credentials]
	// redactor is for what is quoted from the server.
	redactor redact.Redactor
	secrets  *redact.Registry
	// hidden is the last OAuth token that secrets was told of.
	hidden atomic.Pointer[oauth.Token]
	// offersOAuth is nil until the server has said whether it publishes OAuth metadata.
	offersOAuth atomic.Pointer[bool]
}

// credentials never change.
type credentials struct {
	entry  mcpfile.Server
	header http.Header
	caFile string
	// secureGate says that the entry leads to a gate or a broker with a certificate of the operator's.
	secureGate bool
	// scheme is that of the entry's URL. A gate's can change under a session.
	scheme string
	// tokens is nil for an entry that cannot use OAuth.
	tokens *oauth.Source
}

// NewCredentials returns those of an entry that stands alone, and will not change.
func NewCredentials(entry mcpfile.Server) *Credentials {
	secrets := new(redact.Registry)
	secrets.Learn(entry)
	return CredentialsIn(secrets, entry)
}

// CredentialsIn returns those of an entry whose file's credentials the caller keeps in secrets.
func CredentialsIn(secrets *redact.Registry, entry mcpfile.Server) *Credentials {
	c := &Credentials{secrets: secrets, redactor: secrets.For(entry.Namespace).InFailure()}
	c.Set(entry)
	return c
}

// Set replaces the credentials, from the next request on.
func (c *Credentials) Set(entry mcpfile.Server) {
	header := http.Header{
		"User-Agent":   {delivery.UserAgentPrefix + version.String()},
		"Content-Type": {"application/json"},
		"Accept":       {"application/json, text/event-stream"},
	}
	if entry.Auth != "" {
		header.Set("Authorization", "Bearer "+entry.Auth)
	}
	for name, value := range entry.Headers {
		header.Set(name, value)
	}
	next := &credentials{entry: entry, header: header, caFile: entry.CAFile, secureGate: isSecureGate(entry)}
	if address, err := url.Parse(entry.URL); err == nil {
		next.scheme = address.Scheme
	}
	next.tokens = oauth.SourceFor(entry, proxyFor)
	c.current.Store(next)
}

// hide has a token redacted before the server can repeat it.
func (c *Credentials) hide(token *oauth.Token) {
	if c.hidden.Load() != token && c.secrets != nil {
		entry := c.load().entry
		// One client's renewals must not push out the token that another still uses.
		client := cmp.Or(entry.OAuth, &mcpfile.OAuth{})
		holder := fmt.Sprintf("%q %q %q %q", entry.Namespace, entry.URL, client.ClientID, client.Scopes)
		c.secrets.LearnTokens(holder, entry.Namespace, token.Secrets()...)
		c.hidden.Store(token)
	}
}

func (c *Credentials) load() *credentials { return c.current.Load() }
