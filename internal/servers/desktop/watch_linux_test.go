package desktop

import (
	"context"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/desktop/virtual"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands/handstest"
	"github.com/saucer-mcp/saucer/internal/servers/office"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
	"github.com/saucer-mcp/saucer/test/needs"
)

func servedParts(context.Context) toolkit.Parts {
	c := &serveCommand{workspace: GinkgoT().TempDir(), shell: true}
	Expect(c.Prepare(toolkit.Place{})).To(Succeed())
	c.service.Parts["all"] = c.service.All
	Expect(handstest.Ask(c.service.All, http.MethodGet, watch.Jobs, "")).To(HaveHTTPBody(MatchJSON(`{"jobs":[]}`)))
	return c.service.Parts
}

func localParts(ctx context.Context) toolkit.Parts {
	parts := toolkit.Parts{}
	for namespace, start := range Builtin.Locals(nil) {
		part, err := start(ctx, nil)
		Expect(err).NotTo(HaveOccurred())
		parts[namespace] = part
	}
	return parts
}

func takeOverDisplay(ctx context.Context, parts toolkit.Parts) {
	conn, err := xgb.NewConn()
	Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	pointer := func() *xproto.QueryPointerReply {
		reply, err := xproto.QueryPointer(conn, xproto.Setup(conn).DefaultScreen(conn).Root).Reply()
		Expect(err).NotTo(HaveOccurred())
		return reply
	}
	post := func(what watch.What, body string) *httptest.ResponseRecorder {
		return handstest.Ask(parts[office.Namespaces[0]], http.MethodPost, what, body)
	}
	const claim = `{"id":"a","person":"Ada"}`
	Expect(png.DecodeConfig(handstest.Ask(parts[Collector], http.MethodGet, watch.Screen, "").Body)).To(HaveField("Width", 800))
	Eventually(post, time.Minute).WithArguments(watch.Control, claim).Should(HaveHTTPBody(MatchJSON(`{"ready":true}`)))
	Expect(post(watch.Input, `{"id":"a","events":[{"type":"keydown","key":"Shift","code":"ShiftLeft"},`+
		`{"type":"down","button":"left","x":30,"y":40}]}`)).To(HaveHTTPStatus(http.StatusNoContent))
	Expect(pointer().Mask).To(BeEquivalentTo(xproto.KeyButMaskShift | xproto.KeyButMaskButton1))

	for _, part := range parts {
		Expect(post(watch.Control, claim)).To(HaveHTTPStatus(http.StatusOK))
		for _, name := range handstest.NotHeld(ctx, part) {
			Expect(name).To(MatchRegexp(`^(wait|summary|get_system_info|job_list|job_output|workspace_read|.*pdf.*)$`))
		}
	}

	By("falling silent, as a router that has died")
	var move mcp.CallToolRequest
	move.Params.Arguments = map[string]any{"x": 70, "y": 80}
	Expect(parts[gui.ScreenExecutor].GetTool("screen_move").Handler(ctx, move)).To(HaveField("IsError", false))
	Expect(pointer()).To(And(HaveField("Mask", BeZero()), HaveField("RootX", BeEquivalentTo(70))))
	Expect(post(watch.Input, `{"id":"a","events":[]}`)).To(HaveHTTPStatus(http.StatusGone))
}

var _ = DescribeTable("A takeover of a display holds all parts' actions and looks, until it lapses", needs.System,
	func(ctx context.Context, start func(context.Context) toolkit.Parts) {
		for _, name := range []string{"DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "HOME"} {
			GinkgoT().Setenv(name, GinkgoT().TempDir())
		}
		Expect(virtual.Run(ctx, image.Pt(800, 600), false, func(ctx context.Context) error {
			defer GinkgoRecover()
			takeOverDisplay(ctx, start(ctx))
			return nil
		})).To(Succeed())
	},
	Entry("when it is served", servedParts),
	Entry("in a router", localParts),
)
