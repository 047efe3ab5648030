//go:build linux

package console_test

import (
	"math/bits"
	"sync"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// display is the desktop as its X server has it, whatever Saucer says.
type display struct {
	conn *xgb.Conn
	root xproto.Window
}

func openDisplay(nameAndAuthority []string) display {
	GinkgoHelper()
	GinkgoT().Setenv("XAUTHORITY", nameAndAuthority[1])
	conn, err := xgb.NewConnDisplay(nameAndAuthority[0])
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(conn.Close)
	return display{conn: conn, root: xproto.Setup(conn).DefaultScreen(conn).Root}
}

func (d display) keysDown() (int, error) {
	keymap, err := xproto.QueryKeymap(d.conn).Reply()
	if err != nil {
		return 0, err
	}
	down := 0
	for _, eight := range keymap.Keys {
		down += bits.OnesCount8(eight)
	}
	return down, nil
}

func (d display) pointer() (x, y int) {
	GinkgoHelper()
	reply, err := xproto.QueryPointer(d.conn, d.root).Reply()
	Expect(err).NotTo(HaveOccurred())
	return int(reply.RootX), int(reply.RootY)
}

// showSquare puts a red square of 200 pixels in the top left corner, until the spec ends.
func (d display) showSquare() xproto.Window {
	GinkgoHelper()
	square, err := xproto.NewWindowId(d.conn)
	Expect(err).NotTo(HaveOccurred())
	Expect(xproto.CreateWindowChecked(d.conn, 0, square, d.root, 0, 0, 200, 200, 0, xproto.WindowClassInputOutput, 0,
		xproto.CwBackPixel|xproto.CwOverrideRedirect, []uint32{0xff0000, 1}).Check()).To(Succeed())
	Expect(xproto.MapWindowChecked(d.conn, square).Check()).To(Succeed())
	DeferCleanup(func() error { return xproto.DestroyWindowChecked(d.conn, square).Check() })
	return square
}

// slide moves a window 60 times a second, until the spec ends.
func (d display) slide(window xproto.Window) {
	done := make(chan struct{})
	var sliding sync.WaitGroup
	sliding.Go(func() {
		ticks := time.NewTicker(time.Second / 60)
		defer ticks.Stop()
		for x := uint32(0); ; x = (x + 5) % (screenWidth - 200) {
			select {
			case <-done:
				return
			case <-ticks.C:
				xproto.ConfigureWindow(d.conn, window, xproto.ConfigWindowX, []uint32{x})
			}
		}
	})
	DeferCleanup(func() {
		close(done)
		sliding.Wait()
	})
}
