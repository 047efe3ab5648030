package budget

import (
	"bytes"
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestAParkedSpoolTakesTheFileOfTheLastAndNoneOfItsBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, b := NewWithT(t), &Budget{Dir: t.TempDir()}
		var files []*os.File
		for i, size := range []int{2 << 20, 1 << 20, 3 << 20} {
			reply := bytes.Repeat([]byte{byte('a' + i)}, size)
			s := b.Spool()
			g.Expect(s.Append(reply)).To(Succeed())
			s.Park()
			time.Sleep(spareFor * 3 / 4)
			back, err := io.ReadAll(io.NewSectionReader(s, 0, maxSpare))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(bytes.Equal(back, reply)).To(BeTrue())
			g.Expect(s.file.file.Seek(0, io.SeekEnd)).To(BeEquivalentTo(size))
			files = append(files, s.file.file)
			s.Close()
		}
		g.Expect(files).To(HaveEach(BeIdenticalTo(files[0])))
		g.Expect(b.spilled.Load()).To(BeZero())

		time.Sleep(spareFor + time.Millisecond)
		g.Expect(files[0].Close()).To(MatchError(os.ErrClosed))
	})
}
