// Package workspace reads, writes, edits and transfers the files that a command can reach.
//
// The server opens none of them. For each request it starts a worker, which is this binary under a
// command's sandbox, so the kernel decides by the same rules for both.
package workspace

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/servers/linux/sandbox"
	"github.com/saucer-mcp/saucer/internal/servers/linux/workspace/worker"
)

const (
	// maxPathBytes is Linux's PATH_MAX, less the NUL.
	maxPathBytes = 4095
	// workerGrace is how long a worker has to tidy up once the server has hung up on it.
	workerGrace = 2 * time.Second
)

// These bound the workers of a process. They are apart so that long transfers hold up no tool.
var (
	toolTurns     = make(chan struct{}, 16)
	transferTurns = make(chan struct{}, 64)
)

// Files is the files of one server.
type Files struct {
	// Start starts a program in the workspace, with the environment and the sandbox of a command.
	Start func(sandbox.Command) (*sandbox.Process, error)
	// Home is what ~ stands for.
	Home     string
	ReadOnly bool
}

// session is the server's end of one worker.
type session struct {
	path    string
	process *sandbox.Process
	stderr  *os.File
	socket  *fileReceiver
	// input has the worker's replies, and then any stream.
	input    *bufio.Reader
	requests *gob.Encoder
	replies  *gob.Decoder
	// outliveCaller keeps the end of the caller's context from ending the worker.
	outliveCaller func() bool
	turns         chan struct{}
}

// begin starts a worker on a request, and returns its first reply. Unless it fails, the caller must call end.
func (f Files) begin(ctx context.Context, turns chan struct{}, r worker.Request) (*session, worker.Reply, error) {
	if len(r.Path) > maxPathBytes || strings.ContainsRune(r.Path, 0) {
		return nil, worker.Reply{}, worker.Refuse(http.StatusBadRequest,
			"a path can have up to %d bytes, and no NUL", maxPathBytes)
	}
	if r.Path == "" {
		r.Path = "."
	}
	if r.Path == "~" || strings.HasPrefix(r.Path, "~/") {
		r.Path = f.Home + r.Path[1:]
	}
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return nil, worker.Reply{}, worker.Refuse(http.StatusServiceUnavailable,
			"the request ended while it waited behind %d others, and nothing was done: send it again", cap(turns))
	}
	s, err := f.startWorker()
	if err != nil {
		<-turns
		return nil, worker.Reply{}, err
	}
	s.path, s.turns = r.Path, turns
	s.outliveCaller = context.AfterFunc(ctx, func() { _ = s.socket.Close() })
	first, err := s.ask(r)
	if err != nil {
		s.end()
		return nil, worker.Reply{}, err
	}
	return s, first, nil
}

// call has a worker do the whole of a tool's request.
func (f Files) call(ctx context.Context, r worker.Request) (worker.Reply, error) {
	s, answer, err := f.begin(ctx, toolTurns, r)
	if err == nil {
		go s.end() // The work is done, and the reply need not wait for a process to exit.
	}
	return answer, err
}

func (f Files) startWorker() (*session, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	stderr, stderrEnd, err := os.Pipe()
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	defer stderrEnd.Close()
	command := worker.Command()
	command.Stdin, command.Stdout, command.Stderr = theirs, theirs, stderrEnd
	process, err := f.Start(command)
	if err != nil {
		_, _ = ours.Close(), stderr.Close()
		return nil, err
	}
	s := &session{process: process, stderr: stderr, socket: &fileReceiver{UnixConn: ours}}
	s.input = bufio.NewReader(s.socket)
	s.requests, s.replies = gob.NewEncoder(ours), gob.NewDecoder(s.input)
	return s, nil
}

func (s *session) ask(r worker.Request) (worker.Reply, error) {
	_ = s.requests.Encode(r) // If the worker is gone, receive says why.
	return s.receive()
}

func (s *session) receive() (worker.Reply, error) {
	var answer worker.Reply
	if s.replies.Decode(&answer) != nil {
		exit := s.hangUp()
		_ = s.stderr.SetReadDeadline(time.Now().Add(workerGrace))
		reason, _ := io.ReadAll(io.LimitReader(s.stderr, 300))
		return answer, fmt.Errorf("the work on %.300q was cut off (exit code %d, %q): check the file, and try again",
			s.path, exit.Code, strings.TrimSpace(string(reason)))
	}
	if answer.Problem != nil {
		return answer, answer.Problem
	}
	if answer.Sniff != nil {
		return s.ask(worker.Request{Type: http.DetectContentType(answer.Sniff)})
	}
	return answer, nil
}

// hangUp makes the worker drop what it has not finished.
func (s *session) hangUp() sandbox.Exit {
	_ = s.socket.Close()
	defer time.AfterFunc(workerGrace, s.process.Kill).Stop()
	return s.process.Wait()
}

func (s *session) end() {
	s.hangUp()
	_, _ = s.stderr.Close(), s.socket.file.Close()
	s.outliveCaller()
	<-s.turns
}

// fileReceiver is a socket that keeps the open file which comes with its bytes.
type fileReceiver struct {
	*net.UnixConn
	file *os.File
}

// takeFile passes the file on to the caller, who must close it.
func (r *fileReceiver) takeFile() *os.File {
	file := r.file
	r.file = nil
	return file
}
