package short

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestShort(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	RunSpecs(t, "short")
}

func general(handler http.HandlerFunc) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(GinkgoWriter, "", 0),
		BaseContext:       func(net.Listener) context.Context { return context.Background() },
		ConnContext:       func(ctx context.Context, _ net.Conn) context.Context { return ctx },
	}
}

func listen() net.Listener {
	GinkgoHelper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	return listener
}

func start(general *http.Server, listener net.Listener) *Server {
	server := Before(general, listener)
	go func() { _ = server.Serve() }()
	DeferCleanup(func() { _ = server.Close() })
	return server
}

// client writes its requests by hand.
type client struct {
	net.Conn
	in *bufio.Reader
}

func connect(to net.Listener) client {
	GinkgoHelper()
	socket, err := net.Dial("tcp", to.Addr().String())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = socket.Close() })
	Expect(socket.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	return client{socket, bufio.NewReader(socket)}
}

func post(body string, headers ...string) string {
	head := fmt.Sprintf("POST /a?b HTTP/1.1\r\nHost: here\r\nContent-Length: %d\r\n", len(body))
	for _, header := range headers {
		head += header + "\r\n" //nolint:modernize // There are few.
	}
	return head + "\r\n" + body
}

func (c client) send(text string) {
	GinkgoHelper()
	Expect(io.WriteString(c, text)).To(Equal(len(text)))
}

// reply is what a client can tell of a response, whichever way that was framed.
type reply struct {
	Status         int
	Header         http.Header
	Body           string
	Broken, Closes bool
}

func (c client) receive() reply {
	resp, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return reply{Broken: true}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.Header["Date"] != nil {
		resp.Header.Set("Date", "today")
	}
	resp.Header.Del("Content-Length")
	return reply{resp.StatusCode, resp.Header, string(body), err != nil, resp.Close}
}

func servedShort(w http.ResponseWriter) bool {
	_, ours := w.(*response)
	return ours
}

// tellWay answers with who has served the request, and its body.
func tellWay(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "short=%t tls=%t %s", servedShort(w), r.TLS != nil, body)
}
