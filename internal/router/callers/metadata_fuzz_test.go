package callers

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/oauth"
)

func FuzzProxyHeadersChangeNothingButTheAddress(f *testing.F) {
	f.Add(`proto=HTTPS;host="a.example:8443", host=b`, "", "/team/", "/mcp/A?b=c")
	f.Add(`host=a", scope="all`, "a@b", `/x"`, `/mcp/"?",scope="all\`)
	f.Fuzz(func(t *testing.T, standard, host, prefix, target string) {
		address, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		g := NewWithT(t)
		r := &http.Request{Host: "router", URL: address, Header: http.Header{
			"Forwarded": {standard}, "X-Forwarded-Host": {host}, "X-Forwarded-Prefix": {prefix},
		}}
		base := baseURL(r)
		g.Expect(base).To(Or(HavePrefix("http://"), HavePrefix("https://")))
		g.Expect(strings.ContainsAny(base, "@?#\\\" \r\n")).To(BeFalse(), base)

		challenge := `Bearer realm="saucer"` + login{issuers: []string{"issuer"}, scopes: []string{"read"}}.challenge(r)
		g.Expect(oauth.ChallengeIn(http.Header{"Www-Authenticate": {challenge}}).Scopes).To(Equal([]string{"read"}))
	})
}
