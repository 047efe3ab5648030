package worker

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// isClosed reports whether err tells that a directory takes no new file, or none of that name.
// ENOENT is how /proc says so.
func isClosed(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) ||
		errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EBUSY)
}

// overwrite copies content, which is whole, into a file that cannot be replaced.
func overwrite(path string, content *os.File, mode *fs.FileMode) error {
	file, old, err := openRegular(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if isGenerated(file) {
		return Refuse(statusConflict, "it is a setting of the kernel, not a file: use a command on it")
	}
	next, err := content.Stat()
	if err != nil {
		return err
	}
	copyPart := func(from, to int64) error {
		_, err := CopyAll(io.NewOffsetWriter(file, from), io.NewSectionReader(content, from, to-from))
		return err
	}
	// What needs more room comes first, so that a full disk leaves the old content.
	shared := min(old.Size(), next.Size())
	if err := copyPart(shared, next.Size()); err != nil {
		return errors.Join(err, file.Truncate(old.Size()))
	}
	if err := copyPart(0, shared); err != nil {
		return err
	}
	if mode != nil {
		_ = file.Chmod(*mode) // Only its owner may.
	}
	return errors.Join(file.Truncate(next.Size()), file.Sync())
}
