package client

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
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
	claim := budget.From(ctx)
	out.Body, out.ContentLength = p.reader(claim), int64(p.size())
	out.GetBody = func() (io.ReadCloser, error) { return p.reader(claim), nil }
	return out, nil
}

func (p pieces) reader(claim *budget.Claim) io.ReadCloser {
	return &unsent{rest: net.Buffers(slices.Clone(p)), claim: claim, unpin: claim.Pin()}
}

// unsent reads pieces. A server may answer before it has them all, so it keeps the caller's request pinned for as
// long as it can reach that.
type unsent struct {
	claim *budget.Claim
	unpin func()

	mu   sync.Mutex
	rest net.Buffers
}

func (u *unsent) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.rest.Read(p)
}

// sendTo writes the rest from where it is. Close does not wait for that.
func (u *unsent) sendTo(socket *net.TCPConn) (int64, error) {
	defer u.claim.Pin()()
	rest := u.take()
	return rest.WriteTo(socket)
}

func (u *unsent) take() (rest net.Buffers) {
	u.mu.Lock()
	defer u.mu.Unlock()
	rest, u.rest = u.rest, nil
	return rest
}

func (u *unsent) Close() error {
	u.take()
	u.unpin()
	return nil
}

// vectorSocket takes pieces in one call of the kernel, where net/http would copy them through a small buffer.
type vectorSocket struct{ *net.TCPConn }

// dialForPieces returns a vectorSocket.
func dialForPieces(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := dialer.DialContext(ctx, network, address)
	if socket, ok := conn.(*net.TCPConn); ok {
		return vectorSocket{socket}, nil
	}
	return conn, err
}

// ReadFrom gets a body of announced length behind a limit, which for pieces is their size.
func (s vectorSocket) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(*unsent); ok {
			n, err := body.sendTo(s.TCPConn)
			limited.N -= n
			return n, err
		}
	}
	return s.TCPConn.ReadFrom(r)
}
