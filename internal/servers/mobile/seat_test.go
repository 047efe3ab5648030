//go:build linux

package mobile

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/semaphore"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands/handstest"
	"github.com/saucer-mcp/saucer/internal/servers/mobile/adb/adbtest"
)

var _ = Describe("A person at a phone", func() {
	ctx, keys, at := context.Background(), handstest.Keys, handstest.At
	var device *adbtest.Phone
	var p *phone
	var s gui.Seat
	var person gui.Hands
	sit := func() {
		var err error
		person, err = s.Sit(ctx)
		Expect(err).NotTo(HaveOccurred())
	}
	do := func(events ...watch.Event) {
		GinkgoHelper()
		Expect(person.Do(ctx, events)).To(Succeed())
	}
	BeforeEach(func() {
		var a agent
		a, device = agentWithPhone()
		p = &phone{device: a.device, turn: semaphore.NewWeighted(1)}
		s = p.seat()
	})

	It("taps, drags and scrolls, and leaves no finger down", func() {
		sit()
		p.controls.current = true
		do(at(watch.Move, 1, 1), at(watch.Down, 5, 6), at(watch.Up, 5, 6))
		do(at(watch.Down, 10, 20))
		do(at(watch.Move, 11, 21), at(watch.Move, 12, 22), at(watch.Move, 30, 40))
		do(at(watch.Up, 5000, -1))
		notch := watch.Event{Type: watch.Wheel, X: 500, Y: 1000, DY: 1}
		do(notch, notch)
		do(at(watch.Down, 7, 8))
		Expect(person.Close(ctx)).To(Succeed())
		Expect(device.State().Events).To(Equal([]string{
			"tap 5 6", "motionevent DOWN 10 20", "motionevent MOVE 30 40", "motionevent MOVE 1079 0", "motionevent UP 1079 0",
			"swipe 500 1000 500 784 600", "motionevent DOWN 7 8", "motionevent CANCEL 0 0",
		}))
		Expect(p.controls.current).To(BeFalse())
	})

	It("lifts the finger of a phone that was away at the end, before the next call", func() {
		sit()
		do(at(watch.Down, 7, 8))
		device.Unplug()
		Expect(person.Close(ctx)).NotTo(Succeed())
		Expect(device.Plug()).To(Succeed())
		Eventually(func() error {
			_, err := inTurn(p, visit.screenshot)(ctx, struct{}{})
			return err
		}).Should(Succeed())
		Expect(device.State().Events).To(HaveExactElements("motionevent DOWN 7 8", "motionevent CANCEL 0 0"))
	})

	It("plays a gesture afterwards on an old phone", func() {
		device.Change(func(s *adbtest.State) { s.Shape = adbtest.Old })
		sit()
		do(at(watch.Down, 10, 20))
		time.Sleep(longPress)
		do(at(watch.Up, 10, 20))
		Expect(person.Do(ctx, keys("↓Control:ControlLeft a:KeyA"))).To(MatchError(errNoChords))
		Expect(device.State().Events).To(HaveExactElements(MatchRegexp(`^swipe 10 20 10 20 ([4-9]\d\d|\d{4})$`)))
	})

	It("joins what is typed, and presses shortcuts and buttons", func() {
		sit()
		do(at(watch.Down, 100, 300), at(watch.Up, 100, 300))
		do(slices.Concat(handstest.Layouts, keys("Home Back: Home: Recents: ↓Control:ControlLeft a:KeyA ↑Control:ControlLeft"))...)
		Expect(person.Do(ctx, keys("ü:BracketLeft F13 k:KeyK"))).To(MatchError(errNoKeyboard))
		device.Change(func(s *adbtest.State) { s.ADBKeyboardInstalled = true })
		do(append(keys("ü:BracketLeft"), watch.Event{Type: watch.Text, Text: "日本"})...)
		Expect(device.State().Events[1:]).To(Equal([]string{
			"text " + handstest.LayoutsText + "x",
			"keyevent KEYCODE_DEL KEYCODE_MOVE_HOME KEYCODE_BACK KEYCODE_HOME KEYCODE_APP_SWITCH",
			"keycombination KEYCODE_CTRL_LEFT KEYCODE_A", "text k", "commit ü日本",
		}))
	})

	It("leaves behind no capture that was made ahead", func() {
		sit()
		ahead := &capture{done: make(chan struct{}), ended: time.Now().Add(time.Hour), png: []byte("private")}
		close(ahead.done)
		s.(*seat).captures = []*capture{ahead}
		Expect(person.Close(ctx)).To(Succeed())
		Expect(s.Frame(ctx)).To(HaveField("Encoded", HavePrefix(pngStart)))
	})

	DescribeTable("sees frames while the turn is taken", func(delay time.Duration) {
		var running atomic.Int32
		var overlapped atomic.Bool
		device.Change(func(s *adbtest.State) {
			s.Before = func(args []string) {
				if args[0] == "screencap" {
					overlapped.CompareAndSwap(false, running.Add(1) > 1)
					time.Sleep(delay)
					running.Add(-1)
				}
			}
		})
		sit()
		Expect(s.Frame(ctx)).To(HaveField("Encoded", HavePrefix(pngStart)))
		rate, err := handstest.Rate(ctx, s, 30)
		Expect(err).NotTo(HaveOccurred())
		AddReportEntry("frames a second", rate)
		if delay > 0 {
			Expect(overlapped.Load()).To(BeTrue())
		}
	}, Entry("from a quick phone", time.Duration(0)), Entry("side by side from a slow one", 200*time.Millisecond))
})
