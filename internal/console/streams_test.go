package console

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
)

var _ = Describe("A page's events", func() {
	const state = "data.sources.0.state"
	var (
		status, streams atomic.Int32
		source          Source
	)
	BeforeEach(func() {
		status.Store(http.StatusOK)
		source = standIn("a", func(w http.ResponseWriter, r *http.Request) {
			if code := int(status.Load()); code != http.StatusOK {
				problem.Write(w, code, "the router's words")
				return
			}
			streams.Add(1)
			defer streams.Add(-1)
			sendEvent(w, "overview", "{\"version\": \"1\xff\"}")
			<-r.Context().Done()
		})
	})

	It("come from a stream that exists only while the page is open", func() {
		c := run(showing(source))
		Consistently(streams.Load).Should(BeZero())
		page := c.dial("/ws/events", opening{})
		Expect(page.await("source", "a").Raw).To(MatchJSON(
			`{"source": "a", "event": "overview", "data": {"version": "1\ufffd"}}`))
		Expect(page.CloseNow()).To(Succeed())
		Eventually(streams.Load).Should(BeZero())
	})

	DescribeTable("say what is wrong with a router, and go on when it is cured", func(code int, wanted, advice string) {
		status.Store(int32(code))
		page := run(showing(source)).dial("/ws/events", opening{})
		Expect(page.await(state, wanted).Get("data.sources.0.error").String()).To(ContainSubstring(advice))
		status.Store(http.StatusOK)
		page.await(state, live)
		page.await("event", "overview")
	},
		Entry(nil, http.StatusUnauthorized, forbidden, "--token-file"),
		Entry(nil, http.StatusForbidden, forbidden, "the router's words"),
		Entry(nil, http.StatusNotFound, tooOld, "upgrade"),
		Entry(nil, http.StatusServiceUnavailable, disconnected, "the router's words"),
		Entry(nil, http.StatusFound, disconnected, "check the URL"),
	)

	It("keep their sources while those cannot be listed, and drop one that is gone", func() {
		var step atomic.Int32
		page := run(hasty(Options{Sources: func(context.Context) ([]Source, []string, error) {
			now := step.Load()
			return [][]Source{{source}, nil, nil}[now], nil, []error{nil, errors.New("no list"), nil}[now]
		}})).dial("/ws/events", opening{})
		page.await(state, live)
		step.Store(1)
		Expect(page.await("data.notes.0", "no list").Get(state).String()).To(Equal(live))
		step.Store(2)
		page.await("data.sources.#", "0")
		Eventually(streams.Load).Should(BeZero())
	})
})

var _ = Describe("A takeover", func() {
	var (
		s       *server
		held    atomic.Bool
		viewers chan string
		bursts  chan string
		answers chan int
	)
	BeforeEach(func() {
		bursts, answers = make(chan string, 16), make(chan int, 16)
		viewers = make(chan string, 16)
		s = showing(standIn("a", func(w http.ResponseWriter, r *http.Request) {
			if viewer := r.Header.Get("Saucer-Viewer"); viewer != "" {
				viewers <- viewer
			}
			if r.RequestURI == "/v1/takeovers/agent/desk?lease=run" {
				held.Store(true)
				defer held.Store(false)
				sendEvent(w, "taken", `{"id": "T"}`)
				<-r.Context().Done()
				return
			}
			body, _ := io.ReadAll(r.Body)
			bursts <- string(body)
			select {
			case code := <-answers:
				w.WriteHeader(code)
			case <-r.Context().Done():
			}
		}))
	})
	takeOver := func(c running) pageSocket {
		page := c.dial("/ws/takeover", opening{Source: "a", Target: "agent/desk?lease=run"})
		Expect(page.await("event", "taken").Raw).To(MatchJSON(`{"event": "taken"}`))
		return page
	}
	const keyDown = `{"events": [{"type": "keydown", "key": "a"}]}`

	It("has the same secret as the console's requests for the screen, which no page can choose", func() {
		c := run(s)
		takeOver(c)
		var secret string
		Expect(viewers).To(Receive(&secret))
		answers <- http.StatusNotModified
		c.ask("GET /r/a/v1/screens/agent/desk?lease=run", "", "Saucer-Viewer", "chosen")
		Expect(viewers).To(Receive(Equal(secret)))
	})

	It("keeps input in order, merges moves during a post, and delivers the last before it hands back", func() {
		page := takeOver(run(s))
		page.say(keyDown)
		Eventually(bursts).Should(Receive(MatchJSON(keyDown)))
		page.say(`{"events": [{"type": "move", "x": 1}]}`)
		page.say(`{"events": [{"type": "move", "x": 2}, {"type": "down"}, {"type": "move", "x": 3}]}`)
		page.say(`{"events": [{"type": "move", "x": 4}, {"type": "text", "text": "b"}]}`)
		Expect(page.Close(websocket.StatusNormalClosure, "")).To(Succeed())
		for range 3 {
			answers <- http.StatusNoContent
		}
		Eventually(bursts).Should(Receive(MatchJSON(
			`{"events": [{"type": "move", "x": 2}, {"type": "down"}, {"type": "move", "x": 4}]}`)))
		Eventually(bursts).Should(Receive(MatchJSON(`{"events": [{"type": "text", "text": "b"}]}`)))
		Eventually(held.Load).Should(BeFalse())
	})

	It("goes on after refused input with all keys up, and ends after input that may be lost", func() {
		page := takeOver(run(s))
		answers <- http.StatusUnprocessableEntity
		answers <- http.StatusNoContent
		page.say(keyDown)
		page.await("event", "refused")
		Eventually(bursts).Should(Receive(MatchJSON(`{"events": [{"type": "allup"}]}`)))
		Expect(held.Load()).To(BeTrue())

		answers <- http.StatusBadGateway
		page.say(keyDown)
		page.await("event", "ended")
		Eventually(held.Load).Should(BeFalse())
	})

	It("ends when its page crashes during a post that hangs", func() {
		page := takeOver(run(s))
		page.say(keyDown)
		Eventually(bursts).Should(Receive())
		Expect(page.CloseNow()).To(Succeed())
		Eventually(held.Load).Should(BeFalse())
	})

	It("ends when its page answers no ping", func() {
		s.pace.inControl = time.Second
		takeOver(run(s))
		Eventually(held.Load).Should(BeFalse())
	})

	It("ends when the console stops, and says so", func() {
		c := run(s)
		page := takeOver(c)
		c.stop()
		Expect(page.await("event", "ended").Get("data.why").String()).To(Equal("the console has stopped"))
		Eventually(held.Load).Should(BeFalse())
	})

	It("leads to no other route", func() {
		c := run(s)
		for _, target := range []string{"../execute", "T", "a/b/c", "%2e%2e/execute"} {
			page := c.dial("/ws/takeover", opening{Source: "a", Target: target})
			Expect(page.await("event", "ended").Raw).To(ContainSubstring("names no screen"))
		}
		Expect(bursts).To(BeEmpty())
	})
})
