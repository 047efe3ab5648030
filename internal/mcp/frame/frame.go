// Package frame cuts messages out of what carries them: a whole body, lines, or server-sent events.
// Each message gets a buffer of its own, so that a large one leaves no memory with the reader.
package frame

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
)

// ErrTooLarge says that a message is beyond the reader's limit. Nothing more can be read after it.
var ErrTooLarge = errors.New("the message is too large")

// Body reads a message that is all of r. length is its announced size, or negative.
func Body(r io.Reader, length int64, limit int) ([]byte, error) {
	return BodyWithin(context.Background(), r, length, limit, nil)
}

// BodyWithin is Body for a message that arrives in a spool, and becomes the claim's reply once it is whole.
func BodyWithin(ctx context.Context, r io.Reader, length int64, limit int, claim *budget.Claim) ([]byte, error) {
	body := claim.Budget().Inbox(length)
	defer body.Close()
	if err := gather(body, r, length, limit); err != nil {
		return nil, err
	}
	return claim.Load(ctx, body)
}

// Buffers lends what bodies are copied through. It is an httputil.BufferPool.
var Buffers = &bufferPool{sync.Pool{New: func() any { return new(buffer) }}}

type (
	buffer     = [32 << 10]byte
	bufferPool struct{ free sync.Pool }
)

func (p *bufferPool) Get() []byte  { return p.free.Get().(*buffer)[:] }
func (p *bufferPool) Put(b []byte) { p.free.Put((*buffer)(b)) }

// gather takes room for the bytes as they arrive, whatever was announced.
func gather(body *budget.Spool, r io.Reader, length int64, limit int) error {
	if length > int64(limit) {
		return ErrTooLarge
	}
	buffer := Buffers.Get()
	defer Buffers.Put(buffer)
	for {
		into := body.Room()
		if len(into) == 0 {
			into = buffer
		}
		n, err := r.Read(into)
		if body.Len()+n > limit {
			return ErrTooLarge
		}
		if err := body.Append(into[:n]); err != nil {
			return err
		}
		switch {
		case errors.Is(err, io.EOF) && int64(body.Len()) < length:
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}
