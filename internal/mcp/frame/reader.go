package frame

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
)

// longLineBuffer is what a Reader has once it has met a line that its first, small buffer does not hold.
const longLineBuffer = 32 << 10

// Reader reads lines or events.
type Reader struct {
	source lineEndings
	buffer *bufio.Reader
	limit  int
	ctx    context.Context
	claim  *budget.Claim

	// LastID and Retry are what an event stream has said about resuming it.
	LastID string
	Retry  time.Duration
}

// NewReader returns a reader of messages of up to limit bytes.
func NewReader(r io.Reader, limit int) *Reader {
	reader := &Reader{source: lineEndings{from: r}, limit: limit, ctx: context.Background()}
	reader.buffer = bufio.NewReader(&reader.source)
	return reader
}

// lineEndings turns CR and CRLF into LF once it is on. In an event stream, all three end a line.
type lineEndings struct {
	from        io.Reader
	on, afterCR bool
}

func (l *lineEndings) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	if !l.on || !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, c := range p[:n] {
		switch {
		case c == '\r':
			kept = append(kept, '\n')
		case c != '\n' || !l.afterCR:
			kept = append(kept, c)
		}
		l.afterCR = c == '\r'
	}
	return len(kept), err
}

// Within makes each message arrive in a spool, and become the claim's reply once it is whole.
func (r *Reader) Within(ctx context.Context, claim *budget.Claim) { r.ctx, r.claim = ctx, claim }

// fragment is as much of a line as the buffer holds, without its ending. It is valid until the next one.
type fragment struct {
	text []byte
	more bool
}

func (r *Reader) fragment() (fragment, error) {
	text, err := r.buffer.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		text, mayEnd := bytes.CutSuffix(text, []byte("\r"))
		if mayEnd {
			_ = r.buffer.UnreadByte() // It cannot fail after a read.
		}
		// Each read is a call of the kernel. A reader that is large enough already is returned as it is.
		r.buffer = bufio.NewReaderSize(r.buffer, longLineBuffer)
		return fragment{text, true}, nil
	}
	if errors.Is(err, io.EOF) && len(text) > 0 {
		err = nil
	}
	return fragment{text: bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))}, err
}

// finishLine appends a fragment, and the rest of its line.
func (r *Reader) finishLine(to *budget.Spool, f fragment, limit int) error {
	for {
		if to.Len()+len(f.text) > limit {
			return ErrTooLarge
		}
		err := to.Append(f.text)
		if err != nil || !f.more {
			return err
		}
		f, err = r.fragment()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
}

// Line returns the next line, without its ending. The last one needs none.
func (r *Reader) Line() ([]byte, error) {
	first, err := r.fragment()
	if err != nil {
		return nil, err
	}
	line := r.claim.Budget().Inbox(-1)
	defer line.Close()
	if err := r.finishLine(line, first, r.limit); err != nil {
		return nil, err
	}
	return r.claim.Load(r.ctx, line)
}

// Event is a server-sent event.
type Event struct {
	Name string
	Data []byte
}

// Event returns the next event that has data.
func (r *Reader) Event() (Event, error) {
	r.source.on = true
	for {
		event, err := r.anyEvent()
		if err != nil || len(event.Data) > 0 {
			return event, err
		}
	}
}

func (r *Reader) anyEvent() (event Event, err error) {
	data := r.claim.Budget().Inbox(-1)
	defer data.Close()
	id := r.LastID
	var separator []byte
	for err == nil {
		var f fragment
		f, err = r.fragment()
		if err != nil {
			break
		}
		if len(f.text) == 0 {
			r.LastID = id
			event.Data, err = r.claim.Load(r.ctx, data)
			return event, err
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(f.text, []byte("\uFEFF")), []byte(":"))
		f.text = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			err = data.Append(separator)
			if err == nil {
				err = r.finishLine(data, f, r.limit)
			}
			separator = []byte("\n")
		case "event":
			event.Name, err = r.value(f)
		case "id":
			id, err = r.value(f)
		case "retry":
			if ms, err := strconv.ParseUint(string(f.text), 10, 31); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
			fallthrough
		default:
			for f.more && err == nil {
				f, err = r.fragment()
			}
		}
	}
	return Event{}, err
}

// value returns the rest of a line that says something about an event.
func (r *Reader) value(f fragment) (string, error) {
	text := r.claim.Spool()
	defer text.Close()
	if err := r.finishLine(text, f, budget.Small); err != nil {
		return "", err
	}
	value, err := text.Bytes()
	return string(value), err
}
