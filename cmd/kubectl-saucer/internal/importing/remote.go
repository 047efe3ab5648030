package importing

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/credential"
)

const maxRemoteItems, maxURL = 32, 2048

var (
	specURL    = regexp.MustCompile(`^https?://[!-~]+$`)
	headerName = regexp.MustCompile(`^[\w.-]{1,128}$`)
)

// moved is a server that answers at the address of --url.
func (c *conversion) moved(s *server, address string) v1alpha1.MCPServerSpec {
	if u, err := url.Parse(address); err != nil || !specURL.MatchString(address) || u.Hostname() == "" || u.User != nil || onLoopback(address) {
		c.faultf(s.Server, "its --url must be like https://example.com/mcp, without a password, and not on loopback")
	}
	for _, entry := range s.entries {
		if definition(entry) != definition(s.Server) {
			c.notef(entry, "it will use the credentials of line %d, which names the same server", s.Line)
		}
	}
	return c.remote(s, address, "--url")
}

func (c *conversion) remote(s *server, address, source string) v1alpha1.MCPServerSpec {
	c.leaveOut(s, "a remote server is not started by Saucer", "command", "start_args", "env", "cwd")
	c.within(s.Server, `the number of "headers"`, len(s.Headers), 0, maxRemoteItems)
	c.within(s.Server, `the number of "secret_arguments"`, len(s.SecretArguments), 0, maxRemoteItems)

	remote := &v1alpha1.RemoteServer{Transport: transportOf(s.Type)}
	switch keyed := credential.InURL(address); {
	case keyed, mcpfile.HasDeferred(address), !specURL.MatchString(address), len(address) > maxURL:
		remote.URLSecretRef = c.refer(s, "url", source, address, !keyed)
	default:
		remote.URL = address
	}
	if s.Auth != "" {
		remote.TokenSecretRef = c.refer(s, "token", `"auth"`, s.Auth, credential.OnlyVariables(s.Auth))
	}
	for _, name := range sortedNames(s.Headers) {
		if !headerName.MatchString(name) {
			c.faultf(s.Server, `a name in "headers" must be up to 128 letters, digits, "_", "." and "-": change the file`)
		}
		ref := c.refer(s, "header-"+strings.ToLower(name), "the header "+name, s.Headers[name], credential.OnlyVariables(s.Headers[name]))
		remote.Headers = append(remote.Headers, v1alpha1.Header{Name: name, SecretRef: ref})
	}
	for _, name := range sortedNames(s.SecretArguments) {
		c.within(s.Server, `the length of a name in "secret_arguments"`, len(name), 1, maxName)
		ref := c.refer(s, "argument-"+name, "the secret argument "+name, s.SecretArguments[name], credential.OnlyVariables(s.SecretArguments[name]))
		remote.SecretArguments = append(remote.SecretArguments, v1alpha1.SecretArgument{Name: name, SecretRef: *ref})
	}
	if s.CAFile != "" {
		remote.CASecretRef = s.secret.add(Key{Name: "ca.pem", File: s.CAFile})
	}
	if s.OAuth != nil {
		remote.OAuth = c.oauth(s, remote.URL)
	} else if !s.Authorized() && !credential.InURL(address) && (s.Listed || strings.HasPrefix(address, "https://")) {
		c.notef(s.Server, "a browser login does not carry over: if it needs one, set remote.oauth or remote.tokenSecretRef")
	}
	return v1alpha1.MCPServerSpec{Remote: remote}
}

// oauth carries over client credentials, the one grant that needs no person.
func (c *conversion) oauth(s *server, address string) *v1alpha1.OAuth {
	o := s.OAuth
	switch {
	case !o.ClientCredentials():
		c.notef(s.Server, `"oauth" is left out, since nobody logs in at a pod: set remote.oauth or remote.tokenSecretRef`)
		return nil
	case o.PrivateKey != "", o.Issuer != "" && o.TokenURL == "":
		c.faultf(s.Server, `a resource's "oauth" has no "private_key" and no "issuer": use "client_secret" and "token_url"`)
	case strings.HasPrefix(address, "http://"), o.TokenURL != "" && !strings.HasPrefix(o.TokenURL, "https://"):
		c.faultf(s.Server, `with "oauth", a resource's URLs start with https://: change the file`)
	}
	return &v1alpha1.OAuth{
		ClientID: o.ClientID, Scopes: o.Scopes, TokenURL: o.TokenURL,
		ClientSecretRef: *c.refer(s, "client-secret", `"client_secret"`, o.ClientSecret, credential.OnlyVariables(o.ClientSecret)),
	}
}

func transportOf(t mcpfile.Type) v1alpha1.Transport {
	if t == mcpfile.SSE {
		return v1alpha1.TransportSSE
	}
	return v1alpha1.TransportHTTP
}
