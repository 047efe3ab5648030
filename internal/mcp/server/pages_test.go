package server_test

import (
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/server"
)

var _ = Describe("A browser", func() {
	ask := func(method, origin string) *httptest.ResponseRecorder {
		request, response := httptest.NewRequest(method, "/mcp", nil), httptest.NewRecorder()
		request.Header.Set("Origin", origin)
		request.Header.Set("Access-Control-Request-Method", http.MethodPost)
		request.Header.Set("Access-Control-Request-Headers", "authorization,mcp-param-city")
		guard := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }
		server.ForLocalPages(http.HandlerFunc(guard)).ServeHTTP(response, request)
		return response
	}

	It("lets a local page send its headers, and read a refusal", func() {
		const page = "http://localhost:6274"
		Expect(ask(http.MethodOptions, page)).To(And(HaveHTTPStatus(http.StatusNoContent),
			HaveHTTPHeaderWithValue("Access-Control-Allow-Origin", page),
			HaveHTTPHeaderWithValue("Access-Control-Allow-Headers", "authorization,mcp-param-city")))
		Expect(ask(http.MethodPost, page)).To(And(HaveHTTPStatus(http.StatusUnauthorized),
			HaveHTTPHeaderWithValue("Access-Control-Expose-Headers", ContainSubstring("WWW-Authenticate"))))
	})

	It("is told nothing for any other page", func() {
		for _, page := range []string{"https://localhost.example", "null"} {
			Expect(ask(http.MethodOptions, page).Header()).To(BeEmpty())
		}
	})
})
