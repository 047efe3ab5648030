package mcpfile

import (
	"net/url"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// A server may read a resource's URI in more ways than one, so filters and rules hold for each.

var (
	escape = lazy.Regexp(`%[0-9A-Fa-f]{2}`)
	// uriParts has the scheme, the authority and the path. Unlike url.Parse, it refuses nothing.
	uriParts = lazy.Regexp(`^(?:([^:/?#]*):)?(?://([^/?#]*))?([^?#]*)`)
	userPort = lazy.Regexp(`^.*@|:\d*$`)
	slashes  = lazy.Regexp(`/+`)
	breaks   = strings.NewReplacer("\t", "", "\r", "", "\n", "")
	// fileSlashes are those that a server finds when it decodes a file's path.
	fileSlashes = strings.NewReplacer("%2F", "/", "%5C", "/")
)

// AllowsURI is Allows for a resource.
func (f Filter) AllowsURI(uri string) bool {
	if !f.Narrows() {
		return true
	}
	if HasDotSegments(uri) || !f.Allows(uri) {
		return false
	}
	// A file is the same whatever follows its path, so "*.md" is not for "key#.md".
	parts := uriParts.FindStringSubmatch(cleaned(uri))
	if strings.EqualFold(parts[1], "file") && !slices.Contains(f.Allow, uri) && !f.Allows(parts[0]) {
		return false
	}
	denials, plain := Filter{Deny: f.Deny}, PlainURI(uri)
	return denials.Allows(unescaped(uri)) && denials.Allows(unescaped(plain)) && denials.Allows(bare(plain))
}

// bare leaves of a URI only what every server heeds: its scheme, its host and its path.
func bare(uri string) string {
	parts := uriParts.FindStringSubmatch(uri)
	scheme, host := parts[1], userPort.ReplaceAllString(parts[2], "")
	if scheme == "file" {
		host = "" // Some servers take file://any/a for file:///a.
	}
	path := slashes.ReplaceAllString(unescaped(parts[3]), "/")
	return scheme + "://" + host + strings.TrimSuffix(path, "/")
}

// PlainURI returns what a URI comes to at a server that reads it as a URL, and opens the file or the page.
func PlainURI(uri string) string {
	uri = NormalURI(cleaned(uri))
	parts := uriParts.FindStringSubmatch(strings.ReplaceAll(uri, `\`, "/"))
	scheme, host, path := parts[1], strings.ToLower(parts[2]), parts[3]
	switch scheme {
	case "file":
		if host == "localhost" {
			host = ""
		}
		return "file://" + host + slashes.ReplaceAllString("/"+fileSlashes.Replace(path), "/")
	case "http", "https":
		query, _, _ := strings.Cut(uri[len(parts[0]):], "#")
		return scheme + "://" + host + path + query
	}
	return uri
}

// cleaned drops what URL parsers do: tabs and line breaks, and spaces and control characters at the ends.
func cleaned(uri string) string {
	return breaks.Replace(strings.TrimFunc(strings.TrimSpace(uri), func(r rune) bool { return r <= ' ' }))
}

// HasDotSegments reports whether a server may find "." or ".." in a URI's path, which lead away from
// what the URI seems to name. URL parsers take a backslash for a slash.
func HasDotSegments(uri string) bool {
	isBoundary := func(r rune) bool { return strings.ContainsRune(`/\?#:`, r) }
	for segment := range strings.FieldsFuncSeq(cleaned(unescaped(cleaned(uri))), isBoundary) {
		if segment == "." || segment == ".." {
			return true
		}
	}
	return false
}

// unescaped decodes each valid escape, and leaves a stray "%" as it is.
func unescaped(uri string) string {
	return escape.ReplaceAllStringFunc(uri, func(escaped string) string {
		decoded, _ := url.PathUnescape(escaped) // The pattern matches only valid escapes.
		return decoded
	})
}

// NormalURI spells a URI as RFC 3986 recommends for comparing: its scheme in lower case, and no escape
// for a character that needs none.
func NormalURI(uri string) string {
	uri = strings.TrimSpace(uri)
	if scheme, rest, found := strings.Cut(uri, ":"); found {
		uri = strings.ToLower(scheme) + ":" + rest
	}
	return escape.ReplaceAllStringFunc(uri, func(escaped string) string {
		if decoded := unescaped(escaped); decoded == url.QueryEscape(decoded) {
			return decoded
		}
		return strings.ToUpper(escaped)
	})
}
