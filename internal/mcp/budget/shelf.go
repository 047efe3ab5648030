package budget

import (
	"slices"
	"sync"
	"time"
)

// The buffer of a large message can wait a moment for the next. A new one takes longer than all that is done with
// the message, since the kernel has to find its pages, and the collector to run for it.
const (
	maxReusable = 8 << 20
	maxShelved  = 16 << 20
	shelvedFor  = 2 * time.Second
)

// shelf has buffers that nothing points into. They still hold the bytes of earlier messages, so whoever takes one
// shows no more of it than it has written.
type shelf struct {
	// counted has those that wait, and those that a message is arriving in. They count as spooled too.
	counted gauge

	mu sync.Mutex
	// waiting has the oldest first.
	waiting []*shelved
}

type shelved struct {
	buffer []byte
	expiry *time.Timer
}

// suits is false for a buffer of which a message would leave more than half unused.
func suits(buffer []byte, size int) bool { return size <= cap(buffer) && cap(buffer) <= 2*size }

// isReusable reports whether a message of a size gets a buffer that may go to the shelf.
func (b *Budget) isReusable(size int) bool { return b != nil && Small < size && size <= maxReusable }

// bufferFor returns an empty buffer that is not counted.
func (b *Budget) bufferFor(size int) []byte {
	if buffer := b.unshelve(size); buffer != nil {
		b.uncount(buffer)
		return buffer
	}
	return make([]byte, 0, size+size/16) // The next message may be a little longer.
}

// shelve takes over a buffer, if there is room for it in the place of older ones.
func (b *Budget) shelve(buffer []byte) {
	b.shelf.mu.Lock()
	defer b.shelf.mu.Unlock()
	for !b.count(buffer) {
		if len(b.shelf.waiting) == 0 {
			return
		}
		b.uncount(b.shelf.remove(0))
	}
	entry := &shelved{buffer: buffer[:0]}
	entry.expiry = time.AfterFunc(shelvedFor, func() {
		b.shelf.mu.Lock()
		defer b.shelf.mu.Unlock()
		if i := slices.Index(b.shelf.waiting, entry); i >= 0 {
			b.uncount(b.shelf.remove(i))
		}
	})
	b.shelf.waiting = append(b.shelf.waiting, entry)
}

// unshelve returns the newest buffer that suits a size, or nil. Any suits a negative one. The buffer stays counted.
func (b *Budget) unshelve(size int) []byte {
	b.shelf.mu.Lock()
	defer b.shelf.mu.Unlock()
	for i, entry := range slices.Backward(b.shelf.waiting) {
		if size < 0 || suits(entry.buffer, size) {
			return b.shelf.remove(i)
		}
	}
	return nil
}

// clearShelf leaves the buffers that wait to the collector.
func (b *Budget) clearShelf() {
	b.shelf.mu.Lock()
	defer b.shelf.mu.Unlock()
	for len(b.shelf.waiting) > 0 {
		b.uncount(b.shelf.remove(0))
	}
}

func (s *shelf) remove(i int) []byte {
	entry := s.waiting[i]
	entry.expiry.Stop()
	s.waiting = slices.Delete(s.waiting, i, i+1)
	// The runtime keeps a stopped timer for a while, and with it the entry.
	buffer := entry.buffer
	entry.buffer = nil
	return buffer
}

// count never touches the half of the spools' memory that is kept for peers who keep up.
func (b *Budget) count(buffer []byte) bool {
	if !b.shelf.counted.take(cap(buffer), maxShelved) {
		return false
	}
	if !b.spooled.take(cap(buffer), b.spoolLimit()/2) {
		b.shelf.counted.give(int64(cap(buffer)))
		return false
	}
	return true
}

func (b *Budget) uncount(buffer []byte) {
	b.shelf.counted.give(int64(cap(buffer)))
	b.spooled.give(int64(cap(buffer)))
}
