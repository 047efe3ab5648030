package watchdoor

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzSightHasAllOfItsQueryOrIsRefused(f *testing.F) {
	for _, seed := range []string{
		"root=a&lease=b%40c&computer=", "lease=a&lease=b", "lease=%zz", "lease=a;root=b", "leas=a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		g, w := NewWithT(t), httptest.NewRecorder()
		sight, _, ok := sightIn(w, &http.Request{URL: &url.URL{RawQuery: query}})
		if !ok {
			g.Expect(w.Code).To(Equal(http.StatusBadRequest))
			return
		}
		got := map[string]string{"root": sight.Root, "lease": sight.Lease, "computer": sight.Computer}
		for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
			key, value, _ := strings.Cut(pair, "=")
			name, err := url.QueryUnescape(key)
			g.Expect(got, err).To(HaveKey(name))
			g.Expect(url.QueryUnescape(value)).To(Equal(got[name]))
		}
	})
}
