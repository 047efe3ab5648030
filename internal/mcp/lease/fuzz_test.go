package lease_test

import (
	"net/url"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

func FuzzAddressGivesItsPathBack(f *testing.F) {
	f.Add("/saucer-pools/shell/g.1/mcp")
	f.Add("/saucer-pools/shared/shared/shared/mcp/mcp")
	f.Add("/saucer-pools/a/mcp/one-pod/mcp/Part_1")
	f.Fuzz(func(t *testing.T, path string) {
		if address, ok := lease.AddressAt(path); ok {
			g := NewWithT(t)
			g.Expect(address.Path()).To(Equal(path))
			inLink, _ := lease.AddressIn("https://broker.example" + path + "?a=b")
			g.Expect(inLink).To(Equal(address))
		}
	})
}

func FuzzNameAgreesWithParseQuery(f *testing.F) {
	for _, seed := range []string{"a=b&lease=task%2D1", "lease=a&lease=b", "lease=%zz", "lease=a@b", "l%65ase=a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		name, err := lease.NameIn(&url.URL{RawQuery: query})
		if err != nil {
			return
		}
		g := NewWithT(t)
		values, _ := url.ParseQuery(query) // It keeps the pairs that it can read.
		g.Expect(name).To(Equal(values.Get("lease")))
		own, owner := lease.SplitName(lease.OwnedName(name, "ann"))
		g.Expect([]string{own, owner}).To(Equal([]string{name, "ann"}))
	})
}
