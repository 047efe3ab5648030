package budget

import "bytes"

// Inbox returns an empty spool for a message that will be loaded once it is whole. length is its announced size, or
// negative. If the shelf has a buffer for it, a large message arrives right there, and is not copied again.
func (b *Budget) Inbox(length int64) *Spool {
	s := b.Spool()
	switch {
	case b == nil:
	case length < 0:
		s.mayWiden = true
	case length > Small && length <= maxReusable:
		s.widen(int(length))
	}
	return s
}

// widen moves the head into a buffer from the shelf, if that has one.
func (s *Spool) widen(size int) {
	s.mayWiden = false
	if buffer := s.budget.unshelve(size); buffer != nil {
		s.head, s.wide = append(buffer, s.head...), true
	}
}

// fitsHead reports whether more bytes belong in the head.
func (s *Spool) fitsHead(more int) bool {
	total := s.size + more
	if total > Small && s.mayWiden {
		s.widen(-1)
	}
	return total <= Small || s.wide && total <= cap(s.head)
}

// Room returns memory at the spool's end, or none. To append its start right away takes no copy. It may hold the
// bytes of another message, so it is only for writing.
func (s *Spool) Room() []byte {
	if !s.wide || s.size > len(s.head) {
		return nil
	}
	return s.head[s.size:cap(s.head)]
}

// extendHead needs the capacity to be there.
func (s *Spool) extendHead(piece []byte) {
	end := len(s.head)
	s.head = s.head[:end+len(piece)]
	if len(piece) > 0 && &piece[0] != &s.head[end] {
		copy(s.head[end:], piece)
	}
}

// Bytes empties the spool into one buffer, for which the caller has room.
func (s *Spool) Bytes() ([]byte, error) {
	whole, err := s.unload()
	return whole[:len(whole):len(whole)], err
}

// unload is Bytes with all of the buffer's capacity.
func (s *Spool) unload() ([]byte, error) {
	switch {
	case s.size > len(s.head):
	case !s.wide:
		return s.head, nil
	case suits(s.head, s.size):
		s.wide = false
		s.budget.uncount(s.head)
		return s.head, nil
	}
	if s.budget.isReusable(s.size) {
		return s.appendTo(s.budget.bufferFor(s.size))
	}
	if whole, ok := s.join(); ok {
		return whole, nil
	}
	return s.appendTo(make([]byte, 0, s.size))
}

func (s *Spool) appendTo(buffer []byte) ([]byte, error) {
	whole := bytes.NewBuffer(buffer)
	_, err := s.WriteTo(whole)
	return whole.Bytes(), err
}

// join is unload for a spool that is all in memory. Unlike make, bytes.Join does not clear the buffer first.
func (s *Spool) join() (whole []byte, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file.size > 0 {
		return nil, false
	}
	defer s.dropBlocks()
	return bytes.Join(append([][]byte{s.head}, s.blocks...), nil), true
}

// narrow gives back a wide head that has not become the message.
func (s *Spool) narrow() {
	if s.wide {
		s.budget.uncount(s.head)
		s.budget.shelve(s.head)
		s.head, s.wide = nil, false
	}
}
