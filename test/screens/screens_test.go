package screens_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/secure"
	"github.com/saucer-mcp/saucer/internal/listener/secure/securetest"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
)

var _ = Describe("A screen", func() {
	var m *machine

	BeforeEach(func() { m = newMachine(5) })

	gated := func() string {
		address, _ := m.behindGate(gate.Options{})
		return keysOf(address)
	}
	secured := func() string {
		authority := securetest.New(GinkgoTB())
		config, err := secure.FromFiles(authority.IssueTo(GinkgoT().TempDir(), "localhost"))
		Expect(err).NotTo(HaveOccurred())
		address, _ := m.behindGate(gate.Options{TLS: config})
		keys := strings.Replace(keysOf(address), "http://127.0.0.1", "https://localhost", 1)
		return fmt.Sprintf("%s, ca_file: %q", keys, authority.CAFile)
	}
	local := func(started *atomic.Int32) router.Options {
		station := gui.NewStation(m)
		open := func(context.Context, upstream.Instance) (*server.MCPServer, error) {
			started.Add(1)
			tools := m.tools()
			station.Equip(tools)
			return tools, nil
		}
		return router.Options{Locals: upstream.Locals{"desk": open}}
	}

	DescribeTable("is shown as it changes, and takes a person's input", func(keys func() string) {
		s := start(keys(), local(new(atomic.Int32)))
		first := s.screen("")
		Expect(first).To(showing(5))
		Expect(first.Header.Get(watch.PointerHeader)).To(Equal(watch.Mouse))
		after := url.Values{"after": {first.Header.Get("ETag")}}.Encode()
		Expect(s.screen(after)).To(HaveField("Status", http.StatusNotModified))
		m.width.Store(6)
		Eventually(s.screen).WithArguments(after).Should(showing(6))

		t := s.takeOver("")
		told, outcome := s.act("screen_click")
		Eventually(told).Should(Receive(HavePrefix(watch.WaitingFor)))
		Expect(s.typeInto(t, "x")).To(HaveField("Status", http.StatusNoContent))
		t.handBack()
		Eventually(outcome).Should(Receive(HaveField("Status", router.Success)))
		Expect(m.notes()).To(Equal([]string{"typed x", "all up", "screen_click"}))
	},
		Entry("behind a gate", gated),
		Entry("behind a gate with TLS", secured),
		Entry("of an entry with reset", func() string { return gated() + ", reset: true" }),
		Entry("of a local server", func() string { return "type: local" }),
	)

	It("opens no instance of a local server with reset, and is seen through one that is open", func() {
		var started atomic.Int32
		s := start("type: local, reset: true", local(&started))
		before := started.Load()
		Expect(s.screen("")).To(answering(http.StatusConflict, "no instance"))
		Expect(started.Load()).To(Equal(before))
		s.use("")
		Expect(s.screen("")).To(showing(5))
	})

	It("is refused with the cause", func() {
		s := start(gated()+", tools: {deny: [screen_capture]}", router.Options{})
		Expect(s.screen("")).To(answering(http.StatusForbidden, "console.watch"))
		Expect(s.screen("leese=a")).To(answering(http.StatusBadRequest, "leese"))
		Expect(s.screen("lease=%zz")).To(HaveField("Status", http.StatusBadRequest))
		Expect(s.ask(http.MethodGet, "/v1/screens/Agent/dusk", "")).To(answering(http.StatusNotFound, "desk"))
		Expect(s.ask(http.MethodGet, "/v1/screens/Nobody/desk", "")).To(answering(http.StatusNotFound, "unknown agent"))
		Expect(s.ask(http.MethodGet, "/v1/jobs/Agent/desk", "")).To(answering(http.StatusNotImplemented, "no jobs"))

		foreign := start(mcptest.Start(GinkgoTB(), mcptest.Sessions).Keys(), router.Options{})
		Expect(foreign.screen("")).To(answering(http.StatusNotImplemented, "no screen"))
	})
})
