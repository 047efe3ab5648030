package httpdoor_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

const serversSecret = "the-servers-own-secret"

// fileDoor is a router whose entry S is a stand-in that takes files.
type fileDoor struct {
	*httptest.Server
	records chan router.Record
}

func (d *fileDoor) Started(*router.Record) (router.Trace, router.Recorder) { return router.Trace{}, d }
func (d *fileDoor) Refused(router.Door, router.Reason)                     {}
func (d *fileDoor) Record(record *router.Record)                           { d.records <- *record }

func openFileDoor(settings string, patience time.Duration, transfers http.HandlerFunc) *fileDoor {
	GinkgoHelper()
	entry := fmt.Sprintf("{namespace: S, type: http, url: %q, auth: %s, %s}", mcptest.ServeFiles(transfers), serversSecret, settings)
	file, err := mcpfile.Parse("mcp.yaml", []byte("A: {default: {action: ["+entry+"]}}"))
	Expect(err).NotTo(HaveOccurred())
	d := &fileDoor{records: make(chan router.Record, 100)}
	rt := router.New(file, router.Options{Observer: d, Contents: true})
	DeferCleanup(rt.Close)
	d.Server = httptest.NewServer(httpdoor.New(rt, httpdoor.Options{Tokens: token.Fixed("right"), TransferPatience: patience}))
	DeferCleanup(d.Close)
	return d
}

// ask sends a request for a path below /v1/files/, with headers given as names and values in turn.
func (d *fileDoor) ask(method, path string, body io.Reader, headers ...string) *http.Response {
	GinkgoHelper()
	request, err := http.NewRequest(method, d.URL+"/v1/files/"+path, body)
	Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Authorization", "Bearer right")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	resp, err := d.Client().Transport.RoundTrip(request)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(resp.Body.Close)
	return resp
}

// begin sends the start of a request, and leaves the rest to its caller.
func (d *fileDoor) begin(method, rest string) net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", d.Listener.Addr().String())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = conn.Close() })
	Expect(conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	Expect(fmt.Fprintf(conn, "%s /v1/files/A/S/f HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer right\r\n%s", method, rest)).Error().To(Succeed())
	return conn
}

func answerOn(conn net.Conn) *http.Response {
	GinkgoHelper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	Expect(err).NotTo(HaveOccurred())
	return resp
}

func sendPath(w http.ResponseWriter, r *http.Request) {
	path, _ := url.PathUnescape(r.Header.Get(transfer.PathHeader))
	mcptest.SendFile(w, r, "1", path)
}

// store reports what it was sent, if that was whole.
func store(stored chan<- string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			stored <- "broken"
			panic(http.ErrAbortHandler)
		}
		stored <- string(body)
		w.WriteHeader(http.StatusCreated)
	}
}

func sendForever(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", transfer.TarType)
	for piece, err := make([]byte, 32<<10), error(nil); err == nil; {
		_, err = w.Write(piece)
	}
}

var _ = Describe("/v1/files", func() {
	It("passes on a path as it was meant", func(ctx context.Context) {
		d := openFileDoor("", 0, sendPath)
		for spelled, meant := range map[string]string{
			"a%20b/100%25%3F%23+": "a b/100%?#+", "a/../b": "a/../b", "a//b/": "a//b/", "%2Fetc/x": "/etc/x", "": ".", "größe%0A": "größe\n",
		} {
			Expect(d.ask("GET", "A/S/"+spelled, nil)).To(And(HaveHTTPStatus(200), HaveHTTPBody(meant)))

			client := httpdoor.ResumingClient{Client: httpdoor.Client{URL: d.URL, Token: "right", HTTP: d.Client()}}
			at := httpdoor.FileAddress{Computer: router.Computer{Agent: "A"}, Namespace: "S", Path: meant}
			Expect(client.Download(ctx, at, func(_ httpdoor.File, body io.Reader) error {
				got, err := io.ReadAll(body)
				Expect(strings.TrimSuffix(string(got), "/")).To(Equal(strings.TrimSuffix(meant, "/")))
				return err
			})).To(Succeed())
		}
	})

	It("passes ranges and conditions, and none of the client's other headers", func() {
		d := openFileDoor("", 0, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "a=b")
			notItsOwn := strings.TrimPrefix(r.Header.Get("Cookie"), "a=b")
			mcptest.SendFile(w, r, "1", "0123"+notItsOwn+r.Header.Get(frame.InstanceHeader))
		})
		whole := d.ask("GET", "A/S/f", nil, "Cookie", "c=d")
		Expect(whole).To(And(HaveHTTPBody("0123"), HaveHTTPHeaderWithValue("Set-Cookie", ""), HaveHTTPHeaderWithValue("Saucer-Mode", "640")))
		Expect(d.ask("HEAD", "A/S/f", nil).ContentLength).To(BeEquivalentTo(4))
		Expect(d.ask("GET", "A/S/f", nil, "Range", "bytes=2-", "If-Range", `"1"`)).To(And(HaveHTTPStatus(206), HaveHTTPBody("23")))
		Expect(d.ask("GET", "A/S/f", nil, "Range", "bytes=2-", "If-Range", `"0"`)).To(And(HaveHTTPStatus(200), HaveHTTPBody("0123")))
		Expect(d.ask("GET", "A/S/f", nil, "Range", "bytes=0-0,2-2")).To(HaveHTTPStatus(206))
		Expect(d.ask("GET", "A/S/f", nil, "Range", "bytes=9-")).To(And(HaveHTTPStatus(416), HaveHTTPHeaderWithValue("Content-Range", "bytes */4")))
		Expect(d.ask("GET", "A/S/f", nil, "If-None-Match", `"1"`)).To(HaveHTTPStatus(304))
		Expect(d.ask("GET", "A/S/f", nil, "If-Match", `"0"`)).To(HaveHTTPStatus(412))
	})

	It("is the entry's tool to its prefix, its filter and the record", func() {
		d := openFileDoor("prefix: x_, tools: {deny: [workspace_write]}", 0, sendPath)
		Expect(d.ask("GET", "A/S/abc", nil)).To(HaveHTTPBody("abc"))
		Eventually(d.records).Should(Receive(And(HaveField("Server", "S"), HaveField("Tool", "workspace_read"), HaveField("Status", router.Success),
			HaveField("Arguments", MatchJSON(`{"path":"abc"}`)), HaveField("Result", ContainSubstring(`"bytes":3`)))))
		Expect(d.ask("PUT", "A/S/abc", strings.NewReader("x"))).To(And(HaveHTTPStatus(403), HaveHTTPBody(ContainSubstring("workspace_write"))))
		Eventually(d.records).Should(Receive(HaveField("Reason", router.UnknownTool)))
	})

	It("refuses what it cannot do", func() {
		d := openFileDoor("", 0, sendPath)
		Expect(d.ask("GET", "A/S/f", nil, "Authorization", "Bearer wrong")).To(HaveHTTPStatus(401))
		for _, path := range []string{"B/S/f", "A/T/f", "A//f", "A"} {
			Expect(d.ask("GET", path, nil)).To(HaveHTTPStatus(404), path)
		}
		Expect(d.ask("PUT", "A/S/what?.txt", nil)).To(HaveHTTPStatus(400))
		Expect(d.ask("DELETE", "A/S/f", nil)).To(HaveHTTPStatus(405))
		Expect(d.ask("GET", "A/S/"+strings.Repeat("x", 4097), nil)).To(HaveHTTPStatus(414))
		Expect(d.ask("PUT", "A/S/f", strings.NewReader("x"), "Content-Range", "bytes 5-5/6")).To(HaveHTTPStatus(400))
		Expect(d.ask("PUT", "A/S/f", strings.NewReader("x"), "Content-Encoding", "gzip")).To(HaveHTTPStatus(415))
	})

	It("redacts errors, and not files", func() {
		d := openFileDoor("", 0, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				mcptest.SendFile(w, r, "1", serversSecret)
			} else {
				problem.Write(w, http.StatusInsufficientStorage, "no room for "+serversSecret)
			}
		})
		Expect(d.ask("GET", "A/S/f", nil)).To(HaveHTTPBody(serversSecret))
		Expect(d.ask("PUT", "A/S/f", nil)).To(And(HaveHTTPStatus(507),
			HaveHTTPBody(And(ContainSubstring("no room for"), Not(ContainSubstring(serversSecret))))))
	})

	DescribeTable("tells a client that has not sent all its body of a refusal", func(start string) {
		d := openFileDoor("", 0, func(w http.ResponseWriter, _ *http.Request) { problem.Write(w, http.StatusConflict, "a directory") })
		Expect(answerOn(d.begin("PUT", start))).To(HaveHTTPStatus(409))
	},
		Entry("waiting to continue", "Content-Length: 100\r\nExpect: 100-continue\r\n\r\n"),
		Entry("with a length", "Content-Length: 100\r\n\r\nabc"),
		Entry("in chunks", "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n"),
	)

	It("sends an upload whole to the successor of a gate that did not take it", func() {
		stored, tries := make(chan string, 1), atomic.Int32{}
		d := openFileDoor("connect_timeout: 60", 0, func(w http.ResponseWriter, r *http.Request) {
			if tries.Add(1) > 1 {
				store(stored)(w, r)
				return
			}
			w.Header().Set(frame.UndeliveredHeader, "true")
			problem.Write(w, http.StatusServiceUnavailable, "draining")
		})
		Expect(d.ask("PUT", "A/S/f", strings.NewReader("all of it"))).To(HaveHTTPStatus(201))
		Expect(stored).To(Receive(Equal("all of it")))
	})

	It("never lets a broken stream look whole", func() {
		stored, started := make(chan string, 1), make(chan bool, 1)
		d := openFileDoor("", 0, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				started <- true
				store(stored)(w, r)
				return
			}
			w.Header().Set("Content-Type", transfer.TarType)
			_, _ = w.Write(make([]byte, 64<<10))
			panic(http.ErrAbortHandler)
		})
		_, err := io.Copy(io.Discard, d.ask("GET", "A/S/f", nil).Body)
		Expect(err).To(MatchError(io.ErrUnexpectedEOF))
		Eventually(d.records).Should(Receive(HaveField("Status", router.Failure)))

		conn := d.begin("PUT", "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n")
		Eventually(started).Should(Receive())
		Expect(conn.Close()).To(Succeed())
		Eventually(stored).Should(Receive(Equal("broken")))
	})

	It("does not take a page for a file, nor for an upload's success", func() {
		d := openFileDoor("", 0, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Log in") })
		Expect(d.ask("GET", "A/S/f", nil)).To(HaveHTTPStatus(502))
		Expect(d.ask("PUT", "A/S/f", nil)).To(HaveHTTPStatus(502))
	})

	It("holds one of the entry's slots, until its client leaves", func() {
		d := openFileDoor("max_concurrency: 1", 0, sendForever)
		first := d.ask("GET", "A/S/f", nil)
		second := d.begin("GET", "\r\n")
		Expect(second.SetReadDeadline(time.Now().Add(200 * time.Millisecond))).To(Succeed())
		Expect(second.Read(make([]byte, 1))).Error().To(HaveOccurred())
		Expect(first.Body.Close()).To(Succeed())
		Expect(second.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
		Expect(answerOn(second).StatusCode).To(Equal(200))
	})

	Describe("a peer that stalls", func() {
		const patience = 300 * time.Millisecond
		It("is given up on when it sends", func() {
			d := openFileDoor("", 2*time.Second, store(make(chan string, 1)))
			Expect(answerOn(d.begin("PUT", "Content-Length: 100\r\n\r\nabc"))).To(HaveHTTPStatus(408))
		})
		It("is given up on when it reads", func() {
			d := openFileDoor("", patience, sendForever)
			d.begin("GET", "\r\n")
			Eventually(d.records).Should(Receive(HaveField("Error", ContainSubstring("nothing moved"))))
		})
		It("is given up on when it is the server", func() {
			d := openFileDoor("", patience, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
			Expect(d.ask("GET", "A/S/f", nil)).To(HaveHTTPStatus(504))
		})
	})
})
