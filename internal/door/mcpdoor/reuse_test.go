package mcpdoor_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/activity"
)

// hoarder is an observer that keeps records without copying their texts.
type hoarder struct{ records sync.Map }

func (h *hoarder) Started(*router.Record) (router.Trace, router.Recorder) { return router.Trace{}, h }
func (h *hoarder) Refused(router.Door, router.Reason)                     {}
func (h *hoarder) Record(r *router.Record)                                { h.records.Store(r.ID, *r) }

var _ = Describe("Large calls, whose buffers are used again", func() {
	const (
		call  = `{"jsonrpc":"2.0","id":%[1]q,"method":"tools/call","params":{"name":%[1]q,"arguments":%[2]s%[3]s}}`
		batch = `{"agent_name":"A","commands":[{"call_id":%[1]q,"tool_name":%[1]q,"parameters":%[2]s%[3]s}]}`
		meta  = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
			`"io.modelcontextprotocol/clientCapabilities":{}}`
		// No other part of a message has these. Each caller has a tool of that name, and sends only that letter.
		letters = "QWXYZ"
		calls   = 6
	)

	DescribeTable("leave no caller with another's bytes, in a reply or on record", func(path string, w way, sse bool) {
		var tools []mcptest.Tool
		for _, letter := range letters {
			tools = append(tools, mcptest.Tool{Name: string(letter)})
		}
		server, observer := serve(tools...), &hoarder{}
		if sse {
			server = mcptest.StartSSE(GinkgoTB(), tools...)
		}
		servers := file("", "{namespace: S, "+server.Keys()+"}")
		rt := router.New(servers, router.Options{Observer: observer, Contents: true})
		DeferCleanup(rt.Close)
		plan, cutOff := drain.After(context.Background(), time.Hour)
		mcp, mux := mcpdoor.New(rt, plan), http.NewServeMux()
		DeferCleanup(mcp.Close)
		DeferCleanup(cutOff)
		for pattern, handler := range mcp.Routes() {
			mux.Handle(pattern, handler)
		}
		mux.Handle("/v1/", httpdoor.New(rt, httpdoor.Options{Tokens: token.Fixed(routerToken)}))
		front := httptest.NewServer(mux)
		DeferCleanup(front.Close)

		var callers sync.WaitGroup
		for letter := range strings.SplitSeq(letters, "") {
			c := door{url: front.URL, bearer: routerToken}.connect(w)
			c.url = front.URL + path
			format, extra := call, ""
			if path == "/v1/execute" {
				format = batch
			} else if w.stateless {
				extra = meta
				c.header.Set("Mcp-Protocol-Version", "2026-07-28")
				c.header.Set("Mcp-Method", "tools/call")
				c.header.Set("Mcp-Name", letter)
			}
			callers.Go(func() {
				defer GinkgoRecover()
				for i := range calls {
					arguments := `{"text":"` + strings.Repeat(letter, 70_000+i%3*2000) + `"}`
					response := c.do(http.MethodPost, fmt.Sprintf(format, letter, arguments, extra))
					reply, err := io.ReadAll(response.Body)
					Expect(err).NotTo(HaveOccurred())
					Expect(response.Body.Close()).To(Succeed())
					Expect(strings.Contains(string(reply), arguments)).To(BeTrue(), "%s got %.300s", letter, reply)
					Expect(string(reply)).To(ContainSubstring(`id":"` + letter + `"`))
				}
			})
		}
		callers.Wait()

		counts := map[string]int{}
		for id, value := range observer.records.Range {
			record := value.(router.Record)
			counts[record.Asked]++
			Expect(record.CallID).To(Or(BeNil(), HaveValue(Equal(record.Tool))))
			command, contents, found := rt.Activity().Find(activity.Viewer{All: true}, id.(string))
			Expect(found).To(BeTrue())
			Expect(command.Tool).To(Equal(record.Tool))
			others := strings.Replace(letters, record.Tool, "", 1)
			for _, kept := range []string{string(contents.Arguments), string(contents.Result)} {
				Expect(strings.Count(kept, record.Tool)).To(BeNumerically(">", 60_000))
				Expect(strings.ContainsAny(kept, others)).To(BeFalse())
			}
		}
		Expect(counts).To(And(HaveLen(len(letters)), HaveEach(calls)))
	},
		Entry("in a session", "/mcp/A", withSession, false),
		Entry("without one", "/mcp/A", stateless, false),
		Entry("in a batch", "/v1/execute", stateless, false),
		Entry("where all replies share one stream", "/mcp/A", withSession, true),
	)
})
