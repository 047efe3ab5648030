package gate_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
)

var _ = Describe("A gate's audit", func() {
	const proof, unknown = "the-routers-proof", "(unknown)"
	var (
		g      *running
		log    *gbytes.Buffer
		proofs chan string
	)
	callOf := func(tool string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":{"name":"private"},"name":"` + tool + `"}}`
	}
	// tools stops the gate, so that every line has been written.
	tools := func() (names []string) {
		g.client.CloseIdleConnections()
		g.stop()
		Eventually(g.done).Should(BeClosed())
		for text := range strings.Lines(string(log.Contents())) {
			var line struct{ Tool string }
			Expect(json.Unmarshal([]byte(text), &line)).To(Succeed())
			names = append(names, line.Tool)
		}
		return names
	}

	BeforeEach(func() {
		log, proofs = gbytes.NewBuffer(), make(chan string, 10)
		g = startGate(startServer(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if shown := r.Header.Get(delivery.RouterHeader); shown != "" {
				proofs <- shown
			}
			w.WriteHeader(http.StatusAccepted)
		}), gate.Options{Audit: log, Routers: token.Fixed(proof)})
	})

	It("has the address, tool, status and time of a direct call, and no more", func() {
		g.post(callOf("wipe"))
		Eventually(log).Should(gbytes.Say(`^\{"time":"[-\d]+T[:.\d]+Z","msg":"command","door":"gate","address":"127.0.0.1:\d+",` +
			`"tool":"wipe","http_status":202,"duration_us":\d+\}\n$`))
	})

	DescribeTable("finds the calls", func(body string, want ...string) {
		g.post(body)
		Expect(tools()).To(HaveExactElements(want))
	},
		Entry("in no listing", `{"id":1.5e3,"method":"tools/list","params":{"name":"x","method":"tools/call","a":[true,false,null]}}`),
		Entry("for a prompt", `{"method":"prompts/get","params":{"name":"tools/call"}}`, "prompts/get"),
		Entry("for a resource", `{"method":"resources/read","params":{"uri":"file:///private"}}`, "resources/read"),
		Entry("for a resource or a tool", `{"method":"Resources/Read","method":"tools/call","params":{"name":"a"}}`, "resources/read", "a"),
		Entry("in no list of resources", `{"method":"resources/list","params":{"method":"resources/read"}}`),
		Entry("of a batch", `[`+callOf("a")+`,{"method":"ping"},[`+callOf("b")+`]]`, "a", "b"),
		Entry("that follow one another", callOf("a")+"\n"+callOf("b"), "a", "b"),
		Entry("behind a repeated key", `{"method":"ping","method":"tools/call","method":"ping","params":{"name":"a","name":"b"},"params":{"name":"c"}}`, "a", "b", "c"),
		Entry("with escapes", `{"m\u0065thod":"tools\/call","params":{"x":"\\\"}}","n\u0061me":"w\u0069pe\n"}}`, "wipe\n"),
		Entry("in another case", `{"METHOD":"tools/call","paramſ":{"Name":"a"}}`, "a"),
		Entry("after megabytes", `{"params":{"pad":"`+strings.Repeat("x", 5<<20)+`","name":"a"},"method":"tools/call"}`, "a"),
		Entry("without a name", call, unknown),
		Entry("with an endless name", callOf(strings.Repeat("x", 1<<20)), unknown),
		Entry("that a lenient parser may see", `{method:'tools/call'}`, unknown),
		Entry("in UTF-16", strings.Join(strings.Split(callOf("a"), ""), "\x00"), unknown),
		Entry("that break off", `{"params":{"name":"a"},`, unknown),
	)

	It("has a line for each call of a long batch", func() {
		g.post("[" + strings.Repeat(callOf("a")+",", 999) + callOf("a") + "]")
		Expect(tools()).To(Equal(slices.Repeat([]string{"a"}, 1000)))
	})

	DescribeTable("records a request", func(method, tool string, headers []string) {
		g.open(method, "/mcp", `{"method":"ping"}`, headers...)
		Expect(tools()).To(HaveExactElements(tool))
	},
		Entry("that is compressed", http.MethodPost, unknown, []string{"Content-Encoding", "gzip"}),
		Entry("in another charset", http.MethodPost, unknown, []string{"Content-Type", "application/json; charset=utf-7"}),
		Entry("that uploads", http.MethodPut, transfer.WriteTool, []string{transfer.PathHeader, "a"}),
		Entry("that downloads", http.MethodGet, transfer.ReadTool, []string{transfer.PathHeader, "a"}),
	)

	It("knows a router by its proof alone, which the server never sees", func() {
		g.post(callOf("routed"), delivery.RouterHeader, proof)
		g.post(callOf("guess"), delivery.RouterHeader, secret, "User-Agent", "saucer/1")
		g.post(callOf("disguised"), transfer.PathHeader, "a")
		g.post(callOf("tokenless"), "Authorization", "Bearer wrong")
		Expect(tools()).To(ConsistOf("guess", "disguised"))
		Expect(proofs).To(BeEmpty())
	})

	It("records a real router that lacks the proof, and takes its word where there is none to have", func() {
		r := newRig("sessions")
		g = guard(r.upstream(), gate.Options{Audit: log, Routers: token.Fixed(proof)})
		Expect(run(routerAt(g.endpoint()), "act")).To(gives("done"))
		Expect(run(routerAt(g.endpoint(), fmt.Sprintf("headers: {%s: %s}", delivery.RouterHeader, proof)), "large")).To(gives(large))
		trusting := guard(r.upstream(), gate.Options{Audit: log})
		Expect(run(routerAt(trusting.endpoint()), "large")).To(gives(large))
		Expect(tools()).To(ConsistOf("act"))
	})
})
