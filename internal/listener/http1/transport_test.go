//go:build unix

package http1_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/listener/http1"
	"github.com/saucer-mcp/saucer/internal/listener/secure"
)

func TestHTTP1(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	RunSpecs(t, "http1")
}

const (
	headerLimit = 8 << 10
	hello       = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"
	unfinished  = "HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\nhello"
)

var errLeft = errors.New("the caller has left")

// peer is a server that writes its answers by hand, and a transport that leads to it.
type peer struct {
	*http1.Transport
	url                      string
	listener                 net.Listener
	opened, closed, requests atomic.Int32
}

type answer func(conn net.Conn, body string)

func says(text string) answer {
	return func(conn net.Conn, _ string) { _, _ = io.WriteString(conn, text) }
}

func startPeer(secured bool, respond answer) *peer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	general := &http.Transport{
		DialContext: new(net.Dialer).DialContext, MaxResponseHeaderBytes: headerLimit, MaxIdleConnsPerHost: 8,
	}
	if secured {
		authority, err := secure.NewAuthority("test", time.Now(), time.Hour)
		Expect(err).NotTo(HaveOccurred())
		pair, err := authority.Issue([]string{"peer"}, time.Now(), time.Hour)
		Expect(err).NotTo(HaveOccurred())
		certificate, err := tls.X509KeyPair(pair.Certificate, pair.Key)
		Expect(err).NotTo(HaveOccurred())
		config := &tls.Config{Certificates: []tls.Certificate{certificate}, DynamicRecordSizingDisabled: true}
		listener = tls.NewListener(listener, config)
		general.DialTLSContext = secure.Dial(nil, "peer", secure.Text(string(authority.Certificate)))
	}
	p := &peer{Transport: &http1.Transport{General: general}, listener: listener}
	p.url = secure.Scheme(secured) + "://" + listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			p.opened.Add(1)
			go p.serve(conn, respond)
		}
	}()
	DeferCleanup(func() {
		p.CloseIdleConnections()
		_ = listener.Close()
	})
	return p
}

func (p *peer) serve(conn net.Conn, respond answer) {
	defer p.closed.Add(1)
	defer conn.Close()
	for in := bufio.NewReader(conn); ; {
		request, err := http.ReadRequest(in)
		if err != nil {
			return
		}
		body, _ := io.ReadAll(request.Body)
		p.requests.Add(1)
		respond(conn, string(body))
	}
}

func (p *peer) request(ctx context.Context, method, body string) *http.Request {
	request, err := http.NewRequestWithContext(ctx, method, p.url, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	return request
}

func (p *peer) call(ctx context.Context, method, body string) (reply string, left bool, err error) {
	request := p.request(ctx, method, body)
	Expect(p.Takes(request)).To(BeTrue())
	resp, left, err := p.Send(request)
	if err != nil {
		return "", left, err
	}
	defer resp.Body.Close()
	whole, err := io.ReadAll(resp.Body)
	return string(whole), left, err
}

func (p *peer) post(ctx context.Context, body string) (string, error) {
	reply, _, err := p.call(ctx, http.MethodPost, body)
	return reply, err
}

var _ = DescribeTableSubtree("A short request", func(secured bool) {
	// With its header, this fills the transport's buffer exactly, so that what follows stays in that of TLS.
	const fullHeader = "HTTP/1.1 200 OK\r\nContent-Length: 4055\r\n\r\n"
	full := strings.Repeat("x", 4096-len(fullHeader))

	DescribeTable("takes a used socket only after a clean reply", func(ctx SpecContext, sent, body string, sockets int) {
		p := startPeer(secured, says(sent))
		for range 3 {
			Expect(p.post(ctx, "x")).To(Equal(body))
		}
		Expect(p.opened.Load()).To(BeEquivalentTo(sockets))
	},
		Entry("plain", hello, "hello", 1),
		Entry("empty", "HTTP/1.1 204 No Content\r\n\r\n", "", 1),
		Entry("chunked", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", "hi", 1),
		Entry("the last", strings.Replace(hello, "\r\n", "\r\nConnection: close\r\n", 1), "hello", 3),
		Entry("a switch of protocols", "HTTP/1.1 101 Switching Protocols\r\n\r\n", "", 3),
		Entry("with more behind it", hello+hello, "hello", 3),
		Entry("with more behind a full buffer", fullHeader+full+hello, full, 3),
	)

	It("gives each of many callers its own reply", func(ctx SpecContext) {
		p := startPeer(secured, func(conn net.Conn, body string) {
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		})
		p.General.IdleConnTimeout = time.Millisecond
		var callers sync.WaitGroup
		for caller := range 16 {
			callers.Go(func() {
				defer GinkgoRecover()
				for call := range 30 {
					text := strings.Repeat(fmt.Sprint(caller, call), 1+100*call)
					Expect(p.post(ctx, text)).To(Equal(text))
				}
			})
		}
		callers.Wait()
		Eventually(p.closed.Load).Should(Equal(p.opened.Load()), "idle sockets expire")
	})

	It("is not written to a socket whose peer has hung up", func(ctx SpecContext) {
		p := startPeer(secured, func(conn net.Conn, _ string) {
			_, _ = io.WriteString(conn, hello)
			_ = conn.Close()
		})
		var last net.Conn
		trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { last = got.Conn }}
		for range 3 {
			Expect(p.post(httptrace.WithClientTrace(ctx, trace), "x")).To(Equal("hello"))
			Eventually(func() bool { return http1.HungUp(last, true) }).Should(BeTrue())
		}
	})

	DescribeTable("unanswered on a used socket", func(ctx SpecContext, method, body string, times int, end OmegaMatcher) {
		var asked atomic.Int32
		p := startPeer(secured, func(conn net.Conn, _ string) {
			if asked.Add(1) == 2 {
				_ = conn.Close()
			}
			_, _ = io.WriteString(conn, hello)
		})
		Expect(p.post(ctx, "x")).To(Equal("hello"))
		_, left, err := p.call(ctx, method, body)
		Expect(left).To(BeTrue())
		Expect(err).To(end)
		Expect(asked.Load()).To(BeEquivalentTo(1 + times))
	},
		Entry("is not sent again as a POST", http.MethodPost, "x", 1, HaveOccurred()),
		Entry("is not sent again as a DELETE", http.MethodDelete, "", 1, HaveOccurred()),
		Entry("is sent again as a GET", http.MethodGet, "", 2, Succeed()),
	)

	It("has not left where nothing listens, or its caller had gone", func(ctx SpecContext) {
		p := startPeer(secured, says(hello))
		Expect(p.post(ctx, "x")).To(Equal("hello"))
		gone, leave := context.WithCancelCause(ctx)
		leave(errLeft)
		_, left, err := p.call(gone, http.MethodPost, "x")
		Expect(err).To(MatchError(errLeft))
		Expect(left).To(BeFalse())

		p.CloseIdleConnections()
		Expect(p.listener.Close()).To(Succeed())
		_, left, err = p.call(ctx, http.MethodPost, "x")
		Expect(err).To(MatchError(ContainSubstring("refused")))
		Expect(left).To(BeFalse())
		Expect(p.requests.Load()).To(BeEquivalentTo(1))
	})

	DescribeTable("ends with its context, and hangs up", func(ctx SpecContext, sent string) {
		calling, leave := context.WithCancelCause(ctx)
		defer leave(nil)
		p := startPeer(secured, func(conn net.Conn, _ string) {
			_, _ = io.WriteString(conn, sent)
			time.AfterFunc(20*time.Millisecond, func() { leave(errLeft) })
		})
		_, left, err := p.call(calling, http.MethodPost, "x")
		Expect(err).To(MatchError(errLeft))
		Expect(left).To(BeTrue())
		Eventually(p.closed.Load).Should(BeEquivalentTo(1))
	}, Entry("before the header", ""), Entry("in the body", unfinished))

	It("leaves its socket alone once the reply has ended", func(ctx SpecContext) {
		p := startPeer(secured, says(hello))
		for range 20 {
			calling, leave := context.WithCancel(ctx)
			Expect(p.post(calling, "x")).To(Equal("hello"))
			leave()
		}
		Expect(p.opened.Load()).To(BeEquivalentTo(1))
	})

	It("ends a read that waits when the body is closed", func(ctx SpecContext) {
		p := startPeer(secured, says(unfinished))
		resp, err := p.RoundTrip(p.request(ctx, http.MethodGet, ""))
		Expect(err).NotTo(HaveOccurred())
		defer resp.Body.Close()
		time.AfterFunc(20*time.Millisecond, func() { _ = resp.Body.Close() })
		_, err = io.ReadAll(resp.Body)
		Expect(err).To(HaveOccurred())
		Eventually(p.closed.Load).Should(BeEquivalentTo(1))
	})

	It("fails where the reply breaks off", func(ctx SpecContext) {
		p := startPeer(secured, func(conn net.Conn, _ string) {
			_, _ = io.WriteString(conn, unfinished)
			_ = conn.Close()
		})
		_, err := p.post(ctx, "x")
		Expect(err).To(MatchError(io.ErrUnexpectedEOF))
	})

	It("tells a trace of interim responses, and bounds them with the header", func(ctx SpecContext) {
		const hint = "HTTP/1.1 103 Early Hints\r\n\r\n"
		var codes []int
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			Got1xxResponse: func(code int, _ textproto.MIMEHeader) error {
				codes = append(codes, code)
				return nil
			},
		})
		Expect(startPeer(secured, says(hint+hello)).post(traced, "x")).To(Equal("hello"))
		Expect(codes).To(Equal([]int{http.StatusEarlyHints}))
		endless := startPeer(secured, says(strings.Repeat(hint, headerLimit)))
		Expect(endless.post(ctx, "x")).Error().To(MatchError(ContainSubstring("header is too long")))
	})
}, Entry("in plain HTTP", false), Entry("over TLS", true))

var _ = DescribeTable("net/http keeps a request", func(ctx SpecContext, change func(*peer, *http.Request)) {
	p := startPeer(false, says(hello))
	request := p.request(ctx, http.MethodPost, "x")
	Expect(p.Takes(request)).To(BeTrue())
	change(p, request)
	Expect(p.Takes(request)).To(BeFalse())
},
	Entry("with a large body", func(_ *peer, r *http.Request) { r.ContentLength = 1 << 20 }),
	Entry("with a streamed body", func(_ *peer, r *http.Request) { r.GetBody = nil }),
	Entry("that waits to continue", func(_ *peer, r *http.Request) { r.Header.Set("Expect", "100-continue") }),
	Entry("with a line break in a header", func(_ *peer, r *http.Request) { r.Header.Set("A", "b\r\nC: d") }),
	Entry("to a server that may speak HTTP/2", func(_ *peer, r *http.Request) { r.URL.Scheme = "https" }),
	Entry("through a proxy", func(p *peer, _ *http.Request) { p.General.Proxy = http.ProxyURL(&url.URL{Host: "proxy"}) }),
)
