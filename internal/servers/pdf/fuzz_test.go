package pdf

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzPagesAreThoseThatWereNamed(f *testing.F) {
	for _, seed := range []string{"9, 1-5,4-6 ,20-", "2147483647", "3-2", ""} {
		f.Add(seed, uint16(6))
	}
	f.Fuzz(func(t *testing.T, list string, page uint16) {
		set, err := parsePages(list)
		if err != nil || set == nil {
			return
		}
		g, named := NewWithT(t), false
		for part := range strings.SplitSeq(list, ",") {
			alone, err := parsePages(part)
			g.Expect(alone, err).To(HaveLen(1))
			named = named || alone[0].From <= int(page) && int(page) <= alone[0].To
		}
		found := len(set.within(int(page), int(page))) == 1
		g.Expect(found).To(Equal(named))
		g.Expect(parsePages(set.String())).To(Equal(set))
	})
}

func FuzzChildGetsOnlyBlocksOfItsFile(f *testing.F) {
	f.Add(`{"Offset":2,"Length":3}{"Text":"a","Done":{"Page":1}}{"Unfinished":true}`)
	f.Add(`{"Offset":-1,"Length":1}`)
	f.Add(`{"Length":99999999999}`)
	f.Fuzz(func(t *testing.T, said string) {
		const file = "%PDF-1.7 and so on"
		var sent bytes.Buffer
		g, c := NewWithT(t), child{requests: json.NewEncoder(&sent), answers: json.NewDecoder(strings.NewReader(said))}
		last, _ := c.converse(strings.NewReader(file), request{}, func(page answer) {
			g.Expect(page.Done.Page).NotTo(BeZero())
		})
		g.Expect([]int{last.Length, last.Done.Page}).To(HaveEach(0))
		for line := range bytes.Lines(sent.Bytes()) {
			var r request
			g.Expect(json.Unmarshal(line, &r)).To(Succeed())
			g.Expect(file).To(ContainSubstring(string(r.Block)))
		}
	})
}
