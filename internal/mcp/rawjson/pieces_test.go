package rawjson_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

var _ = Describe("Pieces", func() {
	long := `"` + strings.Repeat("x", 5000) + `"`

	It("are an object on one line, which shares its large values and changes none", func() {
		shared, broken := []byte(long), []byte("[\r\n"+long+"]")
		object := rawjson.Object{{Key: "a", Value: shared}, {Key: `"`, Value: broken}, {Key: "c", Value: []byte("[\n]")}}
		pieces := rawjson.Pieces{nil}.Object(object)
		Expect(string(pieces.Join())).To(Equal(`{"a":` + long + `,"\"":[  ` + long + `],"c":[ ]}`))
		Expect(&pieces[1][0]).To(BeIdenticalTo(&shared[0]))
		Expect(string(broken)).To(HavePrefix("[\r\n"))
	})
})

var _ = Describe("A mention", func() {
	It("is found wherever it stands", func() {
		for at := 16<<10 - 10; at < 16<<10+10; at++ {
			start := strings.Repeat(" ", at)
			Expect(rawjson.Mentions([]byte(start+`"uri"`), `"uri"`)).To(BeTrue())
			Expect(rawjson.Mentions([]byte(start+`"urn"`), `"uri"`)).To(BeFalse())
		}
	})
})
