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

var _ = It("A takeover of a served phone holds its actions, and lets tools look", func(ctx context.Context) {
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
	Eventually(func() <-chan string {
		Expect(hold()).To(ready)
		return looked
	}, 20*time.Second).Should(Receive(BeEmpty()))
	Expect(tapped).NotTo(Receive())
	Expect(device.State().Events).To(HaveExactElements("motionevent DOWN 7 8"))

	Expect(post(watch.Control, `{"id":"a","release":true}`)).To(HaveHTTPStatus(http.StatusOK))
	Eventually(tapped, time.Minute).Should(Receive(BeEmpty()))
	Expect(device.State().Events).To(HaveExactElements("motionevent DOWN 7 8", "motionevent CANCEL 0 0", "tap 0 0"))
})
