// Package worker is the confined process that serves one request of package workspace.
//
// It runs as soon as this package has been initialised. So it imports nothing that leads to package net: Go
// initialises that after nearly all others, which would triple the time of each request.
package worker

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer/archive"
	"github.com/saucer-mcp/saucer/internal/servers/linux/sandbox"
)

const (
	// BufferBytes is how much of a file is copied at a time.
	BufferBytes = 256 << 10
	// maxGeneratedBytes bounds the download of a file that the kernel makes up as it is read.
	maxGeneratedBytes = 16 << 20
)

var function = sandbox.NewFunction("files", work)

// Command starts a worker, whose standard input and output must be one end of a Unix socket.
func Command() sandbox.Command { return function.Command() }

// channel is the worker's end of its socket.
type channel struct {
	input    *bufio.Reader
	output   *fileSender
	requests *gob.Decoder
	replies  *gob.Encoder
}

// fileSender is the standard output, which sends file along with its next bytes.
type fileSender struct{ file *os.File }

// work is the worker's main function.
func work([]string) (exitCode int) {
	c := channel{input: bufio.NewReader(os.Stdin), output: &fileSender{}}
	c.requests, c.replies = gob.NewDecoder(c.input), gob.NewEncoder(c.output)
	var r Request
	if c.requests.Decode(&r) != nil {
		return 1
	}
	err := c.serve(r)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errStreamBroken) {
		_ = c.replies.Encode(Reply{Problem: Explain(r.Path, blameMode(r, err))})
	}
	fmt.Fprint(os.Stderr, err)
	return 1
}

// errStreamBroken tells that a reply would now be taken for a part of the stream.
var errStreamBroken = errors.New("the stream broke off")

func (c channel) serve(r Request) error {
	var answer Reply
	var err error
	switch r.Operation {
	case OpRead:
		answer, err = read(r.Path, r.Offset, r.Column, r.Limit, c.sniff)
	case OpWrite:
		answer, err = write(r.Path, r.New, c.sniff)
	case OpEdit:
		answer, err = edit(r.Path, r.Old, r.New, c.sniff)
	case OpUpload:
		answer, err = c.upload(r)
	case OpUnpack:
		answer, err = c.unpack(r)
	default:
		return c.download(r)
	}
	if err != nil {
		return err
	}
	return c.replies.Encode(answer)
}

// sniff leaves the question to the server, which has net/http.
func (c channel) sniff(head []byte) (string, error) {
	if err := c.replies.Encode(Reply{Sniff: head}); err != nil {
		return "", err
	}
	var answer Request
	err := c.requests.Decode(&answer)
	return answer.Type, err
}

// download hands the open file to the server, which saves copying all of it between the two.
func (c channel) download(r Request) error {
	if info, err := os.Stat(r.Path); err == nil && info.IsDir() && r.Tar {
		return c.pack(r.Path, info)
	}
	file, info, err := openRegular(r.Path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	answer := Reply{Mode: info.Mode()}
	// A generated file has no true size, and may show more to the server than it does to a command.
	if isGenerated(file) {
		answer.Data, err = readAtMost(file, maxGeneratedBytes)
	} else {
		c.output.file = file
	}
	if err != nil {
		return err
	}
	return c.replies.Encode(answer)
}

func (c channel) pack(path string, info fs.FileInfo) error {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	// Once the stream has begun, the caller can no longer be told what is wrong.
	if err := archive.Check(root); err != nil {
		return err
	}
	if err := c.replies.Encode(Reply{Mode: info.Mode(), Modified: info.ModTime()}); err != nil {
		return err
	}
	output := bufio.NewWriterSize(c.output, BufferBytes)
	if err := errors.Join(archive.Pack(output, root), output.Flush()); err != nil {
		return fmt.Errorf("%w: %w", errStreamBroken, err)
	}
	return nil
}

// upload lends the server the staged file to fill.
func (c channel) upload(r Request) (Reply, error) {
	next, err := stage(r.Path)
	if err != nil {
		return Reply{}, err
	}
	defer next.discard()
	c.output.file = next.File.File
	if err := c.replies.Encode(Reply{}); err != nil {
		return Reply{}, err
	}
	if err := c.requests.Decode(&Request{}); err != nil {
		return Reply{}, err
	}
	if r.HasMode {
		next.mode = &r.Mode
	}
	answer, err := next.lockAndCommit()
	if err == nil {
		_ = os.Chtimes(next.path, time.Time{}, r.Modified) // Only its owner may.
	}
	return answer, err
}

func (c channel) unpack(r Request) (Reply, error) {
	_, err := os.Stat(r.Path)
	created := errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(r.Path, 0o777); err != nil {
		return Reply{}, err
	}
	root, err := os.OpenRoot(r.Path)
	if err != nil {
		return Reply{}, err
	}
	defer root.Close()
	if created {
		defer func() { _ = os.Chtimes(r.Path, time.Time{}, r.Modified) }()
	}
	if created && r.HasMode {
		// Others are kept out from the start, and its owner only once it is filled. Some file systems have no modes.
		_ = root.Chmod(".", r.Mode|0o700)
		defer func() { _ = root.Chmod(".", r.Mode) }()
	}
	if err := c.replies.Encode(Reply{}); err != nil {
		return Reply{}, err
	}
	if r.Contained {
		return Reply{Created: created}, archive.UnpackContained(c.input, root)
	}
	return Reply{Created: created}, archive.Unpack(c.input, root)
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, Refuse(statusConflict, "it is larger than %d MiB: use a command on it", limit>>20)
	}
	return data, err
}

// CopyAll keeps either side from using its own, smaller buffer.
func CopyAll(w io.Writer, r io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, make([]byte, BufferBytes))
}
