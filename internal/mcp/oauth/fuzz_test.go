package oauth

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

func FuzzChallengeComesBackAmongOthers(f *testing.F) {
	f.Add(`a", Bearer error="x`, `https://a.example/m?b=\`, "read write read \x00")
	f.Add("", "", "")
	f.Fuzz(func(t *testing.T, realm, metadata, scopes string) {
		if all := realm + " " + metadata + " " + scopes; !utf8.ValidString(all) || strings.Contains(all, "\n") {
			return
		}
		quoted := func(text string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"` }
		header := http.Header{"Www-Authenticate": {
			"Basic realm=" + quoted(metadata),
			"bearer Realm = " + quoted(realm) + ", resource_metadata=" + quoted(metadata) + ",scope=" + quoted(scopes),
			"DPoP error=" + quoted(realm) + ", scope=other",
		}}
		g, got := NewWithT(t), ChallengeIn(header)
		g.Expect([]string{got.realm, got.metadata, got.problem}).To(Equal([]string{realm, metadata, ""}))
		for _, scope := range got.Scopes {
			g.Expect(strings.Fields(scopes)).To(ContainElement(scope))
			g.Expect(strconv.QuoteToASCII(scope)).To(Equal(`"` + scope + `"`))
		}
	})
}

func FuzzMetadataLeadsToNoOtherOrigin(f *testing.F) {
	for _, seed := range []string{
		"https://SERVER.example:443/team/", "https://server.example@other.example/team", "https://server.example/te",
		"https://[::1]:8/a%2Fb?c#d",
	} {
		f.Add(seed)
	}
	server := &url.URL{Scheme: "https", Host: "server.example", Path: "/team/mcp"}
	f.Fuzz(func(t *testing.T, named string) {
		g := NewWithT(t)
		issuer, err := url.Parse(named)
		if covers(named, server) {
			g.Expect(issuer.Scheme+"://"+issuer.Host, err).To(MatchRegexp(`(?i)^https://server\.example(:|:443)?$`))
			g.Expect(strings.TrimSuffix(issuer.Path, "/")).To(BeElementOf("", "/team", "/team/mcp"))
		}
		if err != nil || issuer.Scheme != "https" || issuer.Host == "" {
			return
		}
		for _, address := range metadataAddresses(issuer) {
			if asked, err := url.Parse(address); err == nil {
				g.Expect(sameOrigin(asked, issuer)).To(BeTrue(), "it asks %s", address)
			}
		}
	})
}
