package router_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/router"
)

var _ = DescribeTable("A tool with x-mcp-header", func(properties string, listed int) {
	tool := mcptest.Tool{Name: "odd", Definition: `"inputSchema":{"type":"object","properties":{` + properties + `}}`}
	r := ready(actions(entry("S", serve(tool))))
	Expect(r.Definitions(GinkgoT().Context(), router.Caller{}, agent)).To(HaveLen(listed))
	Expect(router.ParseTools(r.run("list_tools").Value)).To(HaveLen(listed))
	if listed == 0 {
		Expect(r.first().Warning).To(ContainSubstring(`left out "odd", whose x-mcp-header`))
	}
},
	Entry("is listed if that is valid", `"a":{"properties":{"b":{"type":"integer","x-mcp-header":"B"}}}`, 1),
	Entry("is listed if that is only data", `"x-mcp-header":{"default":{"x-mcp-header":""}}`, 1),
	Entry("is not with an empty name", `"a":{"type":"string","x-mcp-header":""}`, 0),
	Entry("is not with a space", `"a":{"type":"string","x-mcp-header":"A B"}`, 0),
	Entry("is not on a number", `"a":{"type":"number","x-mcp-header":"A"}`, 0),
	Entry("is not in a list", `"a":{"items":{"type":"string","x-mcp-header":"A"}}`, 0),
	Entry("is not in an alternative", `"a":{"anyOf":[{"type":"string","x-mcp-header":"A"}]}`, 0),
	Entry("is not twice", `"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}`, 0),
)

var _ = It("A listing waits for a server that says that it is starting", func() {
	behind, err := url.Parse(serve(echo).URL)
	Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: behind.Scheme, Host: behind.Host})
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	var asked atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) <= 6 {
			http.Error(w, "still starting", http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	DeferCleanup(front.Close)
	r := start(actions(`{namespace: S, type: http, url: "` + front.URL + behind.Path + `"}`))
	Expect(r.Definitions(GinkgoT().Context(), router.Caller{}, agent)).To(HaveLen(1))
})
