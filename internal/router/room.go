package router

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// replyRoom is what a batch has left for its results.
type replyRoom struct{ left, limit int }

func newReplyRoom(limit int) replyRoom { return replyRoom{left: limit, limit: limit} }

// fit takes a result's size out of the room, or replaces the result.
func (r *replyRoom) fit(o *Outcome) {
	size := o.size()
	if size > r.left {
		o.lose(fmt.Sprintf("does not fit into a reply of %d MiB: send smaller batches", r.limit>>20))
		return
	}
	r.left -= size
}

func (r Result) size() int { return len(r.prefix) + len(r.Value) + len(r.Error) }

// lose replaces the result of a command that ran.
func (o *Outcome) lose(why string) {
	text := fmt.Sprintf("the command ran (status %s), but its result of %d bytes %s", o.Status, o.size(), why)
	*o = o.failed(ResultTooLarge, text)
}

// keeper takes the results of a batch, in order. None stays a part of its server's reply, whose room is
// given back before the next command.
type keeper interface {
	// keep fails where there is no room, and then has kept nothing. It never does for a brief result.
	keep(result Result, last bool) error
}

func (r Result) brief() bool { return r.size() <= resultBytes }

// encodedResults keeps results as the items of a JSON array on one line.
type encodedResults struct {
	spool     *budget.Spool
	separator []byte
}

func (e *encodedResults) keep(r Result, _ bool) error {
	rawjson.OneLine(r.Value)
	if r.brief() {
		e.spool.Force(e.separator, r.appendJSON(make([]byte, 0, resultBytes)))
	} else if err := e.spool.Append(e.separator, r.appendHead(nil), r.valueOrNull(), r.appendTail(nil)); err != nil {
		return err
	}
	e.separator = []byte(",")
	return nil
}

// listedResults keeps results as values. Those that are not brief wait in a spool for the batch's end.
type listedResults struct {
	results []Result
	spool   *budget.Spool
	spooled []spooledResult
	size    int
}

// spooledResult is the place of a result in the list, and the sizes of what the spool has of it.
type spooledResult struct{ index, value, error int }

func (l *listedResults) keep(r Result, last bool) error {
	r = r.whole()
	size := r.size()
	switch {
	case last:
	case r.brief():
		r.Value, r.Error = bytes.Clone(r.Value), strings.Clone(r.Error)
	default:
		if err := l.spool.Append(r.Value, []byte(r.Error)); err != nil {
			return err
		}
		l.spooled = append(l.spooled, spooledResult{len(l.results), len(r.Value), len(r.Error)})
		r.Value, r.Error = nil, ""
	}
	l.results = append(l.results, r)
	l.size += size
	return nil
}

// load returns the results, which are then the claim's reply.
func (l *listedResults) load(ctx context.Context, claim *budget.Claim) []Result {
	// The commands have run, so their results are due even to a batch that was cancelled.
	_ = claim.Reply(context.WithoutCancel(ctx), l.size)
	data, err := l.spool.Bytes()
	for _, s := range l.spooled {
		r := &l.results[s.index]
		if err != nil {
			r.Error = fmt.Sprintf("the command ran (status %s), but its result is lost: %v", r.Status, err)
			r.Status = Failure
			continue
		}
		if s.value > 0 {
			r.Value = data[:s.value:s.value]
		}
		r.Error = string(data[s.value:][:s.error])
		data = data[s.value+s.error:]
	}
	return l.results
}
