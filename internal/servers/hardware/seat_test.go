//go:build linux

package hardware

import (
	"context"
	"image"
	"image/color"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands/handstest"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/hardwaretest"
	"github.com/saucer-mcp/saucer/test/needs"
)

var _ = Describe("A person at a driven computer", func() {
	ctx, keys, at := context.Background(), handstest.Keys, handstest.At
	var r rig
	var person gui.Hands
	sit := func() {
		var err error
		person, err = r.Seat().Sit(ctx)
		Expect(err).NotTo(HaveOccurred())
	}
	do := func(events ...watch.Event) {
		GinkgoHelper()
		Expect(person.Do(ctx, events)).To(Succeed())
	}
	pixels := func() (image.Image, error) {
		frame, err := r.Seat().Frame(ctx)
		return frame.Pixels, err
	}
	reportRate := func() {
		rate, err := handstest.Rate(ctx, r.Seat(), 30)
		Expect(err).NotTo(HaveOccurred())
		AddReportEntry("frames a second", rate)
	}

	Context("over TigerVNC", needs.System, func() {
		var d *desktop
		down := func() (int, error) { return handstest.Down(d.display) }
		boot := func(flags ...string) {
			d = newDesktop(flags...)
			d.openWindows()
			r = start(Secrets{VNCPassword: password}, "vnc: {address: %q, unicode: true}", d.address)
		}

		It("types on any layout, and sees it", func() {
			boot()
			ink := func() int {
				picture, err := pixels()
				Expect(err).NotTo(HaveOccurred())
				return count(picture, color.RGBA{0xff, 0x80, 0, 0xff})
			}
			before := ink()
			sit()
			do(at(watch.Move, 200, 200))
			do(handstest.Layouts...)
			do(keys("ü:BracketLeft ↓r:KeyR ↓r:KeyR r:KeyR")...)
			do(watch.Event{Type: watch.Text, Text: "Ok\n"})
			Eventually(d.typed).Should(Equal(handstest.LayoutsText + "ürrrOk\n"))
			Eventually(ink).Should(BeNumerically(">", before+200))
			Expect(down()).To(BeZero())

			do(at(watch.Down, 450, 50), at(watch.Move, 460, 60), at(watch.Up, 9999, -3), at(watch.Move, 450, 50))
			do(keys("↓Control:ControlLeft ↓Shift:ShiftLeft ↓T:KeyT")...)
			Eventually(d.events).Should(ContainElements("ButtonPress 450,50 1", "ButtonRelease 639,0 1", "KeyPress T"))
			do(at(watch.Down, 450, 50))
			Expect(down()).To(Equal(4))
			Expect(person.Close(ctx)).To(Succeed())
			Expect(down()).To(BeZero())
			r.send("screen_move", `{"x":1,"y":1}`)
		})

		It("sees frames during a drag, and lets go of their connection afterwards", func() {
			boot("-geometry", "1280x800")
			d.run("xterm", "-geometry", "200x40+0+270", "-e", "sh", "-c", "while sleep 0.03; do od -N900 /dev/urandom; done")
			done, cancel := r.begin("screen_drag", `{"start_x":410,"start_y":10,"end_x":500,"end_y":90,"duration":30}`)
			Eventually(down).Should(Equal(1))
			reportRate()
			Expect(done).NotTo(Receive())
			Expect(down()).To(Equal(1))
			cancel()
			Eventually(done).Should(Receive())
			Eventually(func() bool {
				r.seat.mu.Lock()
				defer r.seat.mu.Unlock()
				return r.seat.open
			}).Should(BeFalse())
			Expect(pixels()).NotTo(BeNil())
		})

		It("leaves the agent what it has copied, and nothing that the person has", func() {
			boot()
			// This terminal copies a word at a second click, however late, and pastes only the clipboard.
			d.run("xterm", "-geometry", "20x4+400+250", "-xrm", "*multiClickTime: 60000", "-xrm",
				`*VT100.translations: #override <Btn1Up>: select-end(CLIPBOARD)\n<Key>F2: insert-selection(CLIPBOARD)`,
				"-e", "sh", "-c", "printf %070d 0; : >ready; cat >>typed")
			Eventually(d.dir + "/ready").Should(BeAnExistingFile())
			told := func() (copied bool) {
				Expect(r.clipboard.use(ctx, func(context.Context) error {
					copied = r.clipboard.desktop.HasCopy()
					return nil
				})).To(Succeed())
				return copied
			}
			r.send("screen_click", `{"x":420,"y":260,"count":2}`)
			Eventually(told).Should(BeTrue())
			sit()
			Expect(person.Close(ctx)).To(Succeed())
			r.send("screen_key", `{"keys":"F2"}`)
			Eventually(func() (string, error) {
				r.send("screen_key", `{"keys":"Enter"}`)
				return d.typed()
			}).Should(ContainSubstring("000"))

			sit()
			do(at(watch.Down, 420, 260), at(watch.Up, 420, 260), watch.Event{Type: watch.Text, Text: "then\n"})
			Eventually(told).Should(BeTrue())
			Eventually(d.typed).Should(HaveSuffix("then\n"))
			Expect(person.Close(ctx)).To(Succeed())
			r.send("screen_key", `{"keys":"F2"}`)
			r.send("screen_type", typing("ok\n"))
			Eventually(d.typed).Should(HaveSuffix("then\nok\n"))
		})

		It("sees a server that takes one client", func() {
			boot("-NeverShared", "-DisconnectClients=0")
			for range 4 {
				Expect(pixels()).NotTo(BeNil())
			}
			Expect(r.seat.sharedUntil).NotTo(BeZero())
		})
	})

	Context("with a CH9329, and a capture card that halves the screen", func() {
		var adapter *hardwaretest.CH9329
		BeforeEach(func() {
			card := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_ = jpeg.Encode(w, image.NewRGBA(image.Rect(0, 0, 640, 384)), nil)
			}))
			DeferCleanup(card.Close)
			adapter = hardwaretest.NewCH9329(GinkgoTB(), hardwaretest.TCP)
			r = start(Secrets{}, hidFile+"snapshot: {url: %q}", adapter.Port, card.URL)
			sit()
		})
		AfterEach(func() {
			do(append(keys("↓Control:ControlLeft ↓F9"), at(watch.Down, 1, 1))...)
			Expect(adapter.Computer().Holding()).To(BeTrue())
			Expect(person.Close(ctx)).To(Succeed())
			Expect(adapter.Computer().Holding()).To(BeFalse())
		})

		It("types whatever its Caps Lock, and leaves out what it lacks", func() {
			do(handstest.Layouts...)
			adapter.Change(func(c *hardwaretest.Computer) { c.CapsLock = true })
			do(handstest.Layouts...)
			Expect(person.Do(ctx, keys("ü:BracketLeft k:KeyK"))).To(MatchError(errNotASCII))
			// The stand-in does not delete.
			Expect(adapter.Computer().Typed).To(Equal(strings.Repeat(handstest.LayoutsText+"x", 2) + "k"))
		})

		It("takes points in the frame's pixels, and leaves the tools' picture alone", func() {
			reportRate()
			do(at(watch.Down, 10, 20), at(watch.Up, 700, 400))
			Expect(adapter.Computer().Clicks).To(Equal([]hardwaretest.Click{{Button: 1, At: image.Pt(21, 41)}}))
			Expect(adapter.Computer().Pointer).To(Equal(image.Pt(1279, 767)))
			Expect(person.Do(ctx, []watch.Event{{Type: watch.Wheel, DX: 1, DY: 2}})).To(MatchError(ContainSubstring("horizontal")))
			Expect(adapter.Computer().Wheel).To(Equal(-2))
			Expect(r.screen.lastSize.Load()).To(BeNil())
		})

		It("releases what was down when the cable was pulled", func() {
			do(keys("↓Shift:ShiftLeft ↓A:KeyA")...)
			adapter.Unplug()
			Expect(person.Do(ctx, keys("↑A:KeyA"))).NotTo(Succeed())
			adapter.Plug()
			Eventually(func() bool { return adapter.Computer().Holding() }).Should(BeFalse())
		})
	})
})
