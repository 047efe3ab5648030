package oauth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	oauthMetadata  = "/.well-known/oauth-authorization-server"
	openIDMetadata = "/.well-known/openid-configuration"
)

// protected is a server's metadata, of RFC 9728.
type protected struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

func (p protected) complete() bool { return len(p.Issuers) > 0 }

// authority is an authorization server's metadata, of RFC 8414 or OpenID Connect.
type authority struct {
	Issuer           string   `json:"issuer"`
	AuthorizationURL string   `json:"authorization_endpoint"`
	TokenURL         string   `json:"token_endpoint"`
	RegistrationURL  string   `json:"registration_endpoint"`
	Scopes           []string `json:"scopes_supported"`
	Grants           []string `json:"grant_types_supported"`
	AuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods      []string `json:"code_challenge_methods_supported"`
	SendsIssuer      bool     `json:"authorization_response_iss_parameter_supported"`
	TakesDocuments   bool     `json:"client_id_metadata_document_supported"`
}

func (a authority) complete() bool { return a.TokenURL != "" }

// discovery is where, and for what, to ask for a server's tokens.
type discovery struct {
	authority
	resource string
	// suggested are the scopes that the server asks for.
	suggested []string
	// guessed is true if the server could not be asked for the resource.
	guessed bool
}

func (w *web) discover(ctx context.Context) (*discovery, error) {
	found, issuers, refused, err := w.describeServer(ctx)
	if err != nil {
		return nil, err
	}
	issuer, err := w.chooseIssuer(issuers)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(issuer)
	if err != nil {
		return nil, refusef("it names the malformed authorization server %.100q", issuer)
	}
	metadata, err := first[authority](ctx, w, metadataAddresses(address)...)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the metadata of its authorization server: %w", err)
	case metadata == nil && issuers == nil && refused:
		// The revision of March 2025 has these defaults.
		metadata = &authority{
			Issuer: issuer, AuthorizationURL: issuer + "/authorize", TokenURL: issuer + "/token",
			RegistrationURL: issuer + "/register", PKCEMethods: []string{"S256"},
		}
	case metadata == nil && issuers == nil:
		return nil, refusef("it asks for no token and names no authorization server: check its URL")
	case metadata == nil:
		return nil, refusef("its authorization server %.100q publishes no metadata", issuer)
	case !sameIssuer(metadata.Issuer, issuer) && (issuers != nil || w.entry.OAuth.Issuer != "" ||
		!strings.HasPrefix(metadata.Issuer, issuer+"/")):
		return nil, refusef("the metadata of %.100q is that of another issuer, %.100q", issuer, metadata.Issuer)
	}
	found.authority = *metadata
	found.TokenURL = cmp.Or(w.entry.OAuth.TokenURL, found.TokenURL)
	return found, nil
}

// describeServer finds all that the MCP server says of itself.
func (w *web) describeServer(ctx context.Context) (found *discovery, issuers []string, refused bool, err error) {
	challenge, refused, err := w.provoke(ctx)
	if err != nil {
		return nil, nil, false, err
	}
	addresses := w.protectedAddresses()
	if challenge.metadata != "" {
		addresses = slices.Insert(addresses, 0, challenge.metadata)
	}
	metadata, err := first[protected](ctx, w, addresses...)
	if err != nil {
		return nil, nil, false, fmt.Errorf("read its OAuth metadata: %w", err)
	}
	found = &discovery{resource: w.resource(), suggested: challenge.Scopes}
	if metadata == nil {
		return found, nil, refused, nil
	}
	found.resource = cmp.Or(metadata.Resource, found.resource)
	if !covers(found.resource, w.server) {
		return nil, nil, false, refusef("its OAuth metadata is that of another server, %.100q: check its URL", found.resource)
	}
	if found.suggested == nil {
		found.suggested = union(metadata.Scopes)
	}
	return found, metadata.Issuers, refused, nil
}

func (w *web) protectedAddresses() []string {
	root := origin(w.server) + "/.well-known/oauth-protected-resource"
	return slices.Compact([]string{root + strings.TrimSuffix(w.server.EscapedPath(), "/"), root})
}

// Offered reports whether a server publishes OAuth metadata, which one may do whose 401 does not say so.
// It asks no other origin.
func Offered(ctx context.Context, entry mcpfile.Server, proxy Proxy) bool {
	w, err := newWeb(entry, proxy)
	if err != nil {
		return false
	}
	w.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if metadata, _ := first[protected](ctx, w, w.protectedAddresses()...); metadata != nil {
		return true
	}
	metadata, _ := first[authority](ctx, w, origin(w.server)+oauthMetadata)
	return metadata != nil
}

// resource names the server as RFC 8707 has it, and without a query, which may hold a key.
func (w *web) resource() string { return origin(w.server) + w.server.EscapedPath() }

// covers keeps a server from getting a token that is meant for another.
func covers(resource string, server *url.URL) bool {
	named, err := url.Parse(resource)
	return err == nil && sameOrigin(named, server) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(named.Path, "/")+"/")
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func metadataAddresses(issuer *url.URL) []string {
	root, path := origin(issuer), strings.TrimSuffix(issuer.EscapedPath(), "/")
	return slices.Compact([]string{root + oauthMetadata + path, root + openIDMetadata + path, root + path + openIDMetadata})
}

// chooseIssuer keeps the entry's own client with the issuer that it names, or else with the first that accepted it.
func (w *web) chooseIssuer(named []string) (string, error) {
	bound := cmp.Or(w.entry.OAuth.Issuer, w.boundIssuer())
	switch {
	case named == nil:
		return cmp.Or(bound, origin(w.server)), nil
	case bound == "":
		return named[0], nil
	case slices.ContainsFunc(named, func(issuer string) bool { return sameIssuer(issuer, bound) }):
		return bound, nil
	}
	return "", refusef(`it names the authorization server %.100q, but the client belongs to %.100q: `+
		`if that is right, set "issuer" or "token_url" in "oauth"`, named[0], bound)
}
