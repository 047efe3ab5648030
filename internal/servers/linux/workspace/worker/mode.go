package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer/archive"
)

// blameMode tells a refusal that chmod would lift from the sandbox's, which has the same errno.
func blameMode(r Request, err error) error {
	if !errors.Is(err, syscall.EACCES) || os.Geteuid() == 0 { // No mode stops root.
		return err
	}
	path := r.Path
	if entry, ok := errors.AsType[*archive.EntryError](err); ok {
		path = filepath.Join(path, entry.Name)
	}
	if fault := modeFault(path, r.Operation); fault != nil {
		return fault
	}
	return err
}

// modeFault looks at the file, or at the nearest directory on the way to it that can be seen.
func modeFault(path string, op Operation) error {
	reads := op == OpRead || op == OpDownload
	info, err := os.Stat(path)
	seen := path
	for err != nil && seen != filepath.Dir(seen) {
		seen = filepath.Dir(seen)
		info, err = os.Stat(seen)
	}
	if err != nil || !isOwn(info) {
		return nil //nolint:nilerr // No chmod would help, so the first error stands.
	}
	var needed fs.FileMode
	var letters string
	switch {
	case info.IsDir() && reads:
		needed, letters = 0o500, "rx"
	case info.IsDir():
		needed, letters = 0o300, "wx"
	case reads:
		needed, letters = 0o400, "r"
	default:
		needed, letters = 0o200, "w"
	}
	if info.Mode()&needed == needed || isHidden(seen, info) {
		return nil
	}
	return Refuse(statusForbidden, "permission denied: the mode of %.300q is %04o: run chmod u+%s on it first",
		seen, info.Mode().Perm(), letters)
}

// isHidden reports whether a file cannot be read although its mode allows that.
func isHidden(path string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() || info.Mode()&0o400 == 0 {
		return false
	}
	file, _, err := openRegular(path, os.O_RDONLY)
	if err == nil {
		_ = file.Close()
	}
	return err != nil
}
