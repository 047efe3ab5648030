package pdf

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/statedir"
)

const (
	checksumFile = "checksum"
	// staleAfter is how long a store keeps the code of other versions, and what an interrupted child left.
	staleAfter = 30 * 24 * time.Hour
)

// imageStore is where Saucer's images hold the code.
var imageStore store = "/" + layerPath

// store is a directory that holds PDFium as machine code, in a subdirectory for each version.
type store string

// userStore returns the user's own store, or "" if there is no private place for one.
var userStore = func() store {
	// What callers run must not choose the code of the child, which can read credentials. They could write to the
	// user's cache, but the state directory is hidden from them, except in a pod.
	state := statedir.Default()
	if state == "" || os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		return ""
	}
	return privateStore(filepath.Join(state, "pdfium"))
}

func privateStore(directory string) store {
	if os.MkdirAll(directory, 0o700) != nil {
		return ""
	}
	if info, err := os.Lstat(directory); err != nil || !info.IsDir() || !isOwnAlone(info) {
		return ""
	}
	return store(directory)
}

// code is the subdirectory for this program's PDFium and compiler.
func (s store) code() string {
	versions := sha256.New()
	_, _ = io.WriteString(versions, listenedTo)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if strings.HasSuffix(module.Path, "/wazero") || strings.HasSuffix(module.Path, "/go-pdfium") {
				_, _ = io.WriteString(versions, module.Path+module.Version)
			}
		}
	}
	return filepath.Join(string(s), fmt.Sprintf("%s-%s-%x", runtime.GOOS, runtime.GOARCH, versions.Sum(nil)[:6]))
}

// verify finds damage. wazero's own checksum leaves out the tables that say where to jump.
func (s store) verify() error {
	if s == "" {
		return fs.ErrNotExist
	}
	recorded, err := os.ReadFile(filepath.Join(s.code(), checksumFile))
	if err != nil {
		return err
	}
	found, err := checksum(s.code())
	if err == nil && found != string(recorded) {
		return errors.New("the compiled code is damaged")
	}
	return err
}

// checksum covers the files that wazero has written below a directory.
func checksum(directory string) (string, error) {
	files := os.DirFS(directory)
	names, _ := fs.Glob(files, "wazero-*/*") // The pattern is well formed.
	if len(names) == 0 {
		return "", errors.New("wazero has no compiler for this machine")
	}
	sum := crc32.NewIEEE()
	for _, name := range names {
		file, err := files.Open(name)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(sum, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%08x\n", sum.Sum32()), nil
}

// fill compiles PDFium. The code appears whole or not at all, also if several processes do this at once.
func (s store) fill(ctx context.Context) error {
	draft, err := os.MkdirTemp(string(s), "draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if _, err := compiledPool(ctx, draft); err != nil {
		return err
	}
	sum, err := checksum(draft)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(draft, checksumFile), []byte(sum), 0o600); err != nil {
		return err
	}
	s.prune()
	if err := os.RemoveAll(s.code()); err != nil {
		return err
	}
	if err := os.Rename(draft, s.code()); err != nil && s.verify() != nil {
		return err
	}
	return nil
}

func (s store) prune() {
	entries, _ := os.ReadDir(string(s)) // What cannot be listed or removed only takes space.
	for _, entry := range entries {
		path := filepath.Join(string(s), entry.Name())
		_, err := os.Stat(filepath.Join(path, checksumFile))
		isOurs := err == nil || strings.HasPrefix(entry.Name(), "draft-")
		if info, err := entry.Info(); isOurs && err == nil && time.Since(info.ModTime()) > staleAfter {
			_ = os.RemoveAll(path)
		}
	}
}
