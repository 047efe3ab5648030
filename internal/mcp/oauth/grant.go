package oauth

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	// longestLead is how long before its end a token is renewed. A short one is renewed in its last third.
	longestLead       = 5 * time.Minute
	assertionLifetime = 5 * time.Minute
)

var errGrantEnded = errors.New("the login has ended")

// Token never changes.
type Token struct {
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token,omitempty"`
	// Due is when to renew it. Both times are zero if the issuer did not say.
	Due    time.Time `json:"due,omitzero"`
	Expiry time.Time `json:"expiry,omitzero"`

	// clientSecret is a login's, which is in no entry.
	clientSecret string
}

// Secrets returns what is to be kept out of what servers say.
func (t *Token) Secrets() []string { return []string{t.Access, t.Refresh, t.clientSecret} }

func (t *Token) due() bool     { return t == nil || !t.Due.IsZero() && time.Now().After(t.Due) }
func (t *Token) expired() bool { return t == nil || !t.Expiry.IsZero() && time.Now().After(t.Expiry) }

// registration is a client at one issuer.
type registration struct {
	Issuer   string `json:"issuer"`
	TokenURL string `json:"token_url"`
	Resource string `json:"resource"`
	ID       string `json:"client_id"`
	Secret   string `json:"client_secret,omitempty"`
	// Method is how the secret is sent. If it is empty, both ways are tried.
	Method string `json:"token_endpoint_auth_method,omitempty"`
}

const (
	inHeader = "client_secret_basic"
	inBody   = "client_secret_post"
)

// ownClient is the client that the entry names.
func (w *web) ownClient(found *discovery) registration {
	client := registration{
		Issuer: found.Issuer, TokenURL: found.TokenURL, Resource: found.resource,
		ID: w.entry.OAuth.ClientID, Secret: w.entry.OAuth.ClientSecret,
	}
	// An issuer that has both may hold this client to either.
	switch header, body := slices.Contains(found.AuthMethods, inHeader), slices.Contains(found.AuthMethods, inBody); {
	case header && !body:
		client.Method = inHeader
	case body && !header:
		client.Method = inBody
	}
	return client
}

// grant makes every request to a token endpoint. The library's client credentials let the grant's type be
// replaced, and unlike its refresh they can carry the resource.
func (w *web) grant(ctx context.Context, client registration, params url.Values) (*Token, error) {
	params.Set("resource", client.Resource)
	config := clientcredentials.Config{
		ClientID: client.ID, ClientSecret: client.Secret, TokenURL: client.TokenURL, EndpointParams: params,
	}
	switch {
	case client.Method == "none":
		config.AuthStyle, config.ClientSecret = oauth2.AuthStyleInParams, ""
	case client.Secret == "", client.Method == inBody:
		config.AuthStyle = oauth2.AuthStyleInParams
	case client.Method == inHeader:
		config.AuthStyle = oauth2.AuthStyleInHeader
	}
	if key := w.entry.OAuth.PrivateKey; key != "" && client.ID == w.entry.OAuth.ClientID {
		assertion, err := sign(key, client)
		if err != nil {
			return nil, refusef(`"private_key" must be an RSA, ECDSA or Ed25519 key in PEM: %w`, err)
		}
		params.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		params.Set("client_assertion", assertion)
	}
	asked := time.Now()
	got, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, w.client))
	if err != nil {
		return nil, explain(err, client)
	}
	token := &Token{Access: got.AccessToken, Refresh: got.RefreshToken, clientSecret: client.Secret}
	// Some issuers give the lifetime in nanoseconds, which ends up in the past or beyond any date.
	if lifetime := time.Until(got.Expiry); lifetime > 0 && lifetime < 10*365*24*time.Hour {
		// By the wall clock, which goes on while a laptop sleeps.
		token.Expiry = asked.Add(lifetime).Round(0)
		token.Due = token.Expiry.Add(-min(lifetime/3, longestLead))
	}
	return token, nil
}

// explain quotes only the code of a refusal, since its description tends to repeat the credential.
func explain(err error, client registration) error {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("get a token: %w", err)
	}
	status := answer.Response.StatusCode
	err = fmt.Errorf("the token endpoint %.200q answers %d %.40q", client.TokenURL, status, answer.ErrorCode)
	switch {
	case passing(status), answer.ErrorCode == "temporarily_unavailable":
		return err
	case answer.ErrorCode == "invalid_grant":
		return refusef("%w: %w", errGrantEnded, err)
	}
	return refusalError{err}
}

// sign makes the assertion of RFC 7523.
func sign(keyPEM string, client registration) (string, error) {
	key, err := parseKey(keyPEM)
	if err != nil {
		return "", err
	}
	var algorithm jose.SignatureAlgorithm
	switch key := key.(type) {
	case *rsa.PrivateKey:
		algorithm = jose.RS256
	case ed25519.PrivateKey:
		algorithm = jose.EdDSA
	case *ecdsa.PrivateKey:
		algorithm = map[int]jose.SignatureAlgorithm{256: jose.ES256, 384: jose.ES384, 521: jose.ES512}[key.Params().BitSize]
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil)
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: client.ID, Subject: client.ID, ID: rand.Text(),
		Audience: jwt.Audience{cmp.Or(client.Issuer, client.TokenURL)},
		IssuedAt: jwt.NewNumericDate(time.Now()), Expiry: jwt.NewNumericDate(time.Now().Add(assertionLifetime)),
	}).Serialize()
}

func parseKey(keyPEM string) (any, error) {
	block, _ := pem.Decode([]byte(keyPEM))
	switch {
	case block == nil:
		return nil, errors.New("it has no PEM block")
	case block.Type == "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case block.Type == "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	}
	return x509.ParsePKCS8PrivateKey(block.Bytes)
}
