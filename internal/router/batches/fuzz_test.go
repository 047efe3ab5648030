package batches

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router"
)

func FuzzDamagedLogGivesItsStartOrAnError(f *testing.F) {
	f.Add("seed\n\"", []byte{0, 1, 0, 1, 2}, uint16(400), uint16(0), byte(0))
	f.Add("s", []byte{0, 1}, uint16(9999), uint16(200), byte(1))
	f.Fuzz(func(t *testing.T, text string, kinds []byte, length, at uint16, flip byte) {
		g := NewWithT(t)
		text = strings.ToValidUTF8(text, "?")
		records := []record{{Header: &header{Seed: text}}}
		for i, kind := range kinds[:min(len(kinds), 20)] {
			records = append(records, []record{
				{Departure: &router.Departure{Tool: text}},
				{Result: &result{router.Success, extent{Size: int64(i)}}},
				{Cancelled: true},
			}[kind%3])
		}
		var log bytes.Buffer
		ends := make([]int, len(records))
		for i, r := range records {
			g.Expect(r.writeTo(&log)).To(Succeed())
			ends[i] = log.Len()
		}
		stored := log.Bytes()[:min(int(length), log.Len())]
		damaged := flip != 0 && int(at) < len(stored)
		intact := len(stored)
		if damaged {
			stored[at] ^= flip
			intact = int(at)
		}
		var want history
		for i, r := range records {
			if ends[i] <= intact {
				want.apply(r)
				want.size = int64(ends[i])
			}
		}

		got, err := readLog(bytes.NewReader(stored))
		if err != nil {
			g.Expect(err).To(MatchError(errChecksum))
			g.Expect(damaged || want.size == 0).To(BeTrue(), "a log that was only cut short was refused")
			return
		}
		g.Expect(got).To(Equal(want))
		// A record that is dropped would let its action run again, so only an unfinished one may be.
		dropped := slices.ContainsFunc(ends, func(end int) bool { return intact < end && end <= len(stored) })
		g.Expect(dropped).To(BeFalse(), "a whole record was taken for one that was cut short")
	})
}

func FuzzResultsFileIsWholeOrRefused(f *testing.F) {
	f.Add([]byte(`{"status":"success"}`), uint16(0), byte(0))
	f.Add([]byte(`{}`), uint16(9), byte(2))
	path := filepath.Join(f.TempDir(), "results")
	f.Fuzz(func(t *testing.T, content []byte, at uint16, flip byte) {
		g := NewWithT(t)
		file, err := os.Create(path)
		g.Expect(err).NotTo(HaveOccurred())
		defer file.Close()
		r := results{file: file}
		r.stored, err = r.write([][]byte{content})
		g.Expect(errors.Join(err, r.writeTrailer())).To(Succeed())
		stored, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		stored[int(at)%len(stored)] ^= flip
		g.Expect(file.WriteAt(stored, 0)).To(Equal(len(stored)))

		got, err := readTrailer(file)
		if flip != 0 {
			g.Expect(err).To(MatchError(errChecksum))
			return
		}
		g.Expect(got, err).To(Equal(r.stored))
	})
}

func FuzzDamagedIndexForgetsNoKey(f *testing.F) {
	// Three keys stay within their bucket's entry, and a hundred need a page that leads to others.
	few, many := indexWithKeys(f, 3), indexWithKeys(f, 100)
	f.Add(false, uint8(0), uint8(0), byte(0))
	// In a page: its kind, the two bytes of its number of entries, and where a branch has its second entry's key.
	const kind, countLow, countHigh, secondKey, branch, leaf = 8, 10, 11, 32, 1, 2
	for page := range uint8(len(many) / os.Getpagesize()) {
		switch many[int(page)*os.Getpagesize()+kind] {
		case branch:
			f.Add(true, page, uint8(secondKey), byte(1))
		case leaf:
			f.Add(true, page, uint8(countLow), byte(0x40))
			f.Add(true, page, uint8(countHigh), byte(0x3d))
		}
	}
	f.Fuzz(func(t *testing.T, large bool, page, at uint8, flip byte) {
		g, dir, stored, keys := NewWithT(t), t.TempDir(), bytes.Clone(few), byte(3)
		if large {
			stored, keys = bytes.Clone(many), 100
		}
		stored[(int(page)*os.Getpagesize()+int(at))%len(stored)] ^= flip
		g.Expect(os.WriteFile(filepath.Join(dir, indexFile), stored, 0o600)).To(Succeed())
		x, err := openIndex(dir, int(keys))
		g.Expect(err).NotTo(HaveOccurred())
		defer x.close()
		// bbolt goes back by one transaction if the last one's head is damaged, as it must after a loss of power.
		for key := range keys - 1 {
			if batch, err := x.lookUp(digest{key}); x.fault() == nil || flip == 0 {
				g.Expect(batch, err).To(Equal(digest{9}))
			}
		}
	})
}

func indexWithKeys(f *testing.F, keys byte) []byte {
	g, dir := NewWithT(f), f.TempDir()
	g.Expect(createIndex(dir)).To(Succeed())
	x, err := openIndex(dir, int(keys))
	g.Expect(err).NotTo(HaveOccurred())
	x.db.NoSync = true
	for key := range keys {
		g.Expect(x.add(digest{key}, digest{9}, time.Unix(1, 0))).To(Succeed())
	}
	x.close()
	stored, err := os.ReadFile(filepath.Join(dir, indexFile))
	g.Expect(err).NotTo(HaveOccurred())
	return stored
}
