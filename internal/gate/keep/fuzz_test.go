package keep

import (
	"net/http"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
)

func FuzzAnyOffsetGetsTheRestOfOneReply(f *testing.F) {
	f.Add(int64(delivery.NothingYet), true)
	f.Add(int64(3), false)
	f.Add(int64(99), false)
	f.Fuzz(func(t *testing.T, offset int64, posted bool) {
		const reply = "xxxxx"
		g, b := NewWithT(t), newBench(t, "", len(reply))
		ticket, method := b.ticket("a"), http.MethodGet
		g.Expect(b.send(http.MethodPost, ticket)).To(HaveHTTPBody(reply))
		if posted {
			method = http.MethodPost
		}
		ticket.Offset = offset
		rest, again := reply[min(max(offset, 0), int64(len(reply))):], b.send(method, ticket)
		g.Expect(again).To(And(HaveHTTPBody(rest), HaveHTTPHeaderWithValue("Content-Length", strconv.Itoa(len(rest)))))
		g.Expect(b.ran).To(Equal(1))
	})
}
