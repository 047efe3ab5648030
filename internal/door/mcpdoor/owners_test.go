package mcpdoor_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// ofTokens has a caller for each token, which is its name, a dash and anything.
func ofTokens(tokens ...string) *policy.Policy {
	GinkgoHelper()
	var file policy.File
	for _, token := range tokens {
		name, _, _ := strings.Cut(token, "-")
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(token)))
		file.Callers = append(file.Callers, policy.Caller{Name: name, TokenSHA256: digest})
	}
	compiled, err := policy.Compile(file)
	Expect(err).NotTo(HaveOccurred())
	return compiled
}

func (d door) bearing(token string) door {
	d.bearer = token
	return d
}

// bearing returns a client that says all that this one would, with another token.
func (c *client) bearing(token string) *client {
	other := &client{way: c.way, url: c.url, header: c.header.Clone(), life: c.life, abort: map[int]context.CancelFunc{}}
	other.header.Set("Authorization", "Bearer "+token)
	return other
}

var _ = Describe("What one caller has at the MCP door", func() {
	const (
		alice, bob = "alice-1", "bob-1"
		ping       = `{"jsonrpc":"2.0","id":99,"method":"ping"}`
	)
	overSSE := way{"sse", false}
	sessions := []TableEntry{Entry("over streamable HTTP", withSession), Entry("over SSE", overSSE)}
	serving := func(server *mcptest.Server) door {
		return startGuarded(file("", entry("Server", server)), ofTokens(alice, bob))
	}

	DescribeTable("is a session that does not exist for another", func(w way) {
		tool, release, cancelled := hold()
		c := serving(serve(tool)).bearing(alice).connect(w)
		id := c.beginCall("held", `{}`)
		c.notification("progress")

		cancel := fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
		for _, token := range []string{bob, routerToken} {
			other := c.bearing(token)
			Expect(other.status(http.MethodPost, ping)).To(Equal(http.StatusNotFound))
			Expect(other.status(http.MethodPost, cancel)).To(Equal(http.StatusNotFound))
			if w == withSession {
				Expect(other.status(http.MethodGet, "")).To(Equal(http.StatusNotFound))
				Expect(other.status(http.MethodDelete, "")).To(Equal(http.StatusNotFound))
			}
		}
		close(release)
		Expect(string(c.reply(id).Result)).To(ContainSubstring("released"))
		Expect(cancelled).NotTo(BeClosed())
	}, sessions)

	It("is a stream that no other can resume", func() {
		tool, release, _ := hold()
		c := serving(serve(tool)).bearing(alice).connect(withSession)
		first := c.openCall("held").next().id
		Expect(c.bearing(bob).resume(first).StatusCode).To(Equal(http.StatusNotFound))
		resumed := c.resume(first)
		close(release)
		Expect(resumed.rest()).To(ContainElement(WithTransform(func(e event) string { return e.data }, ContainSubstring("released"))))
	})

	It("is a session that outlasts its token", func() {
		d := serving(serve(says("hello", "hi")))
		c := d.bearing(alice).connect(withSession)
		d.ApplyPolicy(ofTokens("alice-2"))
		Expect(c.status(http.MethodPost, ping)).To(Equal(http.StatusUnauthorized))
		c.header.Set("Authorization", "Bearer alice-2")
		Expect(c.call("hello", `{}`)).To(ContainSubstring("hi"))
	})

	Describe("with a pool", func() {
		var (
			pool *brokertest.Pool
			d    door
		)
		BeforeEach(func() {
			terms := lease.Terms{IdleTimeout: lease.DefaultIdleTimeout}
			pool = brokertest.Start(GinkgoTB(), brokertest.Options{Warm: 1, Max: 4, Terms: terms})
			d = startGuarded(file("", "{namespace: Shell, connect_timeout: 1m, "+pool.Keys("lab")+"}"), ofTokens(alice, bob))
		})
		connect := func(token string, w way) *client {
			c := d.bearing(token).connect(w)
			if w == stateless {
				c.header.Set("Saucer-Instance", "same")
			}
			return c
		}

		It("is an instance whose name another can use and end, beside it", func() {
			first, second := connect(alice, stateless), connect(bob, stateless)
			own, other := first.pod(), second.pod()
			Expect(own).NotTo(Equal(other))
			second.leave()
			Eventually(pool.Pods).ShouldNot(ContainElement(other))
			Expect(first.pod()).To(Equal(own))
		})

		DescribeTable("ends when the caller is removed, and another's does not", func(w way) {
			first, second := connect(alice, w), connect(bob, w)
			own, other := first.pod(), second.pod()
			d.ApplyPolicy(ofTokens(bob))
			Eventually(pool.Pods).ShouldNot(ContainElement(own))
			Expect(second.pod()).To(Equal(other))
		}, sessions, Entry("with an instance", stateless))
	})

	It("stays apart from another's through a router in front of a router", func() {
		owners := make(chan string, 8)
		tool := says("job_list", "none")
		tool.Definition = `"inputSchema":{"type":"object"},"_meta":{"` + frame.PerCallerMeta + `":true}`
		behind := overhearCalls(mcptest.Start(GinkgoTB(), mcptest.Stateless, tool), func(body []byte) {
			owners <- gjson.GetBytes(body, "params._meta").Map()[frame.OwnerMeta].Str
		})
		inner := start(file("", fmt.Sprintf("{namespace: Server, type: http, url: %q}", behind)))
		outer := startGuarded(file("", fmt.Sprintf("{namespace: Inner, type: http, url: %q}", inner.url+"/mcp/A")),
			ofTokens(alice, bob))
		seen := func(token string) string {
			Expect(outer.bearing(token).connect(withSession).call("job_list", `{}`)).To(ContainSubstring("none"))
			return <-owners
		}
		Expect(seen(routerToken)).To(BeEmpty())
		Expect(seen(alice)).To(And(Not(BeEmpty()), Equal(seen(alice)), Not(Equal(seen(bob)))))
	})

	It("is the state of a call's first round, which it alone can bring to any replica", func() {
		received := make(chan string, 8)
		server := mcptest.Start(GinkgoTB(), mcptest.Stateless,
			mcptest.Returning("asks", `{"resultType":"input_required","requestState":"round-1",
				"inputRequests":{"where":{"method":"roots/list"}}}`))
		stateIn := func(body []byte) { received <- gjson.GetBytes(body, "params.requestState").Raw }
		behind := fmt.Sprintf("{namespace: Server, type: http, url: %q}", overhearCalls(server, stateIn))
		replica := func() door { return startGuarded(file("", behind), ofTokens(alice, bob)) }

		sealed := gjson.Get(replica().bearing(alice).connect(stateless).call("asks", `{}`), "requestState")
		Expect(sealed.Str).To(And(Not(BeEmpty()), Not(ContainSubstring("round-1"))))
		Expect(received).To(Receive(BeEmpty()))

		second := replica()
		goOn := func(token, state string) message {
			c := second.bearing(token).connect(stateless)
			c.header.Set("Mcp-Name", "asks")
			return c.reply(c.begin("tools/call", `"name":"asks"`, `"requestState":`+state))
		}
		for _, state := range []string{sealed.Raw, `"round-1"`, `1`} {
			Expect(goOn(bob, state).Error.Message).To(ContainSubstring("none that this router gave to this caller"))
		}
		Expect(received).To(BeEmpty())
		Expect(goOn(alice, sealed.Raw).Error.Message).To(BeEmpty())
		Expect(received).To(Receive(Equal(`"round-1"`)))
	})
})

// overhearCalls returns a URL that leads to a server, and shows the body of each tools/call on the way.
func overhearCalls(server *mcptest.Server, show func(body []byte)) string {
	GinkgoHelper()
	target, err := url.Parse(server.URL)
	Expect(err).NotTo(HaveOccurred())
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: web.Transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL = target
		if r.In.Header.Get("Mcp-Method") == "tools/call" {
			body, _ := io.ReadAll(r.In.Body) // One that is cut fails its call.
			show(body)
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}})
	DeferCleanup(proxy.Close)
	return proxy.URL
}
