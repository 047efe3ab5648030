package delivery_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
)

func FuzzTicketComesBackAndLeavesNoHeader(f *testing.F) {
	f.Add("id", "a,b", "once", "earlier", true, int64(time.Minute), int64(delivery.NothingYet))
	f.Add("", "", "", "", false, int64(0), int64(0))
	f.Fuzz(func(t *testing.T, id, gates, once, replaces string, collect bool, timeout, offset int64) {
		g, header := NewWithT(t), http.Header{"Accept": {"*/*"}}
		ticket := delivery.Ticket{
			ID: id, Gates: strings.Split(gates, ","), Once: once, Replaces: replaces,
			Collect: collect, Timeout: time.Duration(timeout), Offset: offset,
		}
		ticket.AddTo(header)
		g.Expect(delivery.Take(header)).To(Equal(ticket))
		g.Expect(header).To(Equal(http.Header{"Accept": {"*/*"}}))
	})
}
