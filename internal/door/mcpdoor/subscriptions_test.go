package mcpdoor_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	mcpgo "github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// listening returns a client whose session has its stream open.
func (d door) listening(w way) *client {
	GinkgoHelper()
	c := d.connect(w)
	if w == withSession {
		c.listen()
	}
	return c
}

// trySubscribe returns why it was refused, or else what ends the subscription.
func (c *client) trySubscribe(uri string) (unsubscribe func(), refusal string) {
	GinkgoHelper()
	quoted := strconv.Quote(uri)
	if !c.stateless {
		unsubscribe = func() { Expect(c.reply(c.begin("resources/unsubscribe", `"uri":`+quoted)).Result).To(MatchJSON(`{}`)) }
		return unsubscribe, c.reply(c.begin("resources/subscribe", `"uri":`+quoted)).Error.Message
	}
	id := c.begin("subscriptions/listen", `"notifications":{"resourceSubscriptions":[`+quoted+`]}`)
	agreed := gjson.ParseBytes(c.notification("subscriptions/acknowledged").Params)
	refusal = agreed.Get(`_meta.dev\.saucer/missing.0`).Str
	followed := agreed.Get("notifications.resourceSubscriptions.0").Str == uri
	Expect(followed).To(Equal(refusal == ""))
	return func() { c.cancel(id) }, refusal
}

func (c *client) subscribe(uri string) (unsubscribe func()) {
	GinkgoHelper()
	unsubscribe, refusal := c.trySubscribe(uri)
	Expect(refusal).To(BeEmpty())
	return unsubscribe
}

func (c *client) nextUpdate() string {
	GinkgoHelper()
	params := gjson.ParseBytes(c.notification("resources/updated").Params)
	Expect(params.Get(`_meta.io\.modelcontextprotocol/subscriptionId`).Exists()).To(Equal(c.stateless))
	return params.Get("uri").Str
}

func (c *client) unread() (methods []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.inbox {
		if m.Method != "" {
			methods = append(methods, strings.TrimPrefix(m.Method, "notifications/"))
		}
	}
	return methods
}

func (c *client) hearsNoUpdate() {
	GinkgoHelper()
	Consistently(c.unread, 200*time.Millisecond).ShouldNot(ContainElement("resources/updated"))
}

func denying(token, when string) *policy.Policy {
	GinkgoHelper()
	rules := ofTokens(token).File
	rules.Rules = []policy.Rule{{When: when, Action: policy.Deny}}
	compiled, err := policy.Compile(rules)
	Expect(err).NotTo(HaveOccurred())
	return compiled
}

var _ = DescribeTableSubtree("A subscription", func(statelessServer bool) {
	const alice = "alice-1"
	var docs *publisher
	BeforeEach(func() { docs = publish(statelessServer) })

	DescribeTable("is shared by clients, each of which hears its own spelling until it leaves", func(w way) {
		d := start(file("", docs.entry()))
		first, second := d.listening(w), d.listening(w)
		unsubscribe := first.subscribe("doc://a")
		second.subscribe("doc://a#server=Docs")
		Expect(docs.subscribed()).To(ConsistOf("doc://a"))
		docs.update("doc://ab")
		docs.update("doc://a/part")
		Expect(first.nextUpdate()).To(Equal("doc://a/part"))
		Expect(second.nextUpdate()).To(Equal("doc://a/part#server=Docs"))

		first.subscribe("doc://b")
		unsubscribe()
		first.hearsNoUpdate()
		docs.update("doc://a")
		Expect(second.nextUpdate()).To(Equal("doc://a#server=Docs"))
		if w == stateless {
			second.hangUp()
		} else {
			second.leave()
		}
		Eventually(docs.subscribed).Should(ConsistOf("doc://b"))
		first.hearsNoUpdate()
	}, ways)

	DescribeTable("is made again after a restart and after a reload, with one update each", func(w way) {
		d := start(file("", docs.entry()))
		c := d.listening(w)
		c.subscribe("doc://a")
		docs.restart()
		Expect(c.nextUpdate()).To(Equal("doc://a"))
		Eventually(docs.subscribed).Should(ConsistOf("doc://a"))
		c.hearsNoUpdate()

		moved := publish(!statelessServer)
		DeferCleanup(d.end)
		d.Apply(file("", moved.entry()))
		Expect(c.nextUpdate()).To(Equal("doc://a"))
		Eventually(docs.subscribed).Should(BeEmpty())
		c.hearsNoUpdate()
		moved.update("doc://a/1")
		Expect(c.nextUpdate()).To(Equal("doc://a/1"))
	}, Entry("with a session", withSession), Entry("stateless", stateless))

	DescribeTable("tells only of what its caller may read, without credentials", func(w way) {
		const secret = "sk-4fQ9xL2mZ7pW8rT3"
		entry := docs.entry(`resources: {deny: ["*/hidden"]}`, "auth: "+secret)
		d := startGuarded(file("", entry), denying(alice, `tool == "resources/read" && arguments.uri.endsWith("/ruled")`))
		c := d.bearing(alice).listening(w)
		c.subscribe("doc://a")
		for _, part := range []string{"hidden", "ruled", "x/../y", secret} {
			docs.update("doc://a/" + part)
		}
		Expect(c.nextUpdate()).To(Equal("doc://a/[auth]"))
		c.hearsNoUpdate()

		d.ApplyPolicy(denying(alice, `tool == "resources/read"`))
		Eventually(docs.subscribed).Should(BeEmpty())
		d.ApplyPolicy(ofTokens(alice))
		Expect(c.nextUpdate()).To(Equal("doc://a"))

		d.ApplyPolicy(ofTokens("bob-1"))
		docs.update("doc://a")
		Eventually(docs.subscribed).Should(BeEmpty())
		c.hearsNoUpdate()
	}, Entry("with a session", withSession), Entry("stateless", stateless))

	DescribeTable("that the server refuses says so, and spoils no other", func(w way) {
		c := start(file("", docs.entry())).listening(w)
		c.subscribe("doc://a")
		_, refusal := c.trySubscribe("doc://absent")
		Expect(refusal).To(ContainSubstring("no such document"))
		docs.update("doc://a")
		Expect(c.nextUpdate()).To(Equal("doc://a"))
	}, Entry("with a session", withSession), Entry("stateless", stateless))

	It("keeps one update for a session without a stream, however many there were", func() {
		d := start(file("", docs.entry()))
		c, witness := d.connect(withSession), d.listening(withSession)
		c.subscribe("doc://a")
		witness.subscribe("doc://b")
		for range 100 {
			docs.update("doc://a")
		}
		docs.update("doc://b")
		witness.nextUpdate()
		c.listen()
		Expect(c.nextUpdate()).To(Equal("doc://a"))
		c.hearsNoUpdate()
	})
}, Entry("to a server with sessions", false), Entry("to a stateless server", true))

var _ = Describe("A subscription", func() {
	It("is one of a bounded number", func() {
		docs := publish(false)
		c := start(file("", docs.entry())).connect(way{"stdio", true})
		uris := make([]string, router.MaxSubscriptions)
		for i := range uris {
			uris[i] = fmt.Sprintf(`"doc://%d"`, i)
		}
		id := c.begin("subscriptions/listen", `"notifications":{"resourceSubscriptions":[`+strings.Join(uris, ",")+`]}`)
		c.notification("subscriptions/acknowledged")
		Expect(docs.subscribed()).To(HaveLen(len(uris)))
		_, refusal := c.trySubscribe("doc://more")
		Expect(refusal).To(ContainSubstring("256 subscriptions already"))
		c.cancel(id)
		Eventually(docs.subscribed).Should(BeEmpty())
		c.subscribe("doc://more")
	})

	It("is on the computer's own instance of a reset entry, and leaves the news of its loss to a command", func() {
		docs := publish(false)
		d := start(file("", docs.entry("reset: true")))
		c := d.listening(withSession)
		c.subscribe("doc://a")
		d.listening(withSession).subscribe("doc://a")
		Expect(docs.subscribed()).To(HaveLen(2))
		Expect(c.call("edit", `{}`)).To(ContainSubstring("edited"))

		docs.restart()
		Expect(c.nextUpdate()).To(Equal("doc://a"))
		c.subscribe("doc://b")
		Expect(c.call("edit", `{}`)).To(ContainSubstring("state was lost"))
	})

	It("is on the holder's pod, lets its lease idle out, and goes on at the next", func() {
		docs := publish(false)
		terms := lease.Terms{IdleTimeout: 2 * time.Second}
		pool := brokertest.Start(GinkgoTB(), brokertest.Options{Warm: 1, Max: 4, Terms: terms, Upstream: docs.url})
		d := start(file("", "{namespace: Docs, connect_timeout: 1m, "+pool.Keys("lab")+"}"))
		c := d.listening(withSession)
		c.subscribe("doc://a#server=Docs")
		Expect(d.Leases(context.Background())).To(HaveLen(1))
		docs.update("doc://a")
		Expect(c.nextUpdate()).To(Equal("doc://a#server=Docs"))

		Eventually(d.Leases).WithArguments(context.Background()).Should(BeEmpty())
		c.subscribe("doc://b#server=Docs")
		Expect(d.Leases(context.Background())).To(BeEmpty())
		Expect(c.call("edit", `{}`)).To(ContainSubstring("state was lost"))
		Expect(c.call("edit", `{}`)).To(ContainSubstring("edited"))
		Expect([]string{c.nextUpdate(), c.nextUpdate()}).To(ConsistOf("doc://a#server=Docs", "doc://b#server=Docs"))
	})
})

var _ = DescribeTableSubtree("A client of mcp-go's server", func(revision string) {
	const alice = "alice-1"
	var (
		library *mcpgo.MCPServer
		keys    string
	)
	BeforeEach(func() {
		library = mcpgo.NewMCPServer("library", "1", mcpgo.WithResourceCapabilities(false, true),
			mcpgo.WithPromptCapabilities(true))
		listening := httptest.NewServer(mcpgo.NewStreamableHTTPServer(library,
			mcpgo.WithStreamableHTTPProtocolVersions(revision)))
		DeferCleanup(listening.Close)
		keys = fmt.Sprintf("namespace: Library, type: http, url: %q", listening.URL)
	})

	DescribeTable("is told that it cannot subscribe", func(w way) {
		_, refusal := start(file("", "{"+keys+"}")).connect(w).trySubscribe("doc://a")
		Expect(refusal).To(ContainSubstring("does not report changes"))
	}, Entry("with a session", withSession), Entry("stateless", stateless))

	DescribeTable("hears of changes to the lists, and of nothing else", func(w way) {
		tools := entry("Tools", serve(echo))
		d := startGuarded(file("", "{"+keys+"}"), ofTokens(alice))
		c := d.bearing(alice).listening(w)
		c.reply(c.begin("resources/list"))
		if c.stateless {
			c.begin("subscriptions/listen", `"notifications":{"resourcesListChanged":true,"promptsListChanged":true}`)
			c.notification("subscriptions/acknowledged")
		}
		hears := func(lists ...string) {
			GinkgoHelper()
			for _, list := range lists {
				c.notification(list + "/list_changed")
			}
			Consistently(c.unread, 400*time.Millisecond).Should(Or(BeEmpty(), HaveEach("tools/list_changed")))
		}
		// The router's own stream may still be on its way.
		Eventually(func() []string {
			library.AddPrompt(mcp.NewPrompt("greet"), nil)
			return c.unread()
		}).WithPolling(time.Second).Should(ContainElement("prompts/list_changed"))
		Eventually(func() []string {
			c.mu.Lock()
			c.inbox = nil
			c.mu.Unlock()
			time.Sleep(500 * time.Millisecond)
			return c.unread()
		}).Should(BeEmpty())

		library.AddResource(mcp.NewResource("doc://a", "a"), nil)
		hears("resources")
		d.Apply(file("", "{"+keys+"}, "+tools))
		d.ApplyPolicy(denying(alice, `tool == "echo"`))
		hears()
		d.ApplyPolicy(denying(alice, `tool == "prompts/get"`))
		hears("prompts")
		d.Apply(file("", tools))
		hears("resources")
	}, Entry("with a session", withSession), Entry("stateless", stateless))
}, Entry("with sessions", "2025-11-25"), Entry("that is stateless", "2026-07-28"))
