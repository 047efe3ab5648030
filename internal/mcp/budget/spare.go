package budget

import (
	"os"
	"time"
)

// A parked spool's file waits a moment for the next. Writing over its pages takes a fraction of the time that the
// kernel needs to free them, and to find and clear others. A budget has one such file, which it does not count.
const (
	maxSpare = 8 << 20
	spareFor = 2 * time.Second
)

// keepSpare takes over a file whose bytes nobody needs.
func (b *Budget) keepSpare(file *os.File, size int64) {
	if size > maxSpare {
		_ = file.Close()
		return
	}
	// The file may come back here before its timer ends, so each stay has an identity of its own.
	stay := &file
	if !b.spare.CompareAndSwap(nil, stay) {
		_ = file.Close()
		return
	}
	time.AfterFunc(spareFor, func() {
		if b.spare.CompareAndSwap(stay, nil) {
			_ = file.Close()
		}
	})
}

// takeSpare returns the spare file with a size, or nil.
func (b *Budget) takeSpare(size int) *os.File {
	stay := b.spare.Swap(nil)
	if stay == nil {
		return nil
	}
	file := *stay
	if err := file.Truncate(int64(size)); err != nil {
		_ = file.Close()
		return nil
	}
	return file
}
