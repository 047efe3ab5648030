package mcpfile

import (
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

var hostName = lazy.Regexp(`^[\pL\pN_.-]+$`)

// readAddress sets the URL from url, or from host, port and path.
func (e *entry) readAddress() {
	var parts []field
	for _, key := range []string{"host", "port", "path"} {
		if f, given := e.given[key]; given {
			parts = append(parts, f)
		}
	}
	whole, given := e.given["url"]
	switch {
	case given && len(parts) > 0:
		e.failf(parts[0].line, `%q and "url" both say where the server is: remove one`, parts[0].key)
	case given:
		e.URL = e.addressPart(whole, validURL, `must be like "https://example.com/mcp", with any credentials in "auth" or "headers"`)
	case len(parts) > 0 || e.Unavailable == "":
		e.URL = e.joinAddress()
	}
}

// joinAddress returns "" if a part is unusable.
func (e *entry) joinAddress() string {
	host, port, path := "localhost", "8000", "/mcp"
	if e.Type == SSE {
		path = "/sse"
	}
	if f, given := e.given["host"]; given {
		host = e.addressPart(f, validHost, `must be only a name or an IP address: use "port" and "path" for the rest, or "url" for the whole`)
	}
	if f, given := e.given["port"]; given {
		port = e.addressPart(f, validPort, "must be a number from 1 to 65535")
	}
	if f, given := e.given["path"]; given {
		path = "/" + strings.TrimPrefix(e.addressPart(f, validPath, `must be a URL's path, such as "/mcp"`), "/")
	}
	if host == "" || port == "" {
		return ""
	}
	origin := url.URL{Scheme: "http", Host: net.JoinHostPort(unbracket(host), port)}
	return origin.String() + path
}

// addressPart returns "" for an invalid value. Where an unset variable is to blame the file is
// well-formed, and only this server is lost.
func (e *entry) addressPart(f field, valid func(string) bool, rule string) string {
	text, unset := e.expand(f)
	text = strings.TrimSpace(text)
	switch {
	case valid(text), e.template && HasDeferred(text):
		return text
	case len(unset) > 0:
		e.lacks(f, unset[0])
	default:
		e.failf(f.line, "%q %s", f.key, rule)
	}
	return ""
}

func validURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.User == nil &&
		validHost(u.Hostname()) && (u.Port() == "" || validPort(u.Port()))
}

func validHost(text string) bool {
	_, err := netip.ParseAddr(unbracket(text))
	return err == nil || hostName.MatchString(text)
}

func validPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

func validPath(text string) bool {
	return validURL("http://localhost/"+text) && !strings.HasPrefix(text, "http://") && !strings.HasPrefix(text, "https://")
}

func unbracket(host string) string {
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		return host[1 : len(host)-1]
	}
	return host
}

// IsLoopback reports whether a URL's host means whichever machine connects to it.
func IsLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().IsLoopback() || address.Unmap().IsUnspecified()
	}
	return strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(host), "."), ".localhost")
}
