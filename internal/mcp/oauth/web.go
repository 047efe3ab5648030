// Package oauth gets, keeps and renews the tokens of MCP servers that want OAuth.
package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/loopback"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	requestTimeout = 20 * time.Second
	maxDocument    = 1 << 20
	maxRedirects   = 5
)

// Proxy chooses the proxy for a request, as in http.Transport.
type Proxy func(*http.Request) (*url.URL, error)

// refusalError is a failure that lasts until somebody acts.
type refusalError struct{ error }

func (e refusalError) Unwrap() error { return e.error }

func refusef(format string, args ...any) error { return refusalError{fmt.Errorf(format, args...)} }

// Lasting reports whether waiting will not cure err.
func Lasting(err error) bool { return errors.As(err, new(refusalError)) }

// checkPrivate refuses an address to which a credential would travel in the clear.
func checkPrivate(address *url.URL) error {
	if address.Scheme == "https" || address.Scheme == "http" && loopback.Names(address.Hostname()) {
		return nil
	}
	return refusef("OAuth needs HTTPS anywhere but on loopback, and %.100q has none", origin(address))
}

func origin(address *url.URL) string { return strings.ToLower(address.Scheme + "://" + address.Host) }

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Scheme == "https" {
			return cmp.Or(u.Port(), "443")
		}
		return cmp.Or(u.Port(), "80")
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// web makes the requests of OAuth for one entry.
type web struct {
	entry  mcpfile.Server
	server *url.URL
	client *http.Client
	next   http.RoundTripper
}

func newWeb(entry mcpfile.Server, proxy Proxy) (*web, error) {
	server, err := url.Parse(entry.URL)
	if err != nil {
		return nil, refusef("its URL is malformed")
	}
	if entry.OAuth == nil {
		entry.OAuth = &mcpfile.OAuth{}
	}
	transport := &http.Transport{Proxy: proxy, DisableKeepAlives: true}
	if entry.CAFile != "" {
		roots, err := publicRootsAnd(entry.CAFile)
		if err != nil {
			return nil, refusalError{err}
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	w := &web{entry: entry, server: server, next: transport}
	w.client = &http.Client{Transport: w, Timeout: requestTimeout, CheckRedirect: onlyDocuments}
	return w, checkPrivate(server)
}

// publicRootsAnd keeps the public authorities, since a private server often has a public authorization server.
func publicRootsAnd(caFile string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(caFile) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(pem)
	return roots, nil
}

// onlyDocuments follows the redirects of public documents. Every other request holds a credential.
func onlyDocuments(_ *http.Request, earlier []*http.Request) error {
	if earlier[0].Method != http.MethodGet || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// RoundTrip checks each address, also those that redirects name.
func (w *web) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := w.check(request.URL); err != nil {
		return nil, err
	}
	return w.next.RoundTrip(request)
}

// check also keeps a server elsewhere from pointing Saucer at what listens on this machine.
func (w *web) check(address *url.URL) error {
	if loopback.Names(address.Hostname()) && !loopback.Names(w.server.Hostname()) {
		chosen := w.entry.OAuth
		if address.String() != chosen.TokenURL && !strings.HasPrefix(chosen.Issuer+"/", origin(address)+"/") {
			return refusef("a server elsewhere names %.100q, which is on this machine", origin(address))
		}
	}
	return checkPrivate(address)
}

// exchange sends a JSON body, if there is one, and returns the answer.
func (w *web) exchange(ctx context.Context, method, address string, body []byte) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, refusef("the address %.100q is malformed", address)
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	resp, err := w.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxDocument))
	return resp.StatusCode, answer, err
}

// document is metadata that can tell itself from whatever else a server answers to an unknown path.
type document interface{ complete() bool }

// first returns the first document at some addresses. It is nil without an error only if all say that they have none.
func first[T document](ctx context.Context, w *web, addresses ...string) (*T, error) {
	var failure error
	for _, address := range addresses {
		status, body, err := w.exchange(ctx, http.MethodGet, address, nil)
		var found T
		switch {
		case err != nil:
			failure = err
		case passing(status):
			failure = fmt.Errorf("%d from %.200q", status, address)
		case status == http.StatusOK && json.Unmarshal(body, &found) == nil && found.complete():
			return &found, nil
		}
	}
	return nil, failure
}

func passing(status int) bool {
	return status >= http.StatusInternalServerError ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}
