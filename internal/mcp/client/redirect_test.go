package client

import (
	"net/url"
	"testing"

	. "github.com/onsi/gomega"
)

func TestARedirectLeadsToNoOtherHostAndNeverAwayFromTLS(t *testing.T) {
	for _, c := range []struct{ from, named, want string }{
		{"https://a.example/mcp", "https://A.example:443/v2", "https://a.example/v2"},
		{"https://a.example/mcp", "http://a.example/v2", "https://a.example/v2"},
		{"https://a.example/mcp", "http://inner:8000/mcp/", "https://a.example/mcp/"},
		{"http://a.example/mcp", "https://me:key@a.example/mcp", "https://a.example/mcp"},
		{"https://a.example/mcp", "http://a.example/mcp", ""},
		{"https://a.example/mcp", "https://b.example/v2", ""},
		{"https://a.example/mcp", "https://a.example:8443/v2", ""},
		{"http://a.example:8000/mcp", "https://a.example/mcp", ""},
	} {
		g := NewWithT(t)
		from, err := url.Parse(c.from)
		g.Expect(err).NotTo(HaveOccurred())
		named, err := url.Parse(c.named)
		g.Expect(err).NotTo(HaveOccurred())
		got := ""
		if next := destination(from, named); next != nil {
			got = next.String()
		}
		g.Expect(got).To(Equal(c.want), "%s to %s", c.from, c.named)
	}
}
