package mcpdoor

import (
	"bytes"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

func FuzzSealOpensOnlyForItsOwner(f *testing.F) {
	f.Add([]byte(`{"round":2}`), "ann", "bob", "AAAA")
	f.Add([]byte(`""`), "", "", "")
	f.Fuzz(func(t *testing.T, state []byte, owner, other, forged string) {
		sealWith := func(secrets ...string) stateSeal { return stateSeal{func() []string { return secrets }} }
		g, rotated := NewWithT(t), sealWith("new", "old")
		sealed := rawjson.View(sealWith("old").close(state, owner)).Str
		opened, ok := rotated.open(sealed, owner)
		g.Expect(ok && bytes.Equal(opened, state)).To(BeTrue())
		_, ok = rotated.open(sealed, other)
		g.Expect(ok).To(Equal(other == owner))
		_, ok = sealWith("new").open(sealed, owner)
		g.Expect(ok).To(BeFalse())
		for _, text := range []string{forged, forged + sealed, sealed + forged} {
			if opened, ok := rotated.open(text, owner); ok {
				g.Expect(string(opened)).To(Equal(string(state)))
			}
		}
	})
}
