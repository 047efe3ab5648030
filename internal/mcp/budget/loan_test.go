package budget

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestALoanEndsWhenTheClaimsNeedIt(t *testing.T) {
	const left = 64 << 20
	for name, grow := range map[string]func(b *Budget, size int){
		"a request":   func(b *Budget, size int) { _, _ = b.Admit(size) },
		"a reply":     func(b *Budget, size int) { _ = b.Open().Reply(t.Context(), size) },
		"held memory": func(b *Budget, size int) { b.Open().Hold(2 * size) },
		"many requests": func(b *Budget, size int) {
			for range size / Small {
				_, _ = b.Admit(0)
			}
		},
		"a spool without a disk": func(b *Budget, size int) {
			b.spilled.Store(maxSpilled)
			s := b.Spool()
			t.Cleanup(s.Close)
			s.Force(make([]byte, 2*size))
		},
	} {
		g, b, recalls := NewWithT(t), new(Budget), 0
		lend := func() bool {
			_, ok := b.Lend(left, func() { recalls++ })
			return ok
		}
		g.Expect(lend()).To(BeTrue(), name)
		grow(b, 1<<20)
		g.Expect(recalls).To(BeZero(), name)
		grow(b, left/2)
		g.Expect(recalls).To(Equal(1), name)
		g.Expect(lend()).To(BeFalse(), name)
	}
}

func TestSpoolsGoToDiskSoonerDuringALoan(t *testing.T) {
	g, b := NewWithT(t), &Budget{Dir: t.TempDir()}
	end, _ := b.Lend(maxSpooled, func() { t.Error("the loan was recalled") })
	s := b.Spool()
	defer s.Close()
	g.Expect(s.Append(make([]byte, maxSpooled/4))).To(Succeed())
	g.Expect(b.spooled.Load()).To(BeZero())
	end()
	g.Expect(b.spoolLimit()).To(BeEquivalentTo(maxSpooled))
}

func TestBuffersThatOnlyWaitNeitherRefuseNorEndALoan(t *testing.T) {
	for _, left := range []int64{maxShelved / 2, maxShelved + 1<<20} {
		g, b := NewWithT(t), &Budget{}
		for range 4 {
			b.shelve(make([]byte, 0, maxShelved/4))
		}
		_, ok := b.Lend(left, func() { t.Error("the loan was recalled") })
		g.Expect(ok).To(BeTrue())
		g.Expect(b.Admit(1 << 20)).Error().NotTo(HaveOccurred())
		g.Expect(b.shelf.counted.Load()).To(BeZero())
	}
}
