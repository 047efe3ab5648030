package client

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// hasty answers each request before it has read any of it.
type hasty chan io.ReadCloser

func (h hasty) RoundTrip(r *http.Request) (*http.Response, error) {
	h <- r.Body
	reply := io.NopCloser(strings.NewReader(`{"jsonrpc":"2.0","error":{"code":1,"message":"heard"}}`))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: reply, ContentLength: -1}, nil
}

func TestAServerThatAnswersEarlyGetsNoLaterCallersArguments(t *testing.T) {
	g, memory, bodies := NewWithT(t), &budget.Budget{}, make(hasty, 1)
	server := mcpfile.Server{Type: mcpfile.HTTP, URL: "http://localhost/mcp"}
	conn, err := Dial(t.Context(), server, Options{Transport: bodies})
	g.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	admit := func(letter string) (*budget.Claim, []byte) {
		text := rawjson.String(strings.Repeat(letter, 2*budget.Small))
		claim, in := memory.Open(), memory.Inbox(int64(len(text)))
		defer in.Close()
		g.Expect(in.Append(text)).To(Succeed())
		request, err := claim.LoadRequest(in)
		g.Expect(err).NotTo(HaveOccurred())
		return claim, request
	}

	for _, closed := range []bool{false, true} {
		claim, request := admit("X")
		ex := conn.NewExchange(mcp.MethodToolsCall)
		ex.Params = request
		g.Expect(conn.Do(budget.With(t.Context(), claim), ex)).Error().To(MatchError(ContainSubstring("heard")))
		body := <-bodies
		if closed {
			g.Expect(body.Close()).To(Succeed())
		}
		claim.Answered(nil)
		claim.Recycle()

		_, next := admit("Y")
		reused := &next[0] == &request[0]
		g.Expect(reused).To(Equal(closed), "the buffer is used again")
		sent, _ := io.ReadAll(body)
		g.Expect(bytes.Count(sent, []byte("Y"))).To(BeZero())
		g.Expect(len(sent) > len(request)).To(Equal(!closed))
	}
}
