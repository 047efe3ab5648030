package budget

import (
	"fmt"
	"io"
	"os"
)

var errDiskLimit = fmt.Errorf("%d GiB are on disk already", maxSpilled>>30)

// spillFile is the part of a spool that is on disk. It is created by the first append.
type spillFile struct {
	budget      *Budget
	file        *os.File
	size, taken int64
	// parked is set for a spool that will probably never be read. It takes the spare file, and leaves its own as that.
	parked bool
}

// append adds all of the pieces, or none.
func (f *spillFile) append(pieces [][]byte) error {
	size := sizeOf(pieces)
	if !f.budget.spilled.take(size, maxSpilled) {
		return errDiskLimit
	}
	err := f.write(pieces)
	if err != nil {
		f.budget.spilled.give(int64(size))
		return err
	}
	f.size += int64(size)
	return nil
}

func (f *spillFile) write(pieces [][]byte) (err error) {
	if f.file == nil && f.parked {
		f.file = f.budget.takeSpare(sizeOf(pieces))
	}
	if f.file == nil {
		f.file, err = f.budget.createFile()
		if err != nil {
			return err
		}
	}
	end := io.NewOffsetWriter(f.file, f.size)
	for _, piece := range pieces {
		if _, err := end.Write(piece); err != nil {
			_ = f.file.Truncate(f.size) // A full disk gets back what did fit.
			return err
		}
	}
	return nil
}

func (b *Budget) createFile() (*os.File, error) {
	if b.Dir != "" && os.MkdirAll(b.Dir, 0o700) == nil {
		if file, err := createPrivate(b.Dir); err == nil {
			return file, nil
		}
	}
	return createPrivate(os.TempDir())
}

func (f *spillFile) unread() int64 { return f.size - f.taken }

// read fills a block with the next bytes.
func (f *spillFile) read(into []byte) ([]byte, error) {
	into = into[:min(f.unread(), Small)]
	if _, err := f.file.ReadAt(into, f.taken); err != nil {
		return nil, fmt.Errorf("cannot read back what was moved to disk: %w", err)
	}
	f.taken += int64(len(into))
	return into, nil
}

func (f *spillFile) close() {
	switch {
	case f.file == nil:
		return
	case f.parked:
		f.budget.keepSpare(f.file, f.size)
	default:
		_ = f.file.Close() // Nothing in it is needed any more.
	}
	f.budget.spilled.give(f.size)
	*f = spillFile{budget: f.budget}
}

func sizeOf(pieces [][]byte) (size int) {
	for _, piece := range pieces {
		size += len(piece)
	}
	return size
}
