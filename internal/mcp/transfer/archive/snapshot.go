package archive

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sync"
)

// ErrChanged tells that what was read of a file may be a mix of two versions.
var ErrChanged = errors.New("it shrank or was rewritten while it was read: try again when nothing does that")

// castagnoli is the checksum that processors compute fastest. Its tables would take 0.2 ms of every start.
var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// Snapshot reads a file up to the size that it had at the start, so a log may grow meanwhile. It fails with
// ErrChanged, before it gives the last byte, if the file no longer holds what was read since the last Seek.
type Snapshot struct {
	// Strict makes any change an error at once. It is for a reader that stops before the end.
	Strict bool

	file    *os.File
	info    fs.FileInfo
	section *io.SectionReader
	// sum is the checksum of the bytes between from and at.
	from, at int64
	sum      uint32
}

// NewSnapshot starts at the beginning of file, as info describes it.
func NewSnapshot(file *os.File, info fs.FileInfo) *Snapshot {
	return &Snapshot{file: file, info: info, section: io.NewSectionReader(file, 0, info.Size())}
}

// Seek takes the size at the start for the file's end.
func (s *Snapshot) Seek(offset int64, whence int) (int64, error) {
	at, err := s.section.Seek(offset, whence)
	if err == nil {
		s.from, s.at, s.sum = at, at, 0
	}
	return at, err
}

func (s *Snapshot) Read(p []byte) (int, error) {
	if s.at >= s.info.Size() {
		return 0, io.EOF
	}
	n, readErr := s.section.Read(p)
	s.at += int64(n)
	s.sum = crc32.Update(s.sum, castagnoli(), p[:n])
	now, err := s.file.Stat()
	if err != nil {
		return 0, err
	}
	changed := now.Size() != s.info.Size() || !now.ModTime().Equal(s.info.ModTime())
	switch {
	case !changed: // A file in /sys may end before its size.
	case s.Strict, now.Size() < s.info.Size(), errors.Is(readErr, io.EOF):
		return 0, ErrChanged
	case s.at == s.info.Size():
		if err := s.verify(); err != nil {
			return 0, err
		}
	}
	return n, readErr
}

// verify reads it all again, since sizes and times cannot tell a file that grew from one that was written anew.
func (s *Snapshot) verify() error {
	again := crc32.New(castagnoli())
	size, err := io.Copy(again, io.NewSectionReader(s.file, s.from, s.at-s.from))
	if err == nil && (size != s.at-s.from || again.Sum32() != s.sum) {
		return ErrChanged
	}
	return err
}
