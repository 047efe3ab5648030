package tenancy

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzRecordWrittenOverAnotherIsOneOfThemOrAnError(f *testing.F) {
	f.Add("a much longer\nlease", "b", uint16(999))
	f.Add("a", "b", uint16(30))
	f.Fuzz(func(t *testing.T, oldID, newID string, written uint16) {
		old := record{BootID: "boot", Sequence: 1, Barred: []string{strings.ToValidUTF8(oldID, "?")}}
		next := record{BootID: "boot", Sequence: 2, Barred: []string{strings.ToValidUTF8(newID, "?")}}
		g, whole := NewWithT(t), next.encode()
		start, under := whole[:min(int(written), len(whole))], old.encode()
		got, err := decode(slices.Concat(start, under[min(len(start), len(under)):]))
		if len(start) == len(whole) {
			g.Expect(got, err).To(Equal(next))
		} else if err == nil {
			g.Expect(got).To(BeElementOf(old, next))
		}
	})
}
