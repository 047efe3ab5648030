package client

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestCookiesAreSmallAndGoOnlyToTheirOrigin(t *testing.T) {
	g := NewWithT(t)
	from := &url.URL{Scheme: "https", Host: "a.example"}
	given := []string{"replica=2; Domain=example", "large=1; Path=/" + strings.Repeat("x", 1<<16)}
	var jar cookies
	jar.take(&http.Response{Header: http.Header{"Set-Cookie": given}}, request{url: from})

	g.Expect(jar.addTo(http.Header{}, from).Get("Cookie")).To(Equal("replica=2"))
	g.Expect(jar.addTo(http.Header{}, &url.URL{Scheme: "http", Host: "a.example"})).To(BeEmpty())
	g.Expect(jar.addTo(http.Header{}, &url.URL{Scheme: "https", Host: "b.example"})).To(BeEmpty())
}
