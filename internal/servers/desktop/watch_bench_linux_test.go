package desktop

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/virtual"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
)

// BenchmarkWatch follows Xvfb as a viewer does, while the whole screen scrolls and while it is still.
func BenchmarkWatch(b *testing.B) {
	for _, name := range []string{"DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "HOME"} {
		b.Setenv(name, b.TempDir())
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []image.Point{{1280, 800}, {1920, 1080}} {
		err := virtual.Run(b.Context(), size, false, func(context.Context) error {
			for name, shade := range map[string]func(x, y int) byte{
				"marks": func(x, y int) byte { return 0xff * byte(1-min(x%70/20, y%18/8, random.IntN(2))) },
				"photo": func(x, y int) byte { return byte(x/8 + y/8 + random.IntN(24)) },
			} {
				if err := paint(size, shade); err != nil {
					return err
				}
				b.Run(fmt.Sprintf("%dx%d/%s", size.X, size.Y, name), func(b *testing.B) { follow(b, size) })
			}
			b.Run(fmt.Sprintf("%dx%d/still", size.X, size.Y), followStill)
			return nil
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}

func fetchFrame(b *testing.B, station *gui.Station, after string, want int) *httptest.ResponseRecorder {
	b.Helper()
	request, response := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/", nil), httptest.NewRecorder()
	request.Header.Set(watch.Header, string(watch.Screen))
	request.Header.Set(watch.ParamsHeader, "after="+after)
	station.ServeHTTP(response, request)
	if response.Code != want {
		b.Fatalf("%d: %.200s", response.Code, response.Body)
	}
	return response
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // Only wrong arguments fail.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func follow(b *testing.B, size image.Point) {
	b.Helper()
	conn, err := xgb.NewConn()
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	root := xproto.Drawable(xproto.Setup(conn).DefaultScreen(conn).Root)
	gc, err := xproto.NewGcontextId(conn)
	if err = errors.Join(err, xproto.CreateGCChecked(conn, gc, root, 0, nil).Check()); err != nil {
		b.Fatal(err)
	}
	station, tag, began := gui.NewStation(New().Seat()), "", cpuTime()
	for b.Loop() {
		if err := xproto.CopyAreaChecked(conn, root, root, gc, 0, 1, 0, 0, uint16(size.X), uint16(size.Y-1)).Check(); err != nil {
			b.Fatal(err)
		}
		response := fetchFrame(b, station, tag, http.StatusOK)
		tag = response.Header().Get("ETag")
		b.ReportMetric(float64(response.Body.Len())/1000, "kB")
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "frames/s")
	b.ReportMetric((cpuTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/frame")
}

func followStill(b *testing.B) {
	station := gui.NewStation(New().Seat())
	tag := fetchFrame(b, station, "", http.StatusOK).Header().Get("ETag")
	// By then the captures have slowed down.
	for range 2 {
		fetchFrame(b, station, tag, http.StatusNotModified)
	}
	began := cpuTime()
	for b.Loop() {
		fetchFrame(b, station, tag, http.StatusNotModified)
	}
	b.ReportMetric(100*(cpuTime()-began).Seconds()/b.Elapsed().Seconds(), "%cpu")
}
