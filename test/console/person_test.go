//go:build linux

package console_test

import (
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var modifierBits = map[string]int64{"Alt": 1, "Control": 2, "Shift": 8}

// keys types as a keyboard does. chromedp.KeyEvent sends each character apart from its key, so that a page which
// cancels the key still gets the character.
func (t *tab) keys(text string) {
	GinkgoHelper()
	for _, character := range text {
		key := kb.Keys[character]
		event := input.DispatchKeyEventParams{
			Type: input.DispatchKeyEventTypeKeyDown, Key: key.Key, Code: key.Code, Text: key.Text,
			WindowsVirtualKeyCode: key.Windows,
		}
		if key.Shift {
			event.Modifiers = modifierBits["Shift"]
		}
		call(t, input.DispatchKeyEvent, event)
		event.Type, event.Text = input.DispatchKeyEventTypeKeyUp, ""
		call(t, input.DispatchKeyEvent, event)
	}
}

// reach presses Tab until the focus is on the selector.
func (t *tab) reach(selector string) {
	GinkgoHelper()
	t.shows(selector)
	for range 400 {
		if evaluate[bool](t, "document.activeElement.matches(%q)", selector) {
			return
		}
		t.keys(kb.Tab)
	}
	Fail("Tab does not lead to " + selector)
}

func (t *tab) press(selector string) {
	GinkgoHelper()
	t.reach(selector)
	t.keys(kb.Enter)
}

// activate clicks without the keyboard, whose Tab a screen that is taken over would keep.
func (t *tab) activate(selector string) {
	GinkgoHelper()
	t.shows(selector)
	evaluate[bool](t, "document.querySelector(%q).click(), true", selector)
}

// hold presses modifiers in their order, and does not release them.
func (t *tab) hold(modifiers ...string) {
	GinkgoHelper()
	var held int64
	for _, key := range modifiers {
		held |= modifierBits[key]
		call(t, input.DispatchKeyEvent, input.DispatchKeyEventParams{
			Type: input.DispatchKeyEventTypeRawKeyDown, Key: key, Code: key + "Left", Modifiers: held,
		})
	}
}

const screen = "canvas[data-screen]"

// openDesk goes from the overview to the desktop's page, and waits for a picture.
func (t *tab) openDesk() {
	GinkgoHelper()
	t.press(`a[data-computer="Desk/default"]`)
	Eventually(t.frames).ShouldNot(BeZero())
}

func (t *tab) frames() int {
	return evaluate[int](t, "Number(document.querySelector(%q)?.dataset.frames ?? 0)", screen)
}

// isRed reads a pixel of the screen, as the page has drawn it.
func (t *tab) isRed(x, y int) func() bool {
	return func() bool {
		return evaluate[bool](t, `{
			const copy = new OffscreenCanvas(1, 1).getContext("2d");
			copy.drawImage(document.querySelector(%q), -%d, -%d);
			const [r, g, b] = copy.getImageData(0, 0, 1, 1).data;
			r > 220 && g < 35 && b < 35
		}`, screen, x, y)
	}
}

// click clicks where the page shows a pixel of the screen.
func (t *tab) click(x, y int) {
	GinkgoHelper()
	at := evaluate[[]float64](t, `{
		const canvas = document.querySelector(%q), box = canvas.getBoundingClientRect();
		[box.x + %d * box.width / canvas.width, box.y + %d * box.height / canvas.height]
	}`, screen, x, y)
	t.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (t *tab) takeOver() {
	GinkgoHelper()
	t.press("button[data-action=take-over]:enabled")
	t.shows("[data-control=you] [data-keyboard]:focus")
}

func (t *tab) handBack() {
	GinkgoHelper()
	t.hold("Control", "Alt", "Shift")
	t.shows("button[data-action=hand-back]:focus")
	t.keys(kb.Enter)
	t.shows("[data-control=agent]")
}
