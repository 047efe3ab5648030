package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer/staged"
)

const (
	// maxLinks is how many symbolic links Linux follows in one path.
	maxLinks     = 40
	lockPatience = 30 * time.Second
	lockInterval = 5 * time.Millisecond
)

// replacement is the next content of a file.
type replacement struct {
	*staged.File
	// path ends in no symbolic link.
	path string
	dir  *os.Root
	// mode, if set, takes the place of the old file's.
	mode *fs.FileMode
	// replaces tells that there is an old file.
	replaces bool
	// inPlace tells that the old file's directory takes no new file, so that dir is the workspace.
	inPlace bool
}

// stage starts a replacement, and makes its directory. The caller must call discard.
func stage(path string) (*replacement, error) {
	if strings.HasSuffix(path, "/") {
		return nil, Refuse(statusConflict, "a path that ends in a slash names a directory: end it with the file's name")
	}
	// A rename asks only the directory, and would replace a file that is closed to writing.
	perm := fs.FileMode(0o666)
	old, err := openWritable(path)
	if err == nil {
		perm = 0o600
		err = old.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	path, err = followLinks(path)
	if err != nil {
		return nil, err
	}
	parent, name := filepath.Split(path)
	if name == "" || name == "." || name == ".." {
		return nil, errDirectory()
	}
	if err := os.MkdirAll(parent+".", 0o777); err != nil {
		return nil, err
	}
	next, err := stageIn(parent+".", path, perm)
	if err != nil && old != nil && isClosed(err) {
		next, err = stageIn(".", path, perm)
		if err == nil {
			next.inPlace = true
		}
	}
	return next, err
}

func stageIn(directory, path string, perm fs.FileMode) (*replacement, error) {
	dir, err := os.OpenRoot(directory)
	if err != nil {
		return nil, err
	}
	file, err := staged.Create(dir, filepath.Base(path), perm)
	if err != nil {
		_ = dir.Close()
		return nil, err
	}
	return &replacement{File: file, path: path, dir: dir}, nil
}

// followLinks also follows a link to a file that does not exist yet. It cleans no path, since
// link/.. is not the directory that holds link.
func followLinks(path string) (string, error) {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // It is no link. Any other fault comes again at its use.
		}
		if !filepath.IsAbs(target) {
			parent, _ := filepath.Split(path)
			target = parent + target
		}
		path = target
	}
	return "", syscall.ELOOP
}

func openWritable(path string) (*os.File, error) {
	file, _, err := openRegular(path, os.O_WRONLY)
	if errors.Is(err, syscall.ETXTBSY) { // A program that runs can still be replaced.
		file, _, err = openRegular(path, os.O_RDONLY)
	}
	return file, err
}

// lock returns the file at path, which no other worker replaces until it is closed.
func lock(path string) (*os.File, error) {
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); time.Sleep(lockInterval) {
		file, err := openWritable(path)
		if err != nil {
			return nil, err
		}
		if tryLock(file) && isAt(file, path) {
			return file, nil
		}
		_ = file.Close()
	}
	return nil, Refuse(statusConflict, "another process has had it locked for %s: try again later", lockPatience)
}

func isAt(file *os.File, path string) bool {
	opened, _ := file.Stat()
	named, _ := os.Stat(path)
	return os.SameFile(opened, named)
}

func (r *replacement) lockAndCommit() (Reply, error) {
	old, err := lock(r.path)
	switch {
	case err == nil:
		defer old.Close()
		err = r.takeAfter(old)
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	if err == nil && r.mode != nil {
		err = r.Chmod(*r.mode)
	}
	if err != nil {
		return Reply{}, err
	}
	return Reply{Created: old == nil}, r.commit()
}

// commit replaces the file in one step where it can, and else writes to it as a command would.
func (r *replacement) commit() error {
	content, err := duplicate(r.File.File) // Commit closes its own.
	if err != nil {
		return err
	}
	defer content.Close()
	if !r.inPlace {
		// Only the rename shows that a file is mounted, or is another user's in a sticky directory.
		if err := r.Commit(); !r.replaces || !isClosed(err) {
			return err
		}
	}
	return overwrite(r.path, content, r.mode)
}

// takeAfter readies the replacement to stand in for old.
func (r *replacement) takeAfter(old *os.File) error {
	r.replaces = true
	if r.inPlace {
		return nil
	}
	info, err := old.Stat()
	if err != nil {
		return err
	}
	mode := info.Mode()
	if !copyOwner(r.File.File, info) || r.mode != nil {
		mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	copyAttributes(r.File.File, old)
	if err := r.Chmod(mode); err != nil {
		return err
	}
	// Or a power cut could leave neither the old content nor the new.
	return r.Sync()
}

func (r *replacement) discard() {
	r.Discard()
	_ = r.dir.Close()
}
