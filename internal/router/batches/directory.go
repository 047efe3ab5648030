package batches

import (
	"container/list"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// The files of a directory.
const (
	idFile    = "id"
	indexFile = "index"
	// addressFile has a line for the address of each router that had the directory, the latest first.
	addressFile   = "address"
	logSuffix     = ".log"
	resultsSuffix = ".results"
)

var validID = lazy.Regexp(`^[A-Z2-7]{26,64}$`)

// directory has the keys of one router, which holds the lock on its index.
type directory struct {
	path, id string
	// root opens files in such a way that Windows, too, lets them be removed while they are open.
	root  *os.Root
	index *index
	shelf shelf
}

func openDirectory(path string, opts Options, id string, create bool) (*directory, error) {
	d := &directory{path: path}
	if !exists(path) {
		if !create {
			return nil, nil
		}
		if err := createDirectory(path, id, opts.Address); err != nil && !exists(path) {
			return nil, d.explain(err)
		}
	}
	stored, err := os.ReadFile(filepath.Join(path, idFile))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, d.explain(err)
	case !validID.Match(stored):
		return nil, damaged(path, errors.New("its id is missing or garbled"))
	}
	d.id = string(stored)
	d.root, err = os.OpenRoot(path)
	if err != nil {
		return nil, d.explain(err)
	}
	d.index, err = openIndex(path, opts.MaxKeys)
	if err != nil {
		_ = d.root.Close()
		return nil, err
	}
	d.shelf = shelf{dir: d, limit: opts.MaxBytes, byKey: map[digest]*list.Element{}}
	_ = d.noteAddress(opts.Address) // A full disk still serves what it has.
	return d, nil
}

// createDirectory makes it whole or not at all, so that one which lacks a part is known to be damaged.
func createDirectory(path, id, address string) error {
	parent := filepath.Dir(path)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(parent, "draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	err = errors.Join(
		writeSynced(filepath.Join(draft, idFile), id),
		os.WriteFile(filepath.Join(draft, addressFile), []byte(address), 0o600),
	)
	if err == nil {
		err = createIndex(draft)
	}
	if err != nil {
		return err
	}
	_ = syncDirectory(draft) // Some systems cannot.
	_ = os.Remove(path)      // It may be there, empty.
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	_ = syncDirectory(parent)
	return nil
}

func writeSynced(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// inPlace is false once somebody has removed or replaced the index.
func (d *directory) inPlace() bool {
	info, err := os.Stat(filepath.Join(d.path, indexFile))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(info, d.index.file)
}

func (d *directory) close() {
	d.index.close()
	_ = d.root.Close()
}

func (d *directory) pathOf(key digest, suffix string) string {
	return filepath.Join(d.path, key.String()+suffix)
}

func (d *directory) open(key digest, suffix string, flags int) (*os.File, error) {
	return d.root.OpenFile(key.String()+suffix, flags, 0o600)
}

// remove succeeds for a file that is not there, or whose directory has been given up.
func (d *directory) remove(key digest, suffix string) error {
	err := d.root.Remove(key.String() + suffix)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrClosed) {
		return nil
	}
	return err
}

func (d *directory) explain(err error) error { return unwritable(d.path, err) }

func unwritable(path string, err error) error {
	if err == nil {
		return nil
	}
	if inFile, ok := errors.AsType[*fs.PathError](err); ok {
		err = inFile.Err
	}
	return fmt.Errorf("%w in %s: %w: make room there and let the router write, or send no key", ErrStorage, path, err)
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%w: %s is damaged (%w): remove that directory, after which a key that it had would run again",
		ErrStorage, path, cause)
}
