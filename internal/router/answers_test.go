package router_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

// afterRunning makes a server answer every call in its own way, and counts them as having run.
func afterRunning(server *mcptest.Server, answer func(w http.ResponseWriter, id string)) *atomic.Int32 {
	var ran atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, method string) bool {
		if method == "tools/call" {
			ran.Add(1)
			body, _ := io.ReadAll(r.Body)
			answer(w, gjson.GetBytes(body, "id").Raw)
		}
		return method == "tools/call"
	})
	return &ran
}

var _ = Describe("A server that runs an action and then answers with a status", func() {
	bodies := map[string]string{
		"an error for its id": `{"jsonrpc":"2.0","id":ID,"error":{"code":-32000,"message":"the session was not found"}}`,
		"a result for its id": `{"jsonrpc":"2.0","id":ID,"result":{}}`,
		"an error without id": `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no valid session"}}`,
		"a page":              `<h1>Error</h1>`,
	}

	DescribeTable("gets it once, keeps its session, and the caller is told", func(serve starter) {
		server := serve(echo)
		r := ready(actions(entry("S", server, patient)))
		for _, status := range []int{302, 307, 308, 400, 401, 403, 404, 409, 410, 413, 429, 500, 503} {
			for name, body := range bodies {
				ran := afterRunning(server, func(w http.ResponseWriter, id string) {
					w.Header().Set("Location", "/mcp/")
					w.WriteHeader(status)
					_, _ = io.WriteString(w, strings.Replace(body, "ID", id, 1))
				})
				Expect(r.run("echo")).To(failWith("may have run"), "%d with %s", status, name)
				Expect(ran.Load()).To(BeEquivalentTo(1), "%d with %s", status, name)
			}
		}
		Expect(server.Handshakes()).To(Equal(1))
	}, Entry("with sessions", starter(serve)), Entry("stateless", starter(serveStateless)), Entry("over SSE", starter(serveSSE)))

	DescribeTable("is not sent it again for a 429 with Retry-After that only the call gets", func(body string) {
		server := serve(echo)
		ran := afterRunning(server, func(w http.ResponseWriter, id string) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			_, _ = io.WriteString(w, strings.Replace(bodies[body], "ID", id, 1))
		})
		Expect(start(actions(entry("S", server, patient))).run("echo")).To(failWith("may have run"))
		Expect(ran.Load()).To(BeEquivalentTo(1))
	}, Entry(nil, "an error for its id"), Entry(nil, "a page"))

	// A listing then gets the same status, from a check that the call had passed.
	DescribeTable("is not taken to have turned it away when, in the same moment, it", func(serve starter, status int) {
		for _, body := range []string{"", bodies["a page"], `{"error":{"code":-32000,"message":"no such order"}}`} {
			server := serve(echo)
			r := ready(actions(entry("S", server, patient)))
			var ran atomic.Int32
			server.Intercept(func(w http.ResponseWriter, _ *http.Request, method string) bool {
				switch {
				case ran.Load() > 0 && status == http.StatusUnauthorized:
					w.Header().Set("WWW-Authenticate", "Bearer")
					http.Error(w, "wrong token", status)
				case ran.Load() > 0 && status == http.StatusNotFound && method == "tools/list" && ran.Add(1) == 2:
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(status)
					_, _ = io.WriteString(w, `{"error":{"code":-32001,"message":"unknown session"}}`)
				case method == "tools/call" && ran.CompareAndSwap(0, 1):
					w.WriteHeader(status)
					_, _ = io.WriteString(w, body)
				default:
					return false
				}
				return true
			})
			Expect(r.run("echo")).To(failWith("may have run"), "with the body %q", body)
			Expect(server.Calls()).To(BeEmpty(), "it got the call again")
		}
	},
		Entry("withdraws the token", starter(serveStateless), http.StatusUnauthorized),
		Entry("loses the session", starter(serve), http.StatusNotFound),
		Entry("loses the session of its SSE stream", starter(serveSSE), http.StatusNotFound))
})

var _ = It("A call gets its own proof of a forgotten session, after another call has found that out", func() {
	server := serve(echo)
	r := ready(actions(entry("S", server, patient)))
	arrived, goOn := make(chan struct{}), make(chan struct{})
	var calls atomic.Int32
	server.Intercept(func(_ http.ResponseWriter, _ *http.Request, method string) bool {
		if method == "tools/call" && calls.Add(1) == 1 {
			close(arrived)
			<-goOn
		}
		return false
	})
	late := r.begin("echo")
	Eventually(arrived).Should(BeClosed())
	server.ForgetSessions()
	other := r.run("echo")
	close(goOn)
	Expect(other).To(succeedWith(`{}`))
	Eventually(late).Should(Receive(succeedWith(`{}`)))
	Expect(server.Calls()).To(HaveLen(2))
})

var _ = Describe("A server that limits its rate", func() {
	var (
		server *mcptest.Server
		r      fixture
	)
	// limit turns every request away until it has seen so many calls, and returns their count.
	limit := func(calls int32, retryAfter string) *atomic.Int32 {
		var seen atomic.Int32
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, method string) bool {
			if method == "tools/call" {
				seen.Add(1)
			}
			limited := seen.Load() > 0 && seen.Load() <= calls
			if limited {
				w.Header().Set("Retry-After", retryAfter)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return limited
		})
		return &seen
	}
	BeforeEach(func() {
		server = serve(echo)
		r = ready(actions(entry("S", server, patient)))
	})

	It("gets the call again after a short pause", func() {
		limit(2, "0")
		Expect(r.run("echo")).To(succeedWith(`{}`))
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("is left alone for a long one", func() {
		seen := limit(100, "300")
		for range 3 {
			Expect(r.run("echo")).To(failWith("limits its rate", "was not sent"))
		}
		Expect(seen.Load()).To(BeEquivalentTo(1))
	})
})

var _ = DescribeTable("An error without an id fails the call that it can only be about", func(serve starter) {
	slow, release := held("slow")
	// The stand-in puts a tool's text into its response as it is, and of two ids the last counts.
	breaks := mcptest.Returning("breaks", `null,"id":null,"error":{"code":-32600,"message":"disk is full"}`)
	server := serve(slow, breaks)
	r := ready(actions(entry("S", server)))
	Eventually(r.begin("breaks")).Should(Receive(failWith("disk is full", "may have run")))

	other := r.begin("slow")
	Eventually(server.Calls).Should(HaveLen(2))
	broken := r.begin("breaks")
	Consistently(other).ShouldNot(Receive())
	release()
	Eventually(other).Should(Receive(succeedWith(`"released"`)))
	Eventually(broken).Should(Receive(failWith("disk is full")))
}, Entry("over stdio", starter(serveStdio)), Entry("over SSE", starter(serveSSE)))
