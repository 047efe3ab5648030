package gui

import (
	"context"
	"image"
	"image/png"
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// heldSeat reports each capture on begun, and ends it with the next width from widths.
type heldSeat struct {
	standIn
	begun  chan struct{}
	widths chan int
}

func (s *heldSeat) Frame(context.Context) (Frame, error) {
	s.begun <- struct{}{}
	return Frame{Pixels: image.NewRGBA(image.Rect(0, 0, <-s.widths, 8))}, nil
}

// lingeringSeat has a person's hands on it until left is closed.
type lingeringSeat struct {
	standIn
	left chan struct{}
}

func (s *lingeringSeat) Sit(context.Context) (Hands, error) { return s, nil }

func (s *lingeringSeat) Close(context.Context) error {
	<-s.left
	return nil
}

var _ = Describe("What a person does during a takeover", func() {
	var m *machine
	BeforeEach(func() { m = startMachine() })
	ada, handBack := watch.Claim{ID: "a", Person: "Ada", Viewer: "hers"}, watch.Claim{ID: "a", Release: true}
	saying := func(text string) OmegaMatcher { return Receive(ContainSubstring(text)) }
	screen := func(params string) answer {
		return m.ask(http.MethodGet, "/mcp", "", watch.Header, string(watch.Screen), watch.ParamsHeader, params)
	}
	refused := answering(http.StatusConflict, watch.NotShown+", because Ada has control")

	It("is shown by no tool, while those that show nothing go on", func(ctx context.Context) {
		m.take(ada)
		click := m.call(ctx, "/mcp", "click", "click", 0)
		Eventually(click, soon).Should(saying(watch.WaitingFor))
		look := m.call(ctx, "/mcp/Screen", "look", "look", 0)
		Eventually(look, soon).Should(saying(watch.WaitingFor + ": Ada has control"))
		Eventually(m.call(ctx, "/mcp", "look", "impatient", 100), soon).Should(saying(watch.NotShown +
			", because Ada has control of the screen: when they have handed back, send the call again, which is safe"))
		Eventually(m.call(ctx, "/mcp", "job_output", "output", 0), soon).Should(saying("ran"))

		m.claim(handBack)
		Eventually(look, soon).Should(saying("ran"))
		Expect(m.notes()).To(Equal([]string{"output", "all up", "click", "look"}))
	})

	It("begins only when a look under way has ended", func(ctx context.Context) {
		m.call(ctx, "/mcp", "look", "long", 0)
		Eventually(m.notes, soon).Should(HaveLen(1))
		Expect(m.claim(ada)).To(answering(http.StatusOK, `"ready":false`))
		Expect(m.input("a", watch.Event{Type: watch.Text, Text: "x"}).Status).To(Equal(http.StatusUnprocessableEntity))
		m.finish()
		m.take(ada)
		Expect(m.notes()).To(Equal([]string{"long"}))
	})

	It("is seen live only by that person, and by those with a grant", func() {
		m.take(ada)
		Expect(screen("viewer=hers").Status).To(Equal(http.StatusOK))
		Expect(screen("viewer=his&granted=true").Status).To(Equal(http.StatusOK))
		Expect(screen("viewer=his")).To(refused)
		Expect(screen("after=x")).To(refused)
		m.claim(handBack)
		Expect(screen("viewer=his").Status).To(Equal(http.StatusOK))
	})

	It("is not in a picture that was kept from it", func() {
		m.take(ada)
		Expect(screen("viewer=hers").Status).To(Equal(http.StatusOK))
		m.frame.Store(&Frame{Pixels: image.NewRGBA(image.Rect(0, 0, 7, 8))})
		m.claim(handBack)
		var next answer
		Eventually(func() int {
			next = screen("after=x")
			return next.Status
		}, soon).Should(Equal(http.StatusOK))
		Expect(png.DecodeConfig(strings.NewReader(next.Body))).To(HaveField("Width", 7))
	})

	It("is not seen by one who takes over while that person is still leaving", func() {
		seat := &lingeringSeat{left: make(chan struct{})}
		leave := sync.OnceFunc(func() { close(seat.left) })
		defer leave()
		m.station.control.mu.Lock()
		m.station.control.seat = seat
		m.station.control.mu.Unlock()
		m.take(ada)
		m.station.control.find(ada.ID).end(errHandedBack)

		next := watch.Claim{ID: "b", Person: "Bob", Viewer: "his"}
		Expect(m.claim(next)).To(answering(http.StatusOK, `"ready":false`))
		Expect(screen("viewer=his")).To(refused)
		leave()
		m.take(next)
		Expect(screen("viewer=his").Status).To(Equal(http.StatusOK))
	})

	Context("with a capture under way", func() {
		var seat *heldSeat
		BeforeEach(func() {
			seat = &heldSeat{begun: make(chan struct{}, 4), widths: make(chan int, 4)}
			m.station.frames.mu.Lock()
			defer m.station.frames.mu.Unlock()
			m.station.frames.seat = seat
		})
		begin := func(params string) <-chan answer {
			answered := make(chan answer, 1)
			go func() {
				defer GinkgoRecover()
				answered <- screen(params)
			}()
			Eventually(seat.begun, soon).Should(Receive())
			return answered
		}

		It("does not reach a viewer who asked before it began", func() {
			early := begin("viewer=his")
			m.take(ada)
			seat.widths <- 5
			Eventually(early, soon).Should(Receive(refused))
		})

		It("does not outlast the hand-back", func() {
			m.take(ada)
			late := begin("viewer=hers")
			m.claim(handBack)
			seat.widths <- 5
			seat.widths <- 6
			var got answer
			Eventually(late, soon).Should(Receive(&got))
			Expect(png.DecodeConfig(strings.NewReader(got.Body))).To(HaveField("Width", 6))
		})
	})
})
