package console

import (
	"context"
	"io"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A request for a router", func() {
	var (
		c      running
		source Source
		got    chan *http.Request
		answer chan http.HandlerFunc
	)
	BeforeEach(func() {
		got, answer = make(chan *http.Request, 8), make(chan http.HandlerFunc, 8)
		source = standIn("a", func(w http.ResponseWriter, r *http.Request) {
			got <- r
			select {
			case handle := <-answer:
				handle(w, r)
			default:
				_, _ = io.Copy(w, r.Body)
			}
		})
		source.Client.Reread = func(context.Context) (string, error) { return "renewed", nil }
		c = run(showing(source))
	})
	status := func(code int, headers ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			for i := 0; i < len(headers); i += 2 {
				w.Header().Set(headers[i], headers[i+1])
			}
			w.WriteHeader(code)
		}
	}

	It("has the router's token, and none of the page's headers", func() {
		c.ask("GET /r/a/v1/screens/my%20agent/a%2Fb%3F?after=1", "",
			"Cookie", "a=b", "Idempotency-Key", "k", "Accept", "x/y")
		request := <-got
		Expect(request.RequestURI).To(Equal("/v1/screens/my%20agent/a%2Fb%3F?after=1"))
		Expect(request.Header.Get("Authorization")).To(Equal("Bearer " + routerToken))
		Expect(request.Header).NotTo(Or(HaveKey("Cookie"), HaveKey("Idempotency-Key"), ContainElement([]string{"x/y"})))
	})

	DescribeTable("is not passed on", func(line string) {
		Expect(c.ask(line, "").Status).To(Equal(http.StatusNotFound))
		Expect(got).To(BeEmpty())
	},
		Entry(nil, "GET /r/a/v1/files/a/b"), Entry(nil, "POST /r/a/mcp/a"), Entry(nil, "DELETE /r/a/v1/leases/a"),
		Entry(nil, "GET /r/a/v1/activity"), Entry(nil, "GET /r/a/v1/activity/"), Entry(nil, "GET /r/a/v1/execute"),
		Entry(nil, "POST /r/a/v1/takeovers/a/b"), Entry(nil, "GET /r/a/v1/screens/../status"),
		Entry(nil, "GET /r/a/v1/screens/%2e%2E/status"), Entry(nil, "GET /r/a/v1/activity/..%2Fstatus"),
		Entry(nil, "GET /r/a/v1/activity/..%5Cstatus"), Entry(nil, "GET /r/a/v1/activity/."),
		Entry(nil, "GET /r/a/v1/activity/%2F"), Entry(nil, "POST /r/a/v1%2Fexecute"), Entry(nil, "GET /r/"),
	)

	DescribeTable("gets a reply that no browser runs", func(sent, served string) {
		answer <- status(http.StatusOK, "Content-Type", sent, "Set-Cookie", "a=b", "Refresh", "0", "ETag", `"1"`)
		header := c.ask("GET /r/a/v1/activity/1/images/0", "").Header
		Expect(header.Get("Content-Type")).To(Equal(served))
		Expect(header.Get("Content-Security-Policy")).To(ContainSubstring("sandbox"))
		Expect(header.Get("X-Content-Type-Options")).To(Equal("nosniff"))
		Expect(header).To(And(HaveKey("Etag"), Not(HaveKey("Set-Cookie")), Not(HaveKey("Refresh"))))
	},
		Entry(nil, "image/png", "image/png"), Entry(nil, "image/svg+xml", "application/octet-stream"),
		Entry(nil, "text/html", "application/octet-stream"), Entry(nil, "text/javascript", "application/octet-stream"),
		Entry(nil, "image/png, text/html", "application/octet-stream"),
	)

	It("keeps who has control beside an unchanged screen", func() {
		answer <- status(http.StatusNotModified, "Saucer-Taken-By", "alice")
		unchanged := c.ask("GET /r/a/v1/screens/a/b?after=1", "")
		Expect(unchanged.Status).To(Equal(http.StatusNotModified))
		Expect(unchanged.Header.Get("Saucer-Taken-By")).To(Equal("alice"))
	})

	It("follows no redirect", func() {
		answer <- status(http.StatusTemporaryRedirect, "Location", "/v1/files/a")
		Expect(c.ask("POST /r/a/v1/execute", "{}").Status).To(Equal(http.StatusBadGateway))
		Expect(got).To(HaveLen(1))
	})

	It("renews the token, and does not blame the page for one that is refused", func() {
		answer <- status(http.StatusUnauthorized)
		Expect(c.ask("POST /r/a/v1/execute", "the batch").Body).To(Equal("the batch"))
		<-got
		Expect((<-got).Header.Get("Authorization")).To(Equal("Bearer renewed"))

		answer <- status(http.StatusUnauthorized)
		Expect(c.ask("POST /r/a/v1/execute", "").Status).To(Equal(http.StatusBadGateway))
		Expect(got).To(HaveLen(1))
	})
})
