//go:build linux

package hardware

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands/handstest"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/hardwaretest"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

func takeOverComputer(ctx context.Context, service toolkit.Service, adapter *hardwaretest.CH9329) {
	screen := service.Parts[gui.ScreenExecutor]
	post := func(what watch.What, body string) *httptest.ResponseRecorder {
		return handstest.Ask(screen, http.MethodPost, what, body)
	}
	hold := func() *httptest.ResponseRecorder { return post(watch.Control, `{"id":"a","person":"Ada"}`) }
	begin := func(tool, arguments string) <-chan *mcp.CallToolResult {
		request := mcp.CallToolRequest{Params: mcp.CallToolParams{Arguments: json.RawMessage(arguments)}}
		done := make(chan *mcp.CallToolResult, 1)
		go func() {
			result, _ := service.All.GetTool(tool).Handler(ctx, request)
			done <- result
		}()
		return done
	}
	ready, succeeded := HaveHTTPBody(MatchJSON(`{"ready":true}`)), Receive(HaveField("IsError", false))
	Eventually(hold, time.Minute).Should(ready)
	Expect(post(watch.Input, `{"id":"a","events":[{"type":"text","text":"mine"},{"type":"keydown","key":"Shift"}]}`)).
		To(HaveHTTPStatus(http.StatusNoContent))
	Expect(handstest.Ask(screen, http.MethodGet, watch.Screen, "")).To(HaveHTTPHeaderWithValue(watch.TakenByHeader, "Ada"))
	Expect(service.Busy()).To(BeTrue())

	typed, looked := begin("type_text", typing(" yours")), begin("take_screenshot", `{}`)
	Expect(hold()).To(ready)
	Expect(handstest.NotHeld(ctx, screen)).To(BeEmpty())
	Expect(hold()).To(ready)
	Expect(handstest.NotHeld(ctx, service.All)).To(ConsistOf("arduino_hid_status"))
	Expect(service.Device(ctx)).To(Succeed())
	Consistently(typed, "300ms").ShouldNot(Receive())
	Expect(looked).NotTo(Receive())
	Expect(adapter.Computer().Holding()).To(BeTrue())

	Expect(post(watch.Control, `{"id":"a","release":true}`)).To(HaveHTTPStatus(http.StatusOK))
	Eventually(typed, time.Minute).Should(succeeded)
	Eventually(looked, time.Minute).Should(succeeded)
	Expect(adapter.Computer().Typed).To(Equal("mine yours"))
	Expect(adapter.Computer().Holding()).To(BeFalse())
}

var _ = It("A takeover of served hardware holds actions and looks until all keys are up", func(ctx context.Context) {
	card := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = jpeg.Encode(w, image.NewRGBA(image.Rect(0, 0, 640, 384)), nil)
	}))
	DeferCleanup(card.Close)
	adapter := hardwaretest.NewCH9329(GinkgoTB(), hardwaretest.TCP)
	c := &serveCommand{spec: fmt.Sprintf(hidFile+"snapshot: {url: %q}", adapter.Port, card.URL)}
	Expect(c.Prepare(toolkit.Place{})).To(Succeed())
	Expect(c.Run(ctx, func(ctx context.Context, service toolkit.Service) error {
		takeOverComputer(ctx, service, adapter)
		return nil
	})).To(Succeed())
})
