package short

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const moment = 20 * time.Millisecond

var _ = Describe("A connection", func() {
	It("is net/http's from its first other request on", func() {
		listener := listen()
		start(general(tellWay), listener)
		c := connect(listener)
		c.send(post("1") + post(long) + post("3"))
		Expect(c.receive().Body).To(Equal("short=true tls=false 1"))
		Expect(c.receive().Body).To(Equal("short=false tls=false " + long))
		Expect(c.receive().Body).To(Equal("short=false tls=false 3"))
	})

	DescribeTable("loses no byte of a request that comes in two parts", func(pause time.Duration) {
		listener := listen()
		start(general(tellWay), listener)
		request := post("whole")
		for _, at := range []int{3, 20, len(request) - 6, len(request) - 5, len(request) - 1} {
			c := connect(listener)
			c.send(request[:at])
			time.Sleep(pause)
			c.send(request[at:])
			Expect(c.receive().Body).To(HaveSuffix(" whole"))
		}
	}, Entry("in quick succession", time.Millisecond), Entry("far apart", patience+50*time.Millisecond))

	It("keeps a request that comes while a handler is watched", func() {
		listener, sent := listen(), make(chan struct{})
		start(general(func(w http.ResponseWriter, r *http.Request) {
			<-sent
			time.Sleep(3 * moment)
			tellWay(w, r)
		}), listener)
		c := connect(listener)
		c.send(post("1"))
		time.Sleep(3 * moment)
		c.send(post("2"))
		close(sent)
		Expect(c.receive().Body).To(HaveSuffix(" 1"))
		Expect(c.receive().Body).To(HaveSuffix(" 2"))
	})

	It("ends the context of a handler whose client hangs up", func() {
		listener, contexts := listen(), make(chan context.Context)
		start(general(func(_ http.ResponseWriter, r *http.Request) {
			contexts <- r.Context()
			<-r.Context().Done()
		}), listener)
		c := connect(listener)
		c.send(post("1"))
		ctx := <-contexts
		Consistently(ctx.Err, 5*moment).Should(Succeed())
		Expect(c.Close()).To(Succeed())
		Eventually(ctx.Done()).Should(BeClosed())
	})

	It("is closed when it has been idle, but not while a handler runs", func() {
		listener := listen()
		server := general(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(10 * moment)
			fmt.Fprint(w, r.Context().Err())
		})
		server.IdleTimeout = moment
		start(server, listener)
		c := connect(listener)
		c.send(post("1"))
		Expect(c.receive().Body).To(Equal("<nil>"))
		Expect(io.ReadAll(c.in)).To(BeEmpty())
	})

	DescribeTable("is closed when no header comes", func(sent string) {
		listener, server := listen(), general(tellWay)
		server.ReadHeaderTimeout = moment
		start(server, listener)
		c := connect(listener)
		c.send(sent)
		said, err := io.ReadAll(c.in) // It may be reset.
		Expect(os.IsTimeout(err)).To(BeFalse())
		Expect(said).NotTo(ContainSubstring("200 OK"))
	}, Entry("at all", ""), Entry("to its end", "POST / HTTP/1.1\r\n"))

	It("does not pass one request's deadline on to the next", func() {
		listener := listen()
		start(general(func(w http.ResponseWriter, r *http.Request) {
			if r.Header["Limit"] == nil {
				tellWay(w, r)
				return
			}
			w.WriteHeader(http.StatusNoContent)
			control := http.NewResponseController(w)
			_, _ = control.Flush(), control.SetWriteDeadline(time.Now())
		}), listener)
		c := connect(listener)
		c.send(post("1", "Limit: yes"))
		Expect(c.receive().Status).To(Equal(http.StatusNoContent))
		c.send(post("2"))
		Expect(c.receive().Body).To(HaveSuffix(" 2"))
	})
})

var _ = Describe("Over TLS", func() {
	var (
		address string
		trusted *http.Transport
	)
	BeforeEach(func() {
		lender := httptest.NewUnstartedServer(nil)
		lender.EnableHTTP2 = true
		lender.StartTLS()
		lender.Close()
		listener := tls.NewListener(listen(), lender.TLS)
		start(general(tellWay), listener)
		address, trusted = listener.Addr().String(), lender.Client().Transport.(*http.Transport)
		DeferCleanup(trusted.CloseIdleConnections)
	})

	It("handlers see that, before and after the handover", func() {
		socket, err := tls.Dial("tcp", address, &tls.Config{RootCAs: trusted.TLSClientConfig.RootCAs})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(socket.Close)
		c := client{socket, bufio.NewReader(socket)}
		c.send(post("1") + post(""))
		Expect(c.receive().Body).To(Equal("short=true tls=true 1"))
		Expect(c.receive().Body).To(Equal("short=false tls=true "))
	})

	It("net/http speaks HTTP/2", func() {
		resp, err := (&http.Client{Transport: trusted}).Post("https://"+address, "text/plain", strings.NewReader("1"))
		Expect(err).NotTo(HaveOccurred())
		defer resp.Body.Close()
		Expect(resp.ProtoMajor).To(Equal(2))
		Expect(io.ReadAll(resp.Body)).To(BeEquivalentTo("short=false tls=true 1"))
	})
})

var _ = Describe("A server that stops", func() {
	var (
		server     *Server
		busy, idle client
		proceed    chan struct{}
		contexts   chan context.Context
	)
	BeforeEach(func() {
		listener, release, started := listen(), make(chan struct{}), make(chan context.Context, 1)
		proceed, contexts = release, started
		server = start(general(func(_ http.ResponseWriter, r *http.Request) {
			if r.Header["Wait"] != nil {
				started <- r.Context()
				<-release
			}
		}), listener)
		busy, idle = connect(listener), connect(listener)
		idle.send(post("1"))
		Expect(idle.receive().Status).To(Equal(http.StatusOK))
		busy.send(post("1", "Wait: yes"))
		Eventually(contexts).Should(HaveLen(1))
	})

	It("closes idle connections, and lets a request under way end", func() {
		ended := make(chan error, 1)
		go func() { ended <- server.Shutdown(context.Background()) }()
		Expect(io.ReadAll(idle.in)).To(BeEmpty())
		Consistently(ended).ShouldNot(Receive())
		close(proceed)
		Expect(busy.receive()).To(And(HaveField("Status", http.StatusOK), HaveField("Closes", true)))
		Eventually(ended).Should(Receive(Succeed()))
	})

	It("cuts a request off when it is closed", func() {
		defer close(proceed)
		Expect(server.Close()).To(Succeed())
		Eventually((<-contexts).Done()).Should(BeClosed())
		Expect(busy.receive().Broken).To(BeTrue())
	})
})

// holdingConn tells of its second read, and lets that begin only when it may.
type holdingConn struct {
	net.Conn
	reads            int
	reading, proceed chan struct{}
}

func (c *holdingConn) Read(p []byte) (int, error) {
	c.reads++
	if c.reads == 2 {
		close(c.reading)
		<-c.proceed
	}
	return c.Conn.Read(p)
}

var _ = It("A server that stops waits for the body of a request whose head has come", func() {
	near, far := net.Pipe()
	DeferCleanup(near.Close)
	held := &holdingConn{Conn: far, reading: make(chan struct{}), proceed: make(chan struct{})}
	server := start(general(tellWay), listen())
	server.admit(context.Background(), held)
	c, request := client{near, bufio.NewReader(near)}, post("slow")
	c.send(strings.TrimSuffix(request, "w"))
	Eventually(held.reading).Should(BeClosed())
	ended, giveUp := context.WithCancel(context.Background())
	giveUp()
	Expect(server.Shutdown(ended)).To(MatchError(context.Canceled))
	close(held.proceed)
	time.Sleep(2 * patience)
	c.send("w")
	Expect(c.receive().Body).To(HaveSuffix(" slow"))
})
