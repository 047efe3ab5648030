package httpdoor

import (
	"net/url"
	"path"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzKeyIsTheSameInQuotesAndInItsLocation(f *testing.F) {
	for _, seed := range []string{`task/1?a#b`, `"a\"\\b"`, `..`, `"\n"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		key, err := parseKey(header)
		if err != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(parseKey(strconv.Quote(key))).To(Equal(key))
		location, err := (&url.URL{Path: "/"}).Parse(locationOf(key))
		g.Expect(err).NotTo(HaveOccurred())
		directory, step := path.Split(location.EscapedPath())
		g.Expect(directory).To(Equal(batchesRoute))
		g.Expect(url.PathUnescape(step)).To(Equal(key))
	})
}
