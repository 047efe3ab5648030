package mcpfile

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Exposure is what an entry says about all that its server has besides tools.
type Exposure struct {
	// Resources filters by URI, and Prompts by name. Each is nil where the entry does not name them.
	Resources, Prompts *Filter
	// Instructions is nil where the entry does not say whether to pass them on.
	Instructions *bool
}

// nothing is the filter that lets nothing pass.
var nothing = Filter{Deny: []string{"*"}}

// Narrows reports whether the filter can leave anything out.
func (f Filter) Narrows() bool {
	return len(f.Deny) > 0 || len(f.Allow) > 0 && !slices.Contains(f.Allow, "*")
}

// AllowsNothing reports whether the filter is sure to leave everything out.
func (f Filter) AllowsNothing() bool { return slices.Contains(f.Deny, "*") }

// ResourceFilter returns the filter in force for the server's resources.
func (s *Server) ResourceFilter() Filter { return s.filterOr(s.Resources) }

// PromptFilter returns the filter in force for the server's prompts.
func (s *Server) PromptFilter() Filter { return s.filterOr(s.Prompts) }

// filterOr closes what a narrowed entry does not name: a resource may well show what a denied tool would.
func (s *Server) filterOr(named *Filter) Filter {
	switch {
	case named != nil:
		return *named
	case s.Tools.Narrows():
		return nothing
	}
	return Filter{}
}

// PassesInstructions reports whether clients get the server's instructions. By default those of a narrowed
// entry are left out, since they speak of tools that are not there.
func (s *Server) PassesInstructions() bool {
	if s.Instructions != nil {
		return *s.Instructions
	}
	return !s.Tools.Narrows()
}

// AllowsURI is Allows for a resource. A server may read a URI in more ways than one, so a denial holds for each.
func (f Filter) AllowsURI(uri string) bool {
	if !f.Narrows() {
		return true
	}
	if HasDotSegments(uri) || !f.Allows(uri) {
		return false
	}
	denials := Filter{Deny: f.Deny}
	plain := unescaped(uri)
	if !denials.Allows(plain) {
		return false
	}
	parsed, err := url.Parse(strings.TrimSpace(uri))
	if err != nil {
		bare, _, _ := strings.Cut(strings.ReplaceAll(plain, "#", "?"), "?")
		return denials.Allows(bare)
	}
	host := parsed.Hostname()
	if parsed.Scheme == "file" {
		host = "" // Servers take file://localhost/a for file:///a.
	}
	bare := parsed.Scheme + "://" + host + parsed.Opaque + strings.TrimSuffix(path.Clean("/"+parsed.Path), "/")
	return denials.Allows(bare)
}

// HasDotSegments reports whether a server may find "." or ".." in a URI's path, which lead away from
// what the URI seems to name. URL parsers drop tabs and line breaks, and take a backslash for a slash.
func HasDotSegments(uri string) bool {
	plain := strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(unescaped(uri))
	isBoundary := func(r rune) bool { return strings.ContainsRune(`/\?#:`, r) }
	for segment := range strings.FieldsFuncSeq(strings.TrimSpace(plain), isBoundary) {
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

var escape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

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

func (e *entry) readExposure() {
	named := func(f field) *Filter { return new(e.filter(f)) }
	read(e, "resources", &e.Resources, named)
	read(e, "prompts", &e.Prompts, named)
	read(e, "instructions", &e.Instructions, func(f field) *bool { return new(e.boolean(f)) })
}
