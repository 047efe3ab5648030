package workspace

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/servers/linux/workspace/worker"
)

// ServeHTTP answers a transfer.
func (f Files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, err := url.PathUnescape(r.Header.Get(transfer.PathHeader))
	switch {
	case err != nil:
		err = worker.Refuse(http.StatusBadRequest,
			"the header %s must be a percent-escaped path: %v", transfer.PathHeader, err)
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		err = f.download(w, r, path)
	case r.Method == http.MethodPut:
		err = f.upload(w, r, path)
	default:
		w.Header().Set("Allow", "GET, HEAD, PUT")
		err = worker.Refuse(http.StatusMethodNotAllowed, "a file takes GET, HEAD and PUT")
	}
	if known, ok := errors.AsType[*worker.RefusalError](err); ok {
		problem.Write(w, known.Status, known.Detail)
	} else if err != nil {
		problem.Write(w, http.StatusInternalServerError, err.Error())
	}
}

func (f Files) upload(w http.ResponseWriter, r *http.Request, path string) error {
	if f.ReadOnly {
		return worker.Refuse(http.StatusForbidden, "this server is ReadOnly: to write a file needs access: Shell")
	}
	order, err := uploadRequest(r.Header, path)
	if err != nil {
		return err
	}
	s, _, err := f.begin(r.Context(), transferTurns, order)
	if err != nil {
		return err
	}
	defer s.end()
	store := s.storeFile
	if order.Operation == worker.OpUnpack {
		store = s.storeTar
	}
	answer, err := store(&body{Reader: r.Body})
	switch {
	case err != nil:
		return err
	case answer.Created:
		w.WriteHeader(http.StatusCreated)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
	return nil
}

func uploadRequest(header http.Header, path string) (worker.Request, error) {
	r := worker.Request{Operation: worker.OpUpload, Path: path}
	// To pass over one of these would store what the caller did not mean to.
	for _, name := range []string{"Content-Range", "Content-Encoding", "If-Match", "If-None-Match", "If-Unmodified-Since"} {
		if header.Get(name) != "" {
			return r, worker.Refuse(http.StatusBadRequest, "an upload takes no %s: send the whole file as it is", name)
		}
	}
	switch header.Get(transfer.UnpackHeader) {
	case "":
	case transfer.UnpackTar:
		r.Operation = worker.OpUnpack
	case transfer.UnpackContained:
		r.Operation, r.Contained = worker.OpUnpack, true
	default:
		return r, worker.Refuse(http.StatusBadRequest, "%s or %s", transfer.OnlyTar, transfer.UnpackContained)
	}
	if given := header.Get(transfer.ModeHeader); given != "" {
		mode, err := strconv.ParseUint(given, 8, 9)
		if err != nil {
			return r, worker.Refuse(http.StatusBadRequest, "the header %s must be octal, from 0 to 777", transfer.ModeHeader)
		}
		r.Mode, r.HasMode = fs.FileMode(mode), true
	}
	if given := header.Get(transfer.ModifiedHeader); given != "" && r.Modified.UnmarshalText([]byte(given)) != nil {
		return r, worker.Refuse(http.StatusBadRequest,
			"the header %s must be a time such as 2026-01-31T12:00:00Z", transfer.ModifiedHeader)
	}
	return r, nil
}

// body tells the sender's faults from the disk's.
type body struct {
	io.Reader
	broken error
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && err != io.EOF { // An error that only wraps it is no proper end.
		b.broken = err
	}
	return n, err
}

func (s *session) storeFile(content *body) (worker.Reply, error) {
	file := s.socket.takeFile()
	_, err := worker.CopyAll(file, content)
	err = errors.Join(err, file.Close())
	if content.broken != nil {
		return worker.Reply{}, worker.Refuse(http.StatusBadRequest,
			"the upload broke off (%v), and %.300q is as it was: send it again", content.broken, s.path)
	}
	if err != nil {
		return worker.Reply{}, worker.Explain(s.path, err)
	}
	// A worker that is killed while it writes in place would leave neither the old content nor the new.
	s.outliveCaller()
	return s.ask(worker.Request{Operation: worker.OpCommit})
}

func (s *session) storeTar(content *body) (worker.Reply, error) {
	// The worker knows whether it got the whole stream, and why it stopped reading.
	_, _ = worker.CopyAll(s.socket, content)
	_ = s.socket.CloseWrite()
	return s.receive()
}
