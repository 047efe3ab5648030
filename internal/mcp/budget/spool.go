package budget

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

// linger is how long a spool may use the memory that is kept for peers who keep up.
const linger = 100 * time.Millisecond

// firstHead saves a reply that is put together from short pieces from growing several times.
const firstHead = 256

type block = [Small]byte

var freeBlocks = sync.Pool{New: func() any { return new(block) }}

func newBlock() []byte { return freeBlocks.Get().(*block)[:0] }

func freeBlock(b []byte) { freeBlocks.Put((*block)(b[:Small])) }

// Spool is bytes that wait for a peer: a message that is still arriving, or one that has yet to be taken.
// It never waits for room. What memory has no room for goes to a file.
//
// Its owner appends to it, reads it once, and closes it, from one goroutine at a time. Or else it is
// read only by ReadAt, which any goroutine may call at any time.
type Spool struct {
	budget *Budget
	size   int

	// mu is for the timer. The bytes are those of head, of file and of blocks, in that order.
	mu sync.Mutex
	// head is up to Small bytes, which are not counted. Or else it is wide: a buffer from the shelf.
	head           []byte
	wide, mayWiden bool
	file           spillFile
	blocks         [][]byte
	// timer is set while blocks are waiting to be looked at by makeWay.
	timer  *time.Timer
	closed bool
}

// Spool returns an empty spool. That of a nil Budget stays in memory.
func (b *Budget) Spool() *Spool { return &Spool{budget: b, file: spillFile{budget: b}} }

// Len returns how many bytes have been appended.
func (s *Spool) Len() int { return s.size }

// Append copies all of the pieces, or else none and returns ErrNoRoom.
func (s *Spool) Append(pieces ...[]byte) error { return s.add(pieces, maxWithoutDisk) }

// Force is Append that goes past the limits if it must, for bytes whose amount is bounded elsewhere.
func (s *Spool) Force(pieces ...[]byte) { _ = s.add(pieces, unlimited) }

func (s *Spool) add(pieces [][]byte, lastResort int64) error {
	size := sizeOf(pieces)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fitsHead(size) {
		s.head = slices.Grow(s.head, max(size, firstHead-s.size))
		for _, piece := range pieces {
			s.extendHead(piece)
		}
	} else if !s.remember(pieces, size, s.budget.spoolLimit()) {
		err := s.spill(pieces)
		if err != nil && !s.remember(pieces, size, lastResort) {
			return fmt.Errorf("%w (%w)", ErrNoRoom, err)
		}
		if err != nil {
			s.budget.spooledPastLimit()
		}
	}
	s.size += size
	return nil
}

// remember copies pieces into blocks, unless all spools together would then have more than limit.
func (s *Spool) remember(pieces [][]byte, size int, limit int64) bool {
	last := len(s.blocks) - 1
	if last >= 0 {
		size -= Small - len(s.blocks[last])
	}
	needed := (size + Small - 1) / Small
	if needed > 0 && s.budget != nil {
		if !s.budget.spooled.take(needed*Small, limit) {
			return false
		}
		if s.timer == nil {
			s.timer = time.AfterFunc(linger, s.makeWay)
		}
	}
	for _, piece := range pieces {
		for len(piece) > 0 {
			if last < 0 || len(s.blocks[last]) == Small {
				s.blocks = append(s.blocks, newBlock())
				last++
			}
			n := min(len(piece), Small-len(s.blocks[last]))
			s.blocks[last] = append(s.blocks[last], piece[:n]...)
			piece = piece[n:]
		}
	}
	return true
}

// makeWay keeps half of the memory free of slow peers, so that quick ones do not pay for the disk.
func (s *Spool) makeWay() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = nil
	if len(s.blocks) > 0 && (s.file.parked || s.budget.spooled.Load() > s.budget.spoolLimit()/2) {
		_ = s.spill(nil) // Without a disk the blocks stay.
	}
}

// Park moves the bytes to disk in the background, for an owner that will probably never read them.
func (s *Spool) Park() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.blocks) == 0 || s.budget == nil {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	s.file.parked, s.timer = true, time.AfterFunc(0, s.makeWay)
}

// spill moves the blocks to the file, and more after them.
func (s *Spool) spill(more [][]byte) error {
	err := s.file.append(slices.Concat(s.blocks, more))
	if err == nil {
		s.dropBlocks()
	}
	return err
}

func (s *Spool) dropBlocks() {
	for len(s.blocks) > 0 {
		freeBlock(s.takeBlock())
	}
}

func (s *Spool) takeBlock() []byte {
	first := s.blocks[0]
	s.blocks[0] = nil
	s.blocks = s.blocks[1:]
	if s.budget != nil {
		s.budget.spooled.give(Small)
	}
	return first
}

// next takes out the first block after the head, or returns nil at the end.
func (s *Spool) next() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.file.unread() > 0:
		return s.file.read(newBlock())
	case len(s.blocks) > 0:
		return s.takeBlock(), nil
	}
	return nil, nil
}

// WriteTo empties the spool into w, in writes of up to Small bytes. One that blocks keeps no more than
// those in memory.
func (s *Spool) WriteTo(w io.Writer) (int64, error) {
	total, err := 0, error(nil)
	if len(s.head) > 0 {
		total, err = w.Write(s.head)
	}
	for err == nil {
		var piece []byte
		piece, err = s.next()
		if piece == nil {
			break
		}
		var n int
		n, err = w.Write(piece)
		total += n
		freeBlock(piece)
	}
	return int64(total), err
}

// ReadAt implements io.ReaderAt, and leaves the bytes in the spool. After Close, it reads nothing.
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, io.ErrClosedPipe
	}
	total := 0
	for total < len(p) {
		n, err := s.readPiece(p[total:], offset+int64(total))
		total += n
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// readPiece reads from the one of head, file and blocks that has the offset.
func (s *Spool) readPiece(p []byte, offset int64) (int, error) {
	inFile := offset - int64(len(s.head))
	inBlocks := inFile - s.file.size
	switch {
	case offset >= int64(s.size):
		return 0, io.EOF
	case inFile < 0:
		return copy(p, s.head[offset:]), nil
	case inBlocks < 0:
		return s.file.file.ReadAt(p[:min(int64(len(p)), -inBlocks)], inFile)
	}
	return copy(p, s.blocks[inBlocks/Small][inBlocks%Small:]), nil
}

// Close gives back the memory and the disk.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.closed = true
	s.narrow()
	s.dropBlocks()
	s.file.close()
}
