package console

import (
	"context"
	"net/http"

	"github.com/coder/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Access", func() {
	var c running
	BeforeEach(func() { c = run(showing()) })
	trade := func(key string) reply { return c.ask("POST /session", `{"key": "`+key+`"}`, "Authorization", "") }

	It("trades the latest key for the session, once", func() {
		Expect(trade("").Status).To(Equal(http.StatusForbidden))
		old, key := c.access.newKey(), c.access.newKey()
		Expect(trade(old).Status).To(Equal(http.StatusForbidden))
		Expect(trade(key).Body).To(MatchJSON(`{"session": "` + c.access.session + `"}`))
		Expect(trade(key).Body).To(ContainSubstring("press Enter"))
		Expect(trade("").Status).To(Equal(http.StatusForbidden))
	})

	It("needs the session for routers' routes and on every socket", func() {
		Expect(c.ask("POST /r/a/v1/execute", "", "Authorization", "Bearer ").Status).To(Equal(http.StatusUnauthorized))
		for _, path := range []string{"/ws/events", "/ws/takeover", "/ws/record"} {
			_, _, err := c.dial(path, opening{Session: "wrong"}).Read(context.Background())
			Expect(websocket.CloseStatus(err)).To(Equal(wrongSession))
		}
	})

	It("serves a page that cannot be framed, sends no referrer and loads nothing from elsewhere", func() {
		page := c.ask("GET /", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
		Expect(page.Header.Get("Content-Type")).To(HavePrefix("text/html"))
		Expect(page.Header.Get("Content-Security-Policy")).To(And(
			ContainSubstring("default-src 'none'"), ContainSubstring("frame-ancestors 'none'"),
			Not(ContainSubstring("unsafe"))))
		Expect(page.Header.Get("Referrer-Policy")).To(Equal("no-referrer"))
		Expect(c.ask("GET /../server.go", "").Status).To(Equal(http.StatusNotFound))
	})

	DescribeTable("answers its own page only", func(own bool, headers ...string) {
		plain, socket := http.StatusForbidden, http.StatusForbidden
		if own {
			plain, socket = http.StatusNoContent, http.StatusUpgradeRequired
		}
		Expect(c.ask("GET /session", "", headers...).Status).To(Equal(plain))
		Expect(c.ask("GET /ws/events", "", headers...).Status).To(Equal(socket))
	},
		Entry("through a tunnel from another port", true, "Host", "localhost:9", "Origin", "http://localhost:9"),
		Entry("over IPv6", true, "Host", "[::1]:9", "Origin", "http://[::1]:9"),
		Entry("with its origin withheld", true, "Origin", "null", "Sec-Fetch-Site", "same-origin"),
		Entry("not under another name", false, "Host", "site.example:9", "Origin", "http://site.example:9"),
		Entry("not under a name that starts as its own", false, "Host", "127.0.0.1.site.example"),
		Entry("not another site's", false, "Origin", "https://site.example"),
		Entry("not another port's", false, "Host", "127.0.0.1:9", "Origin", "http://127.0.0.1:10"),
		Entry("not a sandboxed one", false, "Origin", "null"),
		Entry("not as another page's picture", false, "Sec-Fetch-Site", "same-site"),
	)

	DescribeTable("listens on loopback only", func(value string) {
		Expect(new(address).Set(value)).To(MatchError(ContainSubstring("ssh -L 8701:127.0.0.1:8701")))
	}, Entry(nil, ":8701"), Entry(nil, "0.0.0.0:0"), Entry(nil, "[::]:8701"), Entry(nil, "site.example:8701"))
})
