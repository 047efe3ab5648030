package console

import (
	"net/url"
	"path"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzTakeoverStaysOnItsRoute(f *testing.F) {
	for _, seed := range []string{"Agent/Screen?lease=a", "../approvals", "%2e%2e/batches?x#y", "a%2Fb/%zz", "/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		route, err := takeoverRoute(target)
		if err != nil {
			return
		}
		g := NewWithT(t)
		sent, err := url.ParseRequestURI(route)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(path.Clean(sent.EscapedPath())).To(MatchRegexp(`^/v1/takeovers/[^/]+/[^/]+$`))
	})
}
