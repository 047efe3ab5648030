package console

import (
	"errors"
	"sync"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	// maxBurst is the most events in one post.
	maxBurst = 64
	// maxBacklog bounds the bytes of input that wait, of which each event counts eventBytes beside its strings.
	maxBacklog, eventBytes = 4 << 20, 256
)

var errBacklog = errors.New("the device does not keep up with the input: take over again when it answers")

// inputQueue is a person's input that waits for the post under way.
type inputQueue struct {
	// ready has a value when events may be waiting.
	ready chan struct{}

	mu     sync.Mutex
	events []watch.Event
	bytes  int
}

func newInputQueue() *inputQueue { return &inputQueue{ready: make(chan struct{}, 1)} }

// add keeps only the last of consecutive moves, so that the pointer does not trail behind on a slow device.
func (q *inputQueue) add(events []watch.Event) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, event := range events {
		last := len(q.events) - 1
		if event.Type == watch.Move && last >= 0 && q.events[last].Type == watch.Move {
			q.events[last].X, q.events[last].Y = event.X, event.Y
			continue
		}
		q.events = append(q.events, event)
		q.bytes += weight(event)
	}
	if q.bytes > maxBacklog {
		q.events, q.bytes = nil, 0
		return errBacklog
	}
	select {
	case q.ready <- struct{}{}:
	default:
	}
	return nil
}

// next takes the oldest events. A text goes by itself, so that a device that refuses it loses nothing else.
func (q *inputQueue) next() []watch.Event {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := 0
	for _, event := range q.events[:min(len(q.events), maxBurst)] {
		if n > 0 && (event.Type == watch.Text || q.events[0].Type == watch.Text) {
			break
		}
		n++
		q.bytes -= weight(event)
	}
	burst := q.events[:n:n]
	q.events = q.events[n:]
	return burst
}

func (q *inputQueue) clear() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.events, q.bytes = nil, 0
}

func weight(e watch.Event) int {
	return eventBytes + len(e.Type) + len(e.Button) + len(e.Key) + len(e.Code) + len(e.Text)
}
