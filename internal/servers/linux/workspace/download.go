package workspace

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"mime"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer/archive"
	"github.com/saucer-mcp/saucer/internal/servers/linux/workspace/worker"
)

func (f Files) download(w http.ResponseWriter, r *http.Request, path string) error {
	order := worker.Request{Operation: worker.OpDownload, Path: path, Tar: acceptsTar(r.Header)}
	s, answer, err := f.begin(r.Context(), transferTurns, order)
	if err != nil {
		return err
	}
	if answer.Mode.IsDir() {
		defer s.end()
		describe(w.Header(), transfer.TarType, answer.Mode, answer.Modified)
		if r.Method == http.MethodGet {
			s.sendTar(w)
		}
		return nil
	}
	file := s.socket.takeFile()
	s.end()
	if file == nil {
		serveContent(w, r, answer.Mode, time.Time{}, bytes.NewReader(answer.Data))
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return worker.Explain(path, err)
	}
	content, err := contentOf(file, info, r)
	if err != nil {
		return worker.Explain(path, err)
	}
	w.Header().Set("ETag", `"`+versionOf(info)+`"`)
	serveContent(w, r, info.Mode(), info.ModTime(), content)
	return nil
}

// innerRange matches a Range that may stop before the file's end.
var innerRange = lazy.Regexp(`\d\s*-\s*\d|,`)

func contentOf(file *os.File, info fs.FileInfo, r *http.Request) (io.ReadSeeker, error) {
	snapshot := archive.NewSnapshot(file, info)
	if info.Size() > worker.BufferBytes {
		snapshot.Strict = innerRange.MatchString(r.Header.Get("Range"))
		return snapshot, nil
	}
	// A small file is read before the response begins, while the caller can still be told why that fails.
	data, err := io.ReadAll(snapshot)
	return bytes.NewReader(data), err
}

func acceptsTar(header http.Header) bool {
	for accepted := range strings.SplitSeq(strings.Join(header.Values("Accept"), ","), ",") {
		kind, parameters, _ := mime.ParseMediaType(accepted)
		weight, weighted := parameters["q"]
		if kind == transfer.TarType && (!weighted || strings.Trim(weight, "0.") != "") {
			return true
		}
	}
	return false
}

func describe(header http.Header, kind string, mode fs.FileMode, modified time.Time) {
	header.Set("Content-Type", kind)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set(transfer.ModeHeader, fmt.Sprintf("%03o", mode.Perm()))
	if !modified.IsZero() {
		header.Set(transfer.ModifiedHeader, modified.UTC().Format(time.RFC3339Nano))
	}
}

func (s *session) sendTar(w http.ResponseWriter) {
	if _, err := worker.CopyAll(w, s.input); err != nil {
		abort(err)
	}
	if s.process.Wait().Code != 0 {
		_, err := s.receive()
		abort(err)
	}
}

func serveContent(w http.ResponseWriter, r *http.Request, mode fs.FileMode, modified time.Time, content io.ReadSeeker) {
	describe(w.Header(), transfer.FileType, mode, modified)
	response := &fileResponse{ResponseWriter: w}
	http.ServeContent(response, r, "", modified, content)
	if response.failure != nil {
		abort(response.failure)
	}
}

// abort cuts the connection, so that a part never passes for the whole.
func abort(cause error) {
	slog.Info("a download broke off", "reason", cause)
	panic(http.ErrAbortHandler)
}

// fileResponse notes a failure that http.ServeContent passes over, and makes problem documents of its refusals.
type fileResponse struct {
	http.ResponseWriter
	refused bool
	failure error
}

func (f *fileResponse) WriteHeader(status int) {
	f.refused = status >= http.StatusBadRequest
	switch {
	case !f.refused:
		f.ResponseWriter.WriteHeader(status)
	case status == http.StatusRequestedRangeNotSatisfiable:
		problem.Write(f.ResponseWriter, status, "the file has no such range: ask for its size with HEAD")
	default:
		problem.Write(f.ResponseWriter, status, "the file is not the one that the request expects: fetch it anew")
	}
}

func (f *fileResponse) Write(p []byte) (int, error) {
	if f.refused {
		return len(p), nil
	}
	return f.ResponseWriter.Write(p)
}

func (f *fileResponse) ReadFrom(content io.Reader) (size int64, err error) {
	size, f.failure = worker.CopyAll(f.ResponseWriter, content)
	return size, f.failure
}
