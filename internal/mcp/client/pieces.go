package client

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
)

// pieces are a request's body, in which a large argument is still a part of what its caller sent.
type pieces [][]byte

func (p pieces) size() (size int) {
	for _, piece := range p {
		size += len(piece)
	}
	return size
}

// request returns one that has this body, and no URL yet.
func (p pieces) request(ctx context.Context, method string) (*http.Request, error) {
	if len(p) == 1 {
		// net/http sends a reader that it knows to be in memory in one write with the headers.
		return http.NewRequestWithContext(ctx, method, "", bytes.NewReader(p[0]))
	}
	out, err := http.NewRequestWithContext(ctx, method, "", http.NoBody)
	if err != nil || len(p) == 0 {
		return out, err
	}
	out.Body, out.ContentLength = p.reader(), int64(p.size())
	out.GetBody = func() (io.ReadCloser, error) { return p.reader(), nil }
	return out, nil
}

func (p pieces) reader() io.ReadCloser {
	unread := net.Buffers(slices.Clone(p))
	return io.NopCloser(&unread)
}
