package client

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

const maxRedirects = 5

// follow returns where a redirect leads, if a request with our credentials may go there.
func (w *wire) follow(resp *http.Response, r request, earlier int) (*url.URL, error) {
	named, err := r.url.Parse(resp.Header.Get("Location"))
	if err != nil || resp.Header.Get("Location") == "" {
		return nil, &fault{fmt.Errorf("%d from %s", resp.StatusCode, w.address), Refused}
	}
	next := destination(r.url, named)
	// Other redirects mean a GET of something else, unless all that they ask for is a slash or TLS.
	keepsMethod := r.method == http.MethodGet || differsBySlash(r.url, named) || isUpgrade(r.url, named) ||
		resp.StatusCode == http.StatusTemporaryRedirect || resp.StatusCode == http.StatusPermanentRedirect
	if next == nil || earlier == maxRedirects || !keepsMethod {
		return nil, quoting(w.redirectError(named), w.address+" redirects elsewhere: check the path")
	}
	if r.method == http.MethodPost {
		w.moved.Store(next)
	}
	return next, nil
}

// redirectError never advises an address to which credentials would go in the clear.
func (w *wire) redirectError(to *url.URL) error {
	if w.url.Scheme == "https" && to.Scheme != "https" {
		return fmt.Errorf("%s redirects to an address without TLS: check its path, and that its proxy sets X-Forwarded-Proto",
			w.address)
	}
	return advice.Errorf("%s redirects to %s: if that is the server and may have its credentials, %s",
		w.address, withoutKeys(to), advice.RightAddress)
}

// destination returns where to go for a redirect, or nil. A server behind a proxy names itself by the scheme,
// host or port that it sees, and then only its path means something here.
func destination(from, named *url.URL) *url.URL {
	next := *named
	next.User = nil
	if isUpgrade(from, named) {
		return &next
	}
	next.Scheme, next.Host = from.Scheme, from.Host
	sameHost := strings.EqualFold(from.Hostname(), named.Hostname())
	switch {
	case sameHost && from.Scheme == named.Scheme && portOf(from) == portOf(named):
	case sameHost && from.Scheme == "https" && named.Scheme == "http" && from.Path != named.Path:
	case differsBySlash(from, named):
	default:
		return nil
	}
	return &next
}

// isUpgrade reports whether an address is the same host's with TLS, both on their default ports.
func isUpgrade(from, to *url.URL) bool {
	return strings.EqualFold(from.Hostname(), to.Hostname()) &&
		from.Scheme == "http" && portOf(from) == "80" && to.Scheme == "https" && portOf(to) == "443"
}

func differsBySlash(a, b *url.URL) bool { return a.Path+"/" == b.Path || a.Path == b.Path+"/" }

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}
