package desktop

import (
	"context"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/virtual"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/x11"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands/handstest"
	"github.com/saucer-mcp/saucer/test/needs"
)

var _ = Describe("A person at the desktop", Ordered, ContinueOnFailure, needs.System, func() {
	const patience = time.Minute
	ctx, keys, at := context.Background(), handstest.Keys, handstest.At
	var d *Desktop
	var person gui.Hands
	var dir string
	down := func() (int, error) { return handstest.Down(os.Getenv("DISPLAY")) }
	do := func(events ...watch.Event) {
		GinkgoHelper()
		Expect(person.Do(ctx, events)).To(Succeed())
	}
	windows := func() []x11.Window {
		display, err := x11.Open()
		Expect(err).NotTo(HaveOccurred())
		defer display.Close()
		all, _ := display.Windows()
		return all
	}
	// open starts a program, and clicks into the middle of the window with that title.
	open := func(title string, words ...string) (*gexec.Session, image.Point) {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C.UTF-8", "HOME="+dir)
		session, err := gexec.Start(cmd, nil, nil)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { session.Terminate().Wait(patience) })
		var found []x11.Window
		Eventually(windows, patience).Should(ContainElement(HaveField("Title", ContainSubstring(title)), &found))
		// A window is listed before it is placed.
		display, err := x11.Open()
		Expect(err).NotTo(HaveOccurred())
		defer display.Close()
		Expect(display.Activate(ctx, found[0])).To(Succeed())
		Expect(windows()).To(ContainElement(HaveField("ID", found[0].ID), &found))
		middle := found[0].Rect.Min.Add(found[0].Rect.Size().Div(2))
		do(at(watch.Down, middle.X, middle.Y), at(watch.Up, middle.X, middle.Y))
		Eventually(down, patience).Should(BeZero())
		return session, middle
	}
	saved := func() (string, error) {
		text, err := os.ReadFile(filepath.Join(dir, "note.txt"))
		return strings.TrimSpace(string(text)), err
	}

	BeforeAll(func() {
		for _, name := range []string{"DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "HOME"} {
			GinkgoT().Setenv(name, GinkgoT().TempDir())
		}
		life, end := context.WithCancel(ctx)
		up, ended := make(chan struct{}), make(chan error, 1)
		go func() {
			ended <- virtual.Run(life, image.Pt(1280, 800), false, func(ctx context.Context) error {
				close(up)
				<-ctx.Done()
				return nil
			})
		}()
		DeferCleanup(func() {
			end()
			Expect(<-ended).To(Succeed())
		})
		Eventually(up, patience).Should(BeClosed())
	})
	BeforeEach(func() {
		d, dir = New(), GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "note.txt"), nil, 0o600)).To(Succeed())
		var err error
		person, err = d.Seat().Sit(ctx)
		Expect(err).NotTo(HaveOccurred())
	})
	AfterEach(func() {
		d.controls = map[string]control{"1": {id: "1"}}
		do(append(keys("↓Control:ControlLeft ↓F9"), at(watch.Down, 1, 1))...)
		Expect(person.Close(ctx)).To(Succeed())
		Eventually(down, patience).Should(BeZero())
		Expect(d.turn.TryAcquire(1)).To(BeTrue())
		Expect((&visit{Desktop: d}).lookUp(ControlArgs{ID: "1"})).Error().To(MatchError(ContainSubstring("a person has used the screen")))
	})

	const written = handstest.LayoutsText + "üé€яrrr 日本語 مرحبا"
	write := func() {
		for _, event := range slices.Concat(handstest.Layouts,
			keys("ü:BracketLeft Dead:Equal é:KeyE ↓Alt:AltLeft €:KeyE ↑Alt:AltLeft я:KeyZ ↓r:KeyR ↓r:KeyR r:KeyR")) {
			do(event)
		}
		do(slices.Concat(keys("↓Control:ControlLeft"), []watch.Event{{Type: watch.Text, Text: " 日本語 مرحبا"}},
			keys("↑Control:ControlLeft"))...)
	}

	DescribeTable("types on any layout, and saves with a Russian Ctrl+S", func(words ...string) {
		open("note.txt", append(words, "note.txt")...)
		write()
		do(keys("↓Control:ControlLeft ы:KeyS ↑Control:ControlLeft")...)
		Eventually(saved, patience).Should(Equal(written))
	}, Entry("in GTK", "mousepad", "--disable-server"), Entry("in Qt", "featherpad", "--standalone"))

	It("types into a terminal", func() {
		open("shell", "xterm", "-T", "shell", "-e", "sh", "-c", "cat >note.txt")
		write()
		do(keys("Enter")...)
		Eventually(saved, patience).Should(Equal(written))
	})

	// between hands back, lets the agent press keys, and takes over again.
	between := func(pressed string) {
		GinkgoHelper()
		Expect(person.Close(ctx)).To(Succeed())
		chords, err := gui.ParseChords(pressed)
		Expect(err).NotTo(HaveOccurred())
		Expect(screen{d}.Press(ctx, chords)).Error().NotTo(HaveOccurred())
		person, err = d.Seat().Sit(ctx)
		Expect(err).NotTo(HaveOccurred())
	}
	text := func(text string) watch.Event { return watch.Event{Type: watch.Text, Text: text} }

	DescribeTable("leaves the agent what it has copied, and nothing that the person has", func(words ...string) {
		open("note.txt", append(words, "note.txt")...)
		do(text("mine"))
		between("ctrl+a ctrl+c End")
		between("ctrl+v ctrl+s")
		Eventually(saved, patience).Should(Equal("minemine"))

		do(text("secret"))
		do(keys("↓Control:ControlLeft a:KeyA x:KeyX ↑Control:ControlLeft")...)
		between("ctrl+v o k ctrl+s")
		Eventually(saved, patience).Should(Equal("ok"))
	}, Entry("in GTK", "mousepad", "--disable-server"), Entry("in Qt", "featherpad", "--standalone"))

	It("leaves the agent nothing that they have selected in a terminal", func() {
		_, p := open("shell", "xterm", "-T", "shell", "-geometry", "20x5", "-xrm", "*multiClickTime: 60000",
			"-e", "sh", "-c", `printf %090d 0; : >ready; cat >note.txt`)
		Eventually(dir+"/ready", patience).Should(BeAnExistingFile())
		do(at(watch.Down, p.X, p.Y), at(watch.Up, p.X, p.Y))
		do(keys("↓Shift:ShiftLeft Insert ↑Shift:ShiftLeft")...)
		Eventually(func() (string, error) {
			do(keys("Enter")...)
			return saved()
		}, patience).Should(HavePrefix("000"))
		do(append([]watch.Event{text("then")}, keys("Enter")...)...)
		between("shift+Insert o k Enter")
		Eventually(saved, patience).Should(HaveSuffix("then\nok"))
	})

	It("types into Chromium, leaves nothing in its clipboard, and closes and reopens its tab", func() {
		page := `<meta charset=utf-8><title>blank</title>
			<textarea style="width:99vw;height:99vh" oninput="document.title=value" autofocus></textarea>`
		Expect(os.WriteFile(filepath.Join(dir, "page.html"), []byte(page), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "other.html"), []byte("<title>#other</title>"), 0o600)).To(Succeed())
		open("blank", "chromium", "--no-sandbox", "--no-first-run", "--disable-gpu", "--disable-background-networking",
			"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+dir, "page.html", "other.html")
		titled := func(title string) OmegaMatcher { return ContainElement(HaveField("Title", ContainSubstring(title))) }
		// Chromium drops input until it has painted a page.
		Eventually(func() []x11.Window {
			do(keys("q:KeyQ")...)
			return windows()
		}, patience, 200*time.Millisecond).Should(titled("qq"))
		do(keys("↓Control:ControlLeft a:KeyA ↑Control:ControlLeft")...)
		write()
		Eventually(windows, patience).Should(titled(written))
		do(keys("↓Control:ControlLeft a:KeyA x:KeyX ↑Control:ControlLeft")...)
		Eventually(func() []x11.Window {
			do(keys("w:KeyW ↓Control:ControlLeft v:KeyV ↑Control:ControlLeft")...)
			return windows()
		}, patience, 200*time.Millisecond).Should(titled("w" + written))
		between("ctrl+a z ctrl+v z")
		Eventually(windows, patience).Should(titled("zz"))
		do(keys("↓Control:ControlLeft w:KeyW ↑Control:ControlLeft")...)
		Eventually(windows, patience).Should(titled("#other"))
		do(keys("↓Control:ControlLeft ↓Shift:ShiftLeft T:KeyT ↑Control:ControlLeft ↑Shift:ShiftLeft")...)
		Eventually(windows, patience).ShouldNot(titled("#other"))
	})

	It("holds keys and buttons, drags, turns the wheel, and goes on after a key that is not there", func() {
		xev, p := open("Event Tester", "xev")
		Eventually(xev.Out.Contents, patience).Should(ContainSubstring("ButtonRelease"))
		before := len(xev.Out.Contents())
		do(append(keys("↓Control:ControlLeft"), at(watch.Down, p.X, p.Y), at(watch.Move, 1<<40, -5))...)
		Eventually(down, patience).Should(Equal(2))
		do(at(watch.Up, 1<<40, -5), watch.Event{Type: watch.AllUp})
		Eventually(down, patience).Should(BeZero())
		do(watch.Event{Type: watch.Wheel, X: p.X, Y: p.Y, DX: 1, DY: -1})
		// Option picks a dead key, and the display sees no Alt.
		do(keys("↓Alt:AltLeft Dead:KeyE ↑Alt:AltLeft")...)
		Expect(person.Do(ctx, keys("Back: MediaPlay ↓Alt:AltLeft f:KeyF ↑Alt:AltLeft"))).To(MatchError(hands.ErrNoKey))
		pattern := regexp.MustCompile(`(?s)(?:ButtonPress|KeyPress) event.*?(?:button (\d)|keysym \w+, (\w+))`)
		Eventually(func() (seen []string) {
			for _, found := range pattern.FindAllStringSubmatch(string(xev.Out.Contents()[before:]), -1) {
				seen = append(seen, found[1]+found[2])
			}
			return seen
		}, patience).Should(HaveExactElements("Control_L", "1", "7", "4", "Alt_L", "f"))
		Expect(string(xev.Out.Contents())).To(ContainSubstring("root:(1279,0)"))
	})

	It("releases over a new connection what a broken one has left down", func() {
		Expect(person.Close(ctx)).To(Succeed())
		Expect(d.turn.Acquire(ctx, 1)).To(Succeed())
		device := &personsInput{desktop: d}
		person = hands.On(device)
		do(keys("↓Shift:ShiftLeft ↓F9")...)
		device.input.Close()
		Expect(down()).To(Equal(2))
		do(watch.Event{Type: watch.AllUp})
		Expect(down()).To(BeZero())
	})

	It("sees the pointer, while the turn is taken", func() {
		pixelsAround := func(x, y int) []uint8 {
			do(at(watch.Move, x, y))
			frame, err := d.Seat().Frame(ctx)
			Expect(err).NotTo(HaveOccurred())
			Expect(frame.Pixels.Bounds().Size()).To(Equal(image.Pt(1280, 800)))
			return frame.Pixels.(*image.RGBA).Pix[4*1280*90 : 4*1280*120]
		}
		Expect(slices.Equal(pixelsAround(100, 100), pixelsAround(100, 500))).To(BeFalse())
		rate, err := handstest.Rate(ctx, d.Seat(), 30)
		Expect(err).NotTo(HaveOccurred())
		AddReportEntry("frames a second", rate)
	})
})
