package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzRelayedPathStaysOnItsRoute(f *testing.F) {
	for _, seed := range []string{
		"v1/screens/a%2Fb/c%3Fd", "v1/activity/..%2Fstatus", "v1/jobs/%2e/a", "v1/activity/1/images/%252e%252e",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, escaped string) {
		steps := splitPath(escaped)
		if !isRelayed(http.MethodGet, steps) {
			return
		}
		g := NewWithT(t)
		sent, err := url.ParseRequestURI(joinRoute(steps, nil))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(sent.RawQuery).To(BeEmpty())
		g.Expect(splitPath(sent.EscapedPath()[1:])).To(Equal(steps))
		// A proxy may unescape the path before it resolves it.
		resolved := path.Clean(strings.ReplaceAll(sent.Path, `\`, "/"))
		g.Expect(resolved).To(MatchRegexp(`^/v1/(screens|jobs|activity)/[^/]`))
	})
}
