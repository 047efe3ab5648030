package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// exitPatience is how long a child gets at each step of its shutdown.
const exitPatience = 2 * time.Second

// child is the stdio transport: a process, with all that it starts.
type child struct {
	conn   *Conn
	name   string
	family *family
	stdin  io.WriteCloser
	stderr *stderrTail
	// writing is held while a line is on its way into stdin.
	writing chan struct{}
	exited  chan struct{}
}

// exitError is a child that ended by itself.
type exitError struct{ text string }

func (e *exitError) Error() string { return e.text }

func startChild(conn *Conn, def mcpfile.Server) error {
	c := &child{
		conn:    conn,
		name:    def.Command,
		stderr:  &stderrTail{credentials: conn.opts.Credentials, log: conn.opts.Log},
		writing: make(chan struct{}, 1),
		exited:  make(chan struct{}),
	}
	conn.carrier = c // Before the child can ask for anything.
	started := make(chan error)
	conn.workers.Go(func() {
		// Linux takes the end of the thread that started a child for the death of its parent.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		cmd, stdout, err := c.start(def)
		if started <- err; err == nil {
			c.attend(cmd, stdout)
		}
	})
	if err := <-started; err != nil {
		return &fault{fmt.Errorf("cannot start %s: %w", def.Command, err), Refused}
	}
	return nil
}

func (c *child) start(def mcpfile.Server) (*exec.Cmd, *os.File, error) {
	cmd, err := command(def)
	if err != nil {
		return nil, nil, err
	}
	// With a pipe of our own, Wait cannot close it before the child's last words are read.
	stdout, childsEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer childsEnd.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childsEnd, c.stderr, exitPatience/4
	if c.conn.opts.Stderr != nil {
		cmd.Stderr = c.conn.opts.Stderr
	}
	if c.stdin, err = cmd.StdinPipe(); err == nil {
		c.family, err = startFamily(cmd)
	}
	if err != nil {
		return nil, nil, errors.Join(err, stdout.Close())
	}
	return cmd, stdout, nil
}

// attend reads the child's messages, and when it has ended, ends what it left behind.
func (c *child) attend(cmd *exec.Cmd, stdout *os.File) {
	read := make(chan struct{})
	c.conn.workers.Go(func() {
		switch err := c.read(stdout); {
		case errors.Is(err, frame.ErrTooLarge):
			c.conn.stop(&fault{ErrTooLarge, Gone})
		case errors.Is(err, budget.ErrNoRoom):
			c.conn.stop(&fault{err, Gone})
		}
		close(read)
		c.close()
	})
	_ = cmd.Wait() // ProcessState has the outcome.
	c.family.release()
	close(c.exited)
	select {
	case <-read:
	case <-time.After(exitPatience): // A process that left the family holds the pipe.
	}
	_ = stdout.Close()

	text := fmt.Sprintf("%s ended (%s)", c.name, cmd.ProcessState)
	if c.stderr.withheld.Load() {
		text += `; its stderr may quote "secret_arguments", so run it by hand to see that`
	} else if tail := c.stderr.finish(); tail != "" {
		text += fmt.Sprintf(", and its stderr ends with %q", tail)
	}
	c.conn.stop(&fault{&exitError{text}, Gone})
}

func (c *child) read(stdout io.Reader) error {
	lines, claim := frame.NewReader(stdout, MaxMessageBytes), c.conn.opts.Budget.Open()
	defer claim.Close()
	lines.Within(c.conn.life, claim)
	for ; ; claim.Settle() {
		line, err := lines.Line()
		if err != nil {
			return err
		}
		if len(line) > 0 && !c.conn.receiveAll(line, nil, claim) {
			c.salvage(line, claim)
		}
	}
}

// salvage takes a line that is no message.
func (c *child) salvage(line []byte, claim *budget.Claim) {
	if start := bytes.IndexByte(line, '{'); start > 0 {
		// A banner without a line ending runs into the next response. A request after other text is one of
		// ours, which the child has logged.
		if m, err := jsonrpc.ParseMended(line[start:]); err == nil && m.IsResponse() {
			c.conn.receive(m, nil, claim)
			return
		}
	}
	c.conn.receiveMalformed(line, nil)
	if !c.stderr.withheld.Load() {
		text := c.conn.opts.Credentials.redactor.Text(string(line))
		c.conn.opts.Log.Debug("skipped a line on stdout that is not MCP", "line", fmt.Sprintf("%.200s", text))
	}
}

// send returns when ctx ends, even if the child has stopped reading.
func (c *child) send(ctx context.Context, m jsonrpc.Message, ex *Exchange) error {
	select {
	case c.writing <- struct{}{}:
	case <-ctx.Done():
		return Ended(ctx)
	}
	if m.Method == mcp.MethodToolsCall && len(c.conn.opts.Credentials.load().entry.SecretArguments) > 0 {
		c.stderr.withheld.Store(true)
	}
	line, whole := m.Pieces().Text("\n").Join(), make(chan bool, 1)
	ex.markSent()
	// The write ends at the latest with the child, whose stdin Wait closes.
	go func() {
		n, _ := c.stdin.Write(line)
		whole <- n >= len(line)-1
		<-c.writing
	}()
	select {
	case delivered := <-whole:
		if delivered {
			return nil
		}
	case <-ctx.Done():
		if len(whole) == 0 || <-whole {
			return Ended(ctx)
		}
	}
	// No server acts on half a line. It has closed its stdin, and its exit will say why.
	if ex != nil {
		ex.sent.Store(false)
	}
	c.close()
	<-c.conn.life.Done()
	return context.Cause(c.conn.life)
}

// close asks the child to end, first by closing its stdin, and then ever less politely.
func (c *child) close() {
	for _, step := range []func(){func() { _ = c.stdin.Close() }, c.family.terminate, c.family.kill} {
		select {
		case <-c.exited:
			return
		default:
			step()
		}
		select {
		case <-c.exited:
		case <-time.After(exitPatience):
		}
	}
}
