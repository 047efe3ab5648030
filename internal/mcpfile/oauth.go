package mcpfile

import (
	"net/url"
	"strings"

	"go.yaml.in/yaml/v3"
)

// OAuth says who Saucer is to a server's authorization server. With a secret or a key it gets tokens by
// itself, unless Login is set. Otherwise it names the client that saucer login uses.
type OAuth struct {
	ClientID     string
	ClientSecret string
	// PrivateKey, in PEM, signs an assertion that is sent in place of a secret.
	PrivateKey string
	// TokenURL is discovered from the server if it is empty.
	TokenURL string
	// Issuer, if set, is the only authorization server that the client is shown to.
	Issuer string
	Scopes []string
	// Login says that a person logs in although the client has a secret.
	Login bool
}

// ClientCredentials reports whether tokens are had without a person. The receiver may be nil.
func (o *OAuth) ClientCredentials() bool {
	return o != nil && !o.Login && (o.ClientSecret != "" || o.PrivateKey != "")
}

var oauthKeys = []string{"client_id", "client_secret", "private_key", "token_url", "issuer", "scopes", "login"}

func (e *entry) oauth(f field) *OAuth {
	o := &OAuth{}
	for _, setting := range e.fields(f.value, `"oauth" must be a mapping, such as {client_id: ID, client_secret: SECRET}`) {
		if !isNull(setting.value) {
			e.oauthSetting(o, setting)
		}
	}
	switch {
	case e.Authorized():
		e.failf(f.line, `"oauth" sets the header "Authorization", which this entry sets already: remove one of them`)
	case o.ClientSecret != "" && o.PrivateKey != "":
		e.failf(f.line, `"oauth" has both "client_secret" and "private_key": remove one of them`)
	case o.ClientID == "" && (o.ClientSecret != "" || o.PrivateKey != ""):
		e.failf(f.line, `"oauth" has no "client_id": add the ID that goes with the secret or the key`)
	}
	return o
}

func (e *entry) oauthSetting(o *OAuth, f field) {
	switch f.key {
	case "client_id":
		o.ClientID = e.headerValue(f)
	case "client_secret":
		o.ClientSecret = e.headerValue(f)
	case "private_key":
		o.PrivateKey = e.credential(f)
	case "token_url":
		o.TokenURL = e.oauthURL(f)
	case "issuer":
		o.Issuer = e.oauthURL(f)
	case "scopes":
		o.Scopes = e.texts(f)
	case "login":
		o.Login = e.boolean(f)
	default:
		e.unknownKey(f, oauthKeys)
	}
}

func (e *entry) oauthURL(f field) string {
	text := e.headerValue(f)
	if strings.Contains(text, "${") {
		return text // The entry is unavailable, or is a template.
	}
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		e.failf(f.line, `%q must be a URL that starts with "https://" and holds no password`, f.key)
	}
	return text
}

// Authorized reports whether the entry itself sets the header Authorization.
func (s *Server) Authorized() bool {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return s.Auth != ""
}

func oauthNode(o *OAuth) *yaml.Node {
	m := newMapping()
	m.text("client_id", o.ClientID)
	m.text("client_secret", o.ClientSecret)
	m.text("private_key", o.PrivateKey)
	m.text("token_url", o.TokenURL)
	m.text("issuer", o.Issuer)
	m.texts("scopes", o.Scopes)
	m.plain("login", "true", o.Login)
	return m.Node
}
