package mcpfile_test

import (
	"net/url"
	"path"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

func FuzzAllowedURINamesNoDeniedFile(f *testing.F) {
	for _, seed := range []string{
		"file:///docs/a.md", "FILE://localhost//secret/a", "file:///docs/%2e%2e/secret/a", "file:/%73ecret%2Fa?b#c",
		"file:///docs/key#.md",
	} {
		f.Add(seed)
	}
	denying := mcpfile.Filter{Deny: []string{"file:///secret/*"}}
	allowing := mcpfile.Filter{Allow: []string{"file:///docs/*.md"}}
	f.Fuzz(func(t *testing.T, uri string) {
		parsed, err := url.Parse(uri)
		if err != nil || parsed.Scheme != "file" {
			return
		}
		g, opened := NewWithT(t), path.Clean(parsed.Path)
		if denying.AllowsURI(uri) {
			g.Expect(opened).NotTo(HavePrefix("/secret/"))
		}
		if allowing.AllowsURI(uri) {
			g.Expect(opened).To(And(HavePrefix("/docs/"), HaveSuffix(".md")))
		}
	})
}
