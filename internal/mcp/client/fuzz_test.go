package client

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	. "github.com/onsi/gomega"
)

func FuzzCookiesGoBackOnlyToTheirOrigin(f *testing.F) {
	f.Add("route=a; Domain=other.example; Path=/x\nroute=\"b c\"\ngone=1; Max-Age=0")
	f.Add("own=theirs\nlong=1; Max-Age=99999999999999")
	f.Fuzz(func(t *testing.T, lines string) {
		g, origin := NewWithT(t), &url.URL{Scheme: "https", Host: "server.example"}
		response := http.Response{Header: http.Header{"Set-Cookie": strings.Split(lines, "\n")}}
		var jar cookies
		jar.take(&response, request{url: origin})

		own := http.Header{"Cookie": {"own=ours"}}
		g.Expect(jar.addTo(own, &url.URL{Scheme: "https", Host: "other.example"})).To(Equal(own))
		g.Expect(jar.addTo(own, &url.URL{Scheme: "http", Host: origin.Host})).To(Equal(own))
		sent, err := http.ParseCookie(jar.addTo(own, origin).Get("Cookie"))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(own).To(Equal(http.Header{"Cookie": {"own=ours"}}))
		g.Expect(sent[0].String()).To(Equal("own=ours"))
		g.Expect(len(sent)).To(BeNumerically("<=", 1+maxCookies))
		latest := map[string]string{}
		for _, cookie := range response.Cookies() {
			if len(cookie.Raw) <= maxCookieBytes && cookie.Name != "own" {
				latest[cookie.Name] = cookie.Value
			}
		}
		for _, cookie := range sent[1:] {
			g.Expect(latest).To(HaveKeyWithValue(cookie.Name, cookie.Value))
			delete(latest, cookie.Name)
		}
	})
}

func FuzzCompressedBodyIsWholeOrAnError(f *testing.F) {
	for form := range uint8(4) {
		f.Add([]byte(`{"result":"aaaaaaaaaaaaaaaaaaaaaaaa"}`), form, uint8(0))
		f.Add([]byte(`{"result":"aaaaaaaaaaaaaaaaaaaaaaaa"}`), form, uint8(5))
	}
	f.Fuzz(func(t *testing.T, body []byte, form, lost uint8) {
		var packed bytes.Buffer
		var packer io.WriteCloser
		g, encoding := NewWithT(t), "deflate"
		switch form % 4 {
		case 0:
			packer, encoding = gzip.NewWriter(&packed), "GZIP"
		case 1:
			packer, encoding = brotli.NewWriterLevel(&packed, 2), "br"
		case 2:
			packer = zlib.NewWriter(&packed)
		default:
			packer, _ = flate.NewWriter(&packed, flate.BestSpeed) // The level is valid.
		}
		g.Expect(packer.Write(body)).To(Equal(len(body)))
		g.Expect(packer.Close()).To(Succeed())
		packed.Truncate(max(packed.Len()-int(lost), 1))

		response := http.Response{Header: http.Header{"Content-Encoding": {encoding}}, Body: io.NopCloser(&packed)}
		decode(&response)
		if got, err := io.ReadAll(response.Body); err == nil || lost == 0 {
			g.Expect(string(got), err).To(Equal(string(body)))
		}
	})
}
