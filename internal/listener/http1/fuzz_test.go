//go:build unix

package http1_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/listener/http1"
)

// recital is a peer that says a text, whatever it is told.
type recital struct {
	net.Conn
	text   *strings.Reader
	closed bool
}

func (r *recital) Read(p []byte) (int, error) { return r.text.Read(p) }
func (*recital) Write(p []byte) (int, error)  { return len(p), nil }

func (r *recital) Close() error {
	r.closed = true
	return nil
}

func finalResponse(in *bufio.Reader, request *http.Request) (*http.Response, error) {
	for {
		resp, err := http.ReadResponse(in, request)
		if err != nil || resp.StatusCode/100 != 1 || resp.StatusCode == http.StatusSwitchingProtocols {
			return resp, err
		}
	}
}

func FuzzResponseAgreesWithNetHTTPAndLeavesNothingToTheNext(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nab")
	f.Add("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\naHTTP/1.1 404 Not Found\r\n\r\n")
	f.Add("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n")
	f.Add("HTTP/1.0 200 OK\r\n\r\nto the end")
	f.Fuzz(func(t *testing.T, text string) {
		g, peer := NewWithT(t), &recital{text: strings.NewReader(text)}
		dial := func(context.Context, string, string) (net.Conn, error) { return peer, nil }
		via := &http1.Transport{General: &http.Transport{DialContext: dial}}
		body := strings.NewReader("{}")
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/", body)
		g.Expect(err).NotTo(HaveOccurred())

		source := strings.NewReader(text)
		reference := bufio.NewReader(source)
		want, malformed := finalResponse(reference, request)
		got, left, err := via.Send(request)
		g.Expect(left).To(BeTrue())
		g.Expect(err != nil).To(Equal(malformed != nil), "%v, where net/http says %v", err, malformed)
		if err != nil {
			g.Expect(peer.closed).To(BeTrue())
			return
		}
		defer want.Body.Close()
		defer got.Body.Close()
		wantBody, cut := io.ReadAll(want.Body)
		gotBody, err := io.ReadAll(got.Body)
		g.Expect(got.StatusCode).To(Equal(want.StatusCode))
		g.Expect(string(gotBody)).To(Equal(string(wantBody)))
		g.Expect(err != nil).To(Equal(cut != nil))
		if !peer.closed {
			g.Expect(cut).NotTo(HaveOccurred())
			g.Expect(peer.text.Len()).To(Equal(source.Len()+reference.Buffered()), "it has kept unread bytes")
		}
	})
}
