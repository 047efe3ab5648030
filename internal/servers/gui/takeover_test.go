package gui

import (
	"context"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

var _ = Describe("A takeover", func() {
	var m *machine
	BeforeEach(func() { m = startMachine() })
	ada, handBack := watch.Claim{ID: "a", Person: "Ada L"}, watch.Claim{ID: "a", Release: true}
	text := func(text string) watch.Event { return watch.Event{Type: watch.Text, Text: text} }
	saying := func(text string) OmegaMatcher { return Receive(ContainSubstring(text)) }
	screenPart, shellPart := "/mcp/Screen", "/mcp/Shell"

	It("is offered by each part, beside what that declared before", func() {
		Expect(m.handshake(shellPart).Body).To(And(ContainSubstring(m.station.offer.Device),
			ContainSubstring(transfer.Capability), ContainSubstring(frame.StateCapability)))
		Expect(m.handshake(screenPart).Body).To(ContainSubstring(m.station.offer.Device))
	})

	It("holds every part's actions, tells them why, and runs each once, in order", func(ctx context.Context) {
		m.take(ada)
		first := m.call(ctx, screenPart, "click", "first", 0)
		Eventually(first, soon).Should(saying(watch.WaitingFor + ": Ada L has control"))
		Eventually(m.call(ctx, shellPart, "bash", "second", 0), soon).Should(saying(watch.WaitingFor))
		third := m.call(ctx, "/mcp", "click", "third", 0)
		Eventually(third, soon).Should(saying(watch.WaitingFor))
		Eventually(m.call(ctx, "/mcp", "wait", "wait", 0), soon).Should(saying("ran"))
		Expect(m.input("a", text("a\r\nb")).Status).To(Equal(http.StatusNoContent))
		Eventually(first, soon).Should(saying(watch.WaitingFor), "it is reminded")

		Expect(m.claim(handBack).Status).To(Equal(http.StatusOK))
		Expect(m.notes()).To(ContainElement("all up"))
		Eventually(first, soon).Should(saying(watch.GoingOn))
		Eventually(third, soon).Should(saying("ran"))
		Expect(m.notes()).To(Equal([]string{"wait", "typed a\nb", "all up", "first", "second", "third"}))
	})

	It("never runs an action that was cancelled, or whose caller's patience ended", func(ctx context.Context) {
		m.take(ada)
		Eventually(m.call(ctx, "/mcp", "click", "impatient", 100), soon).
			Should(saying(watch.NotRun + ", because Ada L has control"))
		brief, cancel := context.WithCancel(ctx)
		Eventually(m.call(brief, "/mcp", "click", "cancelled", 0), soon).Should(saying(watch.WaitingFor))
		cancel()
		Eventually(m.waiting, soon).Should(BeZero())
		m.claim(handBack)
		Eventually(m.call(ctx, "/mcp", "click", "later", 0), soon).Should(saying("ran"))
		Expect(m.notes()).To(Equal([]string{"all up", "later"}))
	})

	It("holds uploads but no download, and drops an upload that was cancelled", func(ctx context.Context) {
		upload := func(ctx context.Context, content string) {
			if response, err := m.send(ctx, http.MethodPut, shellPart, content, transfer.PathHeader, "f"); err == nil {
				_ = response.Body.Close()
			}
		}
		m.take(ada)
		Expect(m.ask(http.MethodGet, shellPart, "", transfer.PathHeader, "f").Status).To(Equal(http.StatusOK))
		Expect(m.ask(http.MethodPut, shellPart, "late", transfer.PathHeader, "f", watch.PatienceHeader, "50")).
			To(answering(http.StatusLocked, "Ada L has control"))
		brief, cancel := context.WithCancel(ctx)
		cancelled := make(chan struct{})
		go func() {
			defer close(cancelled)
			upload(brief, "cancelled")
		}()
		Eventually(m.waiting, soon).Should(Equal(1))
		go upload(ctx, "kept")
		Eventually(m.waiting, soon).Should(Equal(2))
		cancel()
		<-cancelled
		m.claim(handBack)
		Eventually(m.notes, soon).Should(Equal([]string{"GET ", "all up", "PUT kept"}))
	})

	It("is ready only when an action on the screen has ended, and holds new ones meanwhile", func(ctx context.Context) {
		m.call(ctx, "/mcp", "click", "long", 0)
		Eventually(m.notes, soon).Should(HaveLen(1))
		Expect(m.claim(ada)).To(answering(http.StatusOK, `"ready":false`))
		Expect(m.input("a", text("x"))).To(answering(http.StatusUnprocessableEntity, "still under way"))
		Eventually(m.call(ctx, "/mcp", "click", "next", 0), soon).Should(saying(watch.WaitingFor))
		m.finish()
		m.take(ada)
		Expect(m.notes()).To(Equal([]string{"long"}))
	})

	It("does not wait for a shell command, and neither do the actions behind one", func(ctx context.Context) {
		m.call(ctx, "/mcp", "bash", "long", 0)
		Eventually(m.notes, soon).Should(HaveLen(1))
		m.take(ada)
		Eventually(m.call(ctx, "/mcp", "bash", "long", 0), soon).Should(saying(watch.WaitingFor))
		m.claim(handBack)
		Eventually(m.call(ctx, "/mcp", "click", "next", 0), soon).Should(saying("ran"))
	})

	DescribeTable("releases the keys before an action runs", func(ctx context.Context, end func()) {
		m.take(ada)
		waiting := m.call(ctx, "/mcp", "click", "click", 0)
		Eventually(waiting, soon).Should(saying(watch.WaitingFor))
		end()
		Eventually(waiting, soon).Should(saying("ran"))
		Expect(m.notes()).To(Equal([]string{"all up", "click"}))
	},
		Entry("when it lapses", func() {
			m.station.control.mu.Lock()
			m.station.control.term = time.Millisecond
			m.station.control.mu.Unlock()
			m.claim(ada)
		}),
		Entry("at /tidy, which waits for that action", func() {
			Expect(m.ask(http.MethodPost, "/tidy", "").Status).To(Equal(http.StatusOK))
			Expect(m.notes()).To(HaveLen(2))
		}),
		Entry("at a drain", func() { m.drain() }),
	)

	It("makes the server busy, which watching does not, and takes no input after its end", func() {
		m.screen("")
		Expect(m.ask(http.MethodGet, "/busy", "").Body).To(HavePrefix("false"))
		m.take(ada)
		Expect(m.ask(http.MethodGet, "/busy", "").Body).To(HavePrefix("true"))
		Expect(m.screen("").Header.Get(watch.TakenByHeader)).To(Equal("Ada%20L"))
		m.claim(handBack)
		Expect(m.ask(http.MethodGet, "/busy", "").Body).To(HavePrefix("false"))
		Expect(m.input("a", text("x"))).To(answering(http.StatusGone, "handed back"))
		Expect(m.claim(ada).Status).To(Equal(http.StatusGone))
		Expect(m.claim(watch.Claim{ID: "b", Renew: true}).Status).To(Equal(http.StatusGone))
	})

	It("passes only from one without a grant to one with, and no action runs in between", func(ctx context.Context) {
		m.take(ada)
		waiting := m.call(ctx, "/mcp", "click", "click", 0)
		Eventually(waiting, soon).Should(saying("Ada L"))
		Expect(m.claim(watch.Claim{ID: "b", Person: "Bob"})).To(answering(http.StatusConflict, "Ada L has control"))
		m.take(watch.Claim{ID: "c", Person: "Cy", Granted: true})
		Eventually(waiting, soon).Should(saying("Cy has control"))
		Expect(m.input("a", text("x"))).To(answering(http.StatusGone, "Cy has taken control"))
		Expect(m.claim(watch.Claim{ID: "d", Person: "Di", Granted: true}).Status).To(Equal(http.StatusConflict))
		Expect(m.notes()).To(Equal([]string{"all up"}))
	})

	DescribeTable("refuses a whole burst, and quotes none of it", func(events ...watch.Event) {
		m.take(ada)
		refusal := m.input("a", append([]watch.Event{text("hunter2")}, events...)...)
		Expect(refusal.Status).To(BeElementOf(http.StatusUnprocessableEntity, http.StatusBadRequest))
		Expect(refusal.Body).NotTo(ContainSubstring("hunter2"))
		Expect(m.notes()).To(BeEmpty())
	},
		Entry("with a long text", text(strings.Repeat("x", maxText))),
		Entry("with a huge one", text(strings.Repeat("hunter2", 80_000))),
		Entry("with a control character", text("hunter2\x1b")),
		Entry("with one in a key", watch.Event{Type: watch.KeyDown, Key: "ü\x1b"}),
		Entry("with an unknown type", watch.Event{Type: "hunter2"}),
		Entry("with an unknown button", watch.Event{Type: watch.Down, Button: "hunter2"}),
		Entry("with an endless wheel", watch.Event{Type: watch.Wheel, DY: -1 << 30}),
	)
})
