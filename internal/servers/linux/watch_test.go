//go:build linux

package linux

import (
	"net/http"
	"net/http/httptest"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

var _ = It("A person sees an owner's jobs, or everybody's, and takes no output from the agent", func(ctx SpecContext) {
	s, err := newServer(ctx, Options{Access: Shell, Workspace: GinkgoT().TempDir()})
	Expect(err).NotTo(HaveOccurred())
	asAlice := func(tool string, arguments map[string]any) gjson.Result {
		var call mcp.CallToolRequest
		call.Params.Arguments, call.Params.Meta = arguments, mcp.NewMetaFromMap(map[string]any{frame.OwnerMeta: "alice"})
		result, err := s.GetTool(tool).Handler(ctx, call)
		Expect(err).NotTo(HaveOccurred())
		return gjson.Parse(mcp.GetTextFromContent(result.Content[0]))
	}
	show := func(params string) *httptest.ResponseRecorder {
		request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set(watch.Header, string(watch.Jobs))
		request.Header.Set(watch.ParamsHeader, params)
		watch.HandlerOf(s).ServeHTTP(response, request)
		return response
	}
	id := asAlice("job_start", map[string]any{"command": "echo hello; exit 3"}).Get("job_id").Str

	Expect(show("owner=alice")).To(HaveHTTPBody(ContainSubstring(id)))
	Expect(show("all=true")).To(HaveHTTPBody(ContainSubstring(id)))
	for _, other := range []string{"", "owner=bob"} {
		Expect(show(other)).To(HaveHTTPBody(MatchJSON(`{"jobs":[]}`)))
		Expect(show(other + "&job=" + id)).To(HaveHTTPStatus(http.StatusNotFound))
	}
	Eventually(show).WithArguments("owner=alice&cursor=-3&job=" + id).
		Should(HaveHTTPBody(MatchJSON(`{"output":"lo\n","cursor":6,"running":false,"exit_code":3}`)))
	Expect(show("all=true&cursor=7&job=" + id)).To(HaveHTTPStatus(http.StatusBadRequest))
	Expect(asAlice("job_output", map[string]any{"job_id": id}).Get("output").Str).To(Equal("hello\n"))
})
