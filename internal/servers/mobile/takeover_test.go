//go:build linux

package mobile

import (
	"context"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands/handstest"
)

var _ = It("A takeover of a served phone holds its actions and its looks", func(ctx context.Context) {
	a, device := agentWithPhone()
	post := func(what watch.What, body string) *httptest.ResponseRecorder {
		return handstest.Ask(a.tools, http.MethodPost, what, body)
	}
	hold := func() *httptest.ResponseRecorder { return post(watch.Control, `{"id":"a","person":"Ada"}`) }
	ready := HaveHTTPBody(MatchJSON(`{"ready":true}`))
	Eventually(hold, time.Minute).Should(ready)
	Expect(post(watch.Input, `{"id":"a","events":[{"type":"down","button":"left","x":7,"y":8}]}`)).
		To(HaveHTTPStatus(http.StatusNoContent))
	Expect(handstest.Ask(a.tools, http.MethodGet, watch.Screen, "")).To(HaveHTTPHeaderWithValue(watch.TakenByHeader, "Ada"))

	tapped, looked := a.begin(ctx, "tap", origin), a.begin(ctx, "capture_screenshot", nil)
	passed := make(chan []string, 1)
	go func() { passed <- handstest.NotHeld(ctx, a.tools) }()
	Eventually(func() <-chan []string {
		Expect(hold()).To(ready)
		return passed
	}, time.Minute).Should(Receive(ConsistOf("wait", "get_device_info", "get_mobile_app_target_info")))
	Expect(tapped).NotTo(Receive())
	Expect(looked).NotTo(Receive())
	Expect(device.State().Events).To(HaveExactElements("motionevent DOWN 7 8"))

	Expect(post(watch.Control, `{"id":"a","release":true}`)).To(HaveHTTPStatus(http.StatusOK))
	Eventually(tapped, time.Minute).Should(Receive(BeEmpty()))
	Eventually(looked, time.Minute).Should(Receive(BeEmpty()))
	Expect(device.State().Events).To(HaveExactElements("motionevent DOWN 7 8", "motionevent CANCEL 0 0", "tap 0 0"))
})
