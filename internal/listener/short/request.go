package short

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"sync"

	"golang.org/x/net/http/httpguts"
)

const (
	maxHead = 4 << 10
	maxBody = 32 << 10
)

// verdict is what the bytes that have come say about a request.
type verdict int

const (
	incomplete verdict = iota
	isShort
	isOther
)

type headReader struct {
	source bytes.Reader
	lines  *bufio.Reader
}

var headReaders = sync.Pool{New: func() any { return &headReader{lines: bufio.NewReaderSize(nil, maxHead)} }}

// parseHead returns a short request without its body, and the size of its head. Whatever net/http's
// server would refuse or treat specially is not short.
func parseHead(received []byte) (r *http.Request, size int, v verdict) {
	const method = "POST /"
	if known := min(len(received), len(method)); string(received[:known]) != method[:known] {
		return nil, 0, isOther
	}
	head, _, whole := bytes.Cut(received[:min(len(received), maxHead)], []byte("\r\n\r\n"))
	switch {
	case !whole && len(received) < maxHead:
		return nil, 0, incomplete
	case !whole:
		return nil, 0, isOther
	}
	size = len(head) + len("\r\n\r\n")

	reader := headReaders.Get().(*headReader)
	defer headReaders.Put(reader)
	reader.source.Reset(received[:size])
	reader.lines.Reset(&reader.source)
	r, err := http.ReadRequest(reader.lines)
	// With bare line feeds, a head can end earlier than it seemed to.
	if err != nil || reader.lines.Buffered() > 0 || !isPlain(r) {
		return nil, 0, isOther
	}
	return r, size, isShort
}

func isPlain(r *http.Request) bool {
	for name := range r.Header {
		if !httpguts.ValidHeaderFieldName(name) || name == "Expect" || name == "Upgrade" {
			return false
		}
	}
	framed := r.Proto == "HTTP/1.1" && r.ContentLength > 0 && r.ContentLength <= maxBody && !r.Close
	return framed && r.Host != "" && httpguts.ValidHostHeader(r.Host)
}

func bodyOf(content []byte) io.ReadCloser {
	// A copy, since a handler's goroutines may read it after the connection has gone on.
	return io.NopCloser(bytes.NewReader(bytes.Clone(content)))
}
