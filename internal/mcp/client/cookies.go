package client

import (
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// RFC 6265 asks a client to keep 50 cookies of 4 KiB. A cookie's size includes its attributes, which it holds on to.
const maxCookies, maxCookieBytes = 50, 8 << 10

// cookies are those of one connection, by which a balancer keeps it on one replica. They go back to the scheme
// and host that set them, whatever path and domain they name: behind a proxy, a server has those wrong.
type cookies struct {
	mu           sync.Mutex
	scheme, host string
	kept         []*http.Cookie
}

func (c *cookies) take(resp *http.Response, r request) {
	given := resp.Cookies()
	if len(given) == 0 {
		return
	}
	// The answer to server/discover may come late, and from another replica than the one with the session.
	yields := r.ex != nil && r.ex.method == mcp.MethodServerDiscover && r.ex.greets
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.scheme != r.url.Scheme || c.host != r.url.Host {
		c.scheme, c.host, c.kept = r.url.Scheme, r.url.Host, nil
	}
	for _, cookie := range given {
		sameName := func(other *http.Cookie) bool { return other.Name == cookie.Name }
		if len(cookie.Raw) > maxCookieBytes || yields && slices.ContainsFunc(c.kept, sameName) {
			continue
		}
		if cookie.MaxAge != 0 {
			cookie.Expires = time.Now().Add(time.Duration(min(cookie.MaxAge, math.MaxInt32)) * time.Second)
		}
		c.kept = append(slices.DeleteFunc(c.kept, sameName), cookie)
	}
	c.kept = slices.Delete(c.kept, 0, max(len(c.kept)-maxCookies, 0))
}

// addTo returns a header with the cookies, and leaves the one that it is given as it is. The entry's own come first.
func (c *cookies) addTo(header http.Header, to *url.URL) http.Header {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.kept) == 0 || c.scheme != to.Scheme || c.host != to.Host {
		return header
	}
	r := http.Request{Header: header.Clone()}
	for _, cookie := range c.kept {
		_, err := r.Cookie(cookie.Name)
		if errors.Is(err, http.ErrNoCookie) && (cookie.Expires.IsZero() || time.Now().Before(cookie.Expires)) {
			r.AddCookie(cookie)
		}
	}
	return r.Header
}
