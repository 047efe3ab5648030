package render

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

var remoteType = Type{
	Name:    "remote",
	isSet:   func(spec *v1alpha1.MCPServerSpec) bool { return spec.Remote != nil },
	program: remoteProgram,
}

// remoteProgram runs nothing. Its secrets are for routers.
func remoteProgram(server *v1alpha1.MCPServerSpec, _ string) program {
	remote := server.Remote
	secrets := []*v1alpha1.SecretKey{remote.URLSecretRef, remote.TokenSecretRef, remote.CASecretRef}
	for _, header := range remote.Headers {
		secrets = append(secrets, header.SecretRef)
	}
	for _, argument := range remote.SecretArguments {
		secrets = append(secrets, &argument.SecretRef)
	}
	if remote.OAuth != nil {
		secrets = append(secrets, &remote.OAuth.ClientSecretRef)
	}
	return program{secrets: secrets}
}

// OAuthClient is a remote server's client as a file has it, given what stands for its secret there.
func OAuthClient(client *v1alpha1.OAuth, secret string) *mcpfile.OAuth {
	return &mcpfile.OAuth{
		ClientID: client.ClientID, ClientSecret: secret, Scopes: client.Scopes, TokenURL: client.TokenURL,
	}
}

// RemoteEndpoint says how routers reach a remote server, given the contents of its ServerReferences.
// It fails where they would refuse that, so that one server never spoils a profile's whole file.
func RemoteEndpoint(remote *v1alpha1.RemoteServer, contents Contents) (Endpoint, error) {
	var empty *v1alpha1.SecretKey
	// A value that came from a file or from echo ends with a newline, which is no part of it.
	text := func(ref *v1alpha1.SecretKey, otherwise string) string {
		if ref == nil {
			return otherwise
		}
		value := strings.TrimSpace(strings.TrimPrefix(string(contents.Of(Secret, ref.Name)[ref.Key]), "\ufeff"))
		if value == "" {
			empty = ref
		}
		return value
	}
	e := Endpoint{
		URL: text(remote.URLSecretRef, remote.URL), Token: text(remote.TokenSecretRef, ""),
		Remote: &Remote{
			Type: mcpfile.Type(remote.Transport), CA: text(remote.CASecretRef, ""),
			Headers: map[string]string{}, SecretArguments: map[string]string{},
		},
	}
	for _, header := range remote.Headers {
		e.Remote.Headers[header.Name] = text(header.SecretRef, header.Value)
	}
	for _, argument := range remote.SecretArguments {
		e.Remote.SecretArguments[argument.Name] = text(&argument.SecretRef, "")
	}
	if remote.OAuth != nil {
		e.Remote.OAuth = OAuthClient(remote.OAuth, text(&remote.OAuth.ClientSecretRef, ""))
	}

	// Without a URL a router would send the credentials to its default, a port on its own loopback.
	if empty != nil {
		return Endpoint{}, fmt.Errorf("the key %s of Secret %s is empty: give it a value", empty.Key, empty.Name)
	}
	if ca := remote.CASecretRef; ca != nil && !x509.NewCertPool().AppendCertsFromPEM([]byte(e.Remote.CA)) {
		return Endpoint{}, fmt.Errorf("the key %s of Secret %s holds no PEM certificate: correct it, or caSecretRef", ca.Key, ca.Name)
	}
	if err := checkRemote(e); err != nil {
		return Endpoint{}, fmt.Errorf("correct remote or its Secrets, since routers would refuse them: %w", err)
	}
	return e, nil
}

// checkRemote adds one field after another to an entry, so that it can name the one that a router would refuse.
func checkRemote(e Endpoint) error {
	var whole mcpfile.Server
	e.describe(&whole)
	entry := mcpfile.Server{Namespace: "remote", Type: whole.Type, URL: whole.URL}
	refused := func() bool {
		root := mcpfile.Root{Name: "trial", Action: []mcpfile.Server{entry}}
		_, err := mcpfile.Marshal(&mcpfile.File{Agents: []mcpfile.Agent{{Name: "trial", Roots: []mcpfile.Root{root}}}})
		return err != nil
	}
	const oneLine = "UTF-8 text, without a line break or another control character"
	if refused() {
		return errors.New(`url, or the value of urlSecretRef, must be like "https://example.com/mcp", ` +
			"with any credentials in tokenSecretRef or headers")
	}
	entry.Auth = whole.Auth
	if refused() {
		return errors.New("the value of tokenSecretRef must be " + oneLine)
	}
	entry.Headers = whole.Headers
	if refused() {
		return errors.New("headers must have names that differ by more than case, no Authorization beside " +
			"tokenSecretRef, and values that are " + oneLine)
	}
	if whole.OAuth != nil && !strings.HasPrefix(strings.ToLower(whole.URL), "https://") {
		return errors.New("with oauth, the value of urlSecretRef must start with https://")
	}
	entry.OAuth = whole.OAuth
	if refused() {
		return errors.New("the value of oauth.clientSecretRef must be " + oneLine + `, and oauth.tokenURL ` +
			`like "https://login.example.com/oauth/token"`)
	}
	entry.SecretArguments = whole.SecretArguments
	if refused() {
		return errors.New("the values of secretArguments must be UTF-8 text, and all values together under 1.5 MiB")
	}
	return nil
}
