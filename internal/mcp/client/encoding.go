package client

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
)

// decode undoes a response's compression. None is asked for, but some servers and CDNs apply it to everything.
func decode(resp *http.Response) {
	name := strings.ToLower(resp.Header.Get("Content-Encoding"))
	if slices.Contains([]string{"gzip", "x-gzip", "deflate", "br"}, name) {
		resp.Body, resp.ContentLength = &decoded{raw: resp.Body, encoding: name}, -1
		resp.Header.Del("Content-Encoding")
	}
}

// decoded starts at its first Read, since a decoder waits for the start of its input.
type decoded struct {
	raw      io.ReadCloser
	encoding string
	plain    io.Reader
}

func (d *decoded) Read(p []byte) (int, error) {
	if d.plain == nil {
		plain, err := d.open()
		if err != nil {
			return 0, err
		}
		d.plain = plain
	}
	return d.plain.Read(p)
}

func (d *decoded) open() (io.Reader, error) {
	in := bufio.NewReader(d.raw)
	first, err := in.Peek(1)
	const zlibMethod = 8
	switch {
	case err != nil:
		return nil, err
	case d.encoding == "br":
		return brotli.NewReader(in), nil
	case d.encoding != "deflate":
		return gzip.NewReader(in)
	case first[0]&0x0f == zlibMethod:
		return zlib.NewReader(in)
	}
	return flate.NewReader(in), nil // Some leave out zlib's wrapping.
}

func (d *decoded) Close() error { return d.raw.Close() }
