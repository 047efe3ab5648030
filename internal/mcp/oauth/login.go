package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// ErrOtherLogin is the error for a redirect that does not answer this login, which can go on waiting.
var ErrOtherLogin = errors.New("that address does not answer this login")

// LoginOptions are what a login needs beyond its entry.
type LoginOptions struct {
	// RedirectURL is where the browser is sent afterwards.
	RedirectURL string
	// DocumentURL, if set, is that of a client ID metadata document.
	DocumentURL string
	// Scopes are asked for besides those of the entry or the server.
	Scopes []string
}

// Login is a person's login, between its link and the redirect.
type Login struct {
	// Link is for the person to open.
	Link string

	web                       *web
	found                     *discovery
	kept                      record
	state, verifier, redirect string
}

// StartLogin finds the entry's authorization server, and registers there if it has to.
func StartLogin(ctx context.Context, entry mcpfile.Server, opts LoginOptions) (*Login, error) {
	w, err := newWeb(entry, http.ProxyFromEnvironment)
	if err != nil {
		return nil, err
	}
	found, err := w.discover(ctx)
	if err != nil {
		return nil, err
	}
	page, err := url.Parse(found.AuthorizationURL)
	if err != nil || page.Host == "" {
		return nil, fmt.Errorf("%.100q has no page to log in at: use client credentials", found.Issuer)
	}
	if err := w.check(page); err != nil {
		return nil, err
	}
	if !slices.Contains(found.PKCEMethods, "S256") {
		return nil, fmt.Errorf("%.100q does not offer PKCE with S256, without which a login is not safe", found.Issuer)
	}
	l := &Login{web: w, found: found, state: rand.Text(), verifier: oauth2.GenerateVerifier(), redirect: opts.RedirectURL}
	l.kept.Scopes = l.scopes(opts.Scopes)
	l.kept.Client, err = l.client(ctx, opts.DocumentURL)
	if err != nil {
		return nil, err
	}
	config := oauth2.Config{
		ClientID: l.kept.Client.ID, RedirectURL: l.redirect, Scopes: l.kept.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: found.AuthorizationURL},
	}
	resource := oauth2.SetAuthURLParam("resource", found.resource)
	l.Link = config.AuthCodeURL(l.state, oauth2.S256ChallengeOption(l.verifier), resource)
	return l, nil
}

// scopes keeps those of the last login, so that gaining one loses no other.
func (l *Login) scopes(extra []string) []string {
	scopes := l.web.entry.OAuth.Scopes
	if scopes == nil {
		scopes = l.found.suggested
	}
	if last := storeOf(l.web.server).read(); last != nil && last.Client.Issuer == l.found.Issuer {
		scopes = union(scopes, last.Scopes)
	}
	scopes = union(scopes, extra)
	// Alone, this scope would take the place of the issuer's default ones.
	if scopes != nil && slices.Contains(l.found.Scopes, "offline_access") {
		scopes = union(scopes, []string{"offline_access"})
	}
	return scopes
}

func (l *Login) client(ctx context.Context, documentURL string) (registration, error) {
	client := l.web.ownClient(l.found)
	switch {
	case client.ID != "":
		return client, nil
	case documentURL != "" && l.found.TakesDocuments:
		client.ID = documentURL
		return client, nil
	case l.found.RegistrationURL != "":
		return l.register(ctx, client)
	}
	return client, fmt.Errorf(`%.100q registers no client by itself: register one there with the redirect URL %s, `+
		`and name it with "oauth: {client_id: ID}" or --client-id`, l.found.Issuer, l.redirect)
}

// application is the request of RFC 7591.
type application struct {
	Name      string   `json:"client_name"`
	Type      string   `json:"application_type"`
	Redirects []string `json:"redirect_uris"`
	Grants    []string `json:"grant_types"`
	Responses []string `json:"response_types"`
	Method    string   `json:"token_endpoint_auth_method"`
	Scope     string   `json:"scope,omitempty"`
}

func (l *Login) register(ctx context.Context, client registration) (registration, error) {
	methods := []string{"none", inBody, inHeader}
	offered := slices.IndexFunc(methods, func(method string) bool { return slices.Contains(l.found.AuthMethods, method) })
	asked := application{
		Name: "Saucer", Type: "native", Redirects: []string{l.redirect}, Responses: []string{"code"},
		Grants: []string{"authorization_code"}, Method: methods[max(offered, 0)], Scope: strings.Join(l.kept.Scopes, " "),
	}
	if l.found.Grants == nil || slices.Contains(l.found.Grants, "refresh_token") {
		asked.Grants = append(asked.Grants, "refresh_token")
	}
	body, _ := json.Marshal(asked) // Strings always encode.
	status, body, err := l.web.exchange(ctx, http.MethodPost, l.found.RegistrationURL, body)
	if err != nil {
		return client, fmt.Errorf("register a client: %w", err)
	}
	answer := gjson.ParseBytes(body)
	client.ID, client.Secret = answer.Get("client_id").Str, answer.Get("client_secret").Str
	client.Method = cmp.Or(answer.Get("token_endpoint_auth_method").Str, asked.Method)
	if status >= http.StatusMultipleChoices || client.ID == "" {
		reason := cmp.Or(answer.Get("error_description").Str, answer.Get("error").Str, http.StatusText(status))
		return client, fmt.Errorf(`%.100q refuses to register a client (%d %.200q): if the server takes a fixed token, `+
			`set "auth", and else name a registered client with --client-id`, l.found.Issuer, status, reason)
	}
	return client, nil
}

// Finish takes the query of the redirect, and keeps the tokens.
func (l *Login) Finish(ctx context.Context, redirect url.Values) error {
	switch issuer := redirect.Get("iss"); {
	case redirect.Get("state") != l.state:
		return ErrOtherLogin
	case (redirect.Has("iss") || l.found.SendsIssuer) && issuer != l.found.Issuer:
		return fmt.Errorf("the answer comes from %.100q and not from %.100q, so it was not used", issuer, l.found.Issuer)
	case redirect.Has("error"):
		return fmt.Errorf("the login was refused: %.40q %.200q", redirect.Get("error"), redirect.Get("error_description"))
	}
	token, err := l.web.grant(ctx, l.kept.Client, url.Values{
		"grant_type": {"authorization_code"}, "code": {redirect.Get("code")},
		"code_verifier": {l.verifier}, "redirect_uri": {l.redirect},
	})
	if err != nil {
		return err
	}
	l.kept.Token = *token
	l.web.bind(l.found.Issuer)
	s := storeOf(l.web.server)
	return s.locked(ctx, func() error { return s.write(&l.kept) })
}
