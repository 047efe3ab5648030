package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// path is that of a file in the workspace.
func (l *lab) path(name string) string { return filepath.Join(l.dir, "workspace", name) }

func (l *lab) tokenFile() string { return filepath.Join(l.dir, "home", "token") }

func (l *lab) command(ctx context.Context, env, words []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	// LibreOffice's profile and the servers' state are not to be the user's.
	home := filepath.Join(l.dir, "home")
	path := l.bin + string(filepath.ListSeparator) + os.Getenv("PATH")
	cmd.Env = append([]string{"PATH=" + path, "HOME=" + home, "LANG=C.UTF-8"}, env...)
	cmd.Dir = l.path("")
	return cmd
}

// build returns the program of one of the module's packages.
func (l *lab) build(ctx context.Context, directory string) (string, error) {
	program := filepath.Join(l.dir, filepath.Base(directory))
	build := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/saucer-mcp/saucer/"+directory)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w: %s", directory, err, out)
	}
	return program, nil
}

func (l *lab) output(ctx context.Context, env []string, words ...string) ([]byte, error) {
	cmd := l.command(ctx, env, words)
	out, err := cmd.Output()
	if err == nil {
		l.lastCPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %w: %.600s%.600s", words[0], err, exit.Stderr, out)
	}
	return out, err
}

func (l *lab) spawn(words ...string) (io.Writer, *bufio.Reader, error) {
	cmd := l.command(l.life, nil, words)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	log, err := os.OpenFile(filepath.Join(l.dir, "lab.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	cmd.Stderr = log
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, nil, err
	}
	l.running = append(l.running, cmd)
	return in, bufio.NewReaderSize(out, 64*kib), nil
}

// said starts a process, and returns its first line.
func (l *lab) said(words ...string) (string, error) {
	_, out, err := l.spawn(words...)
	if err != nil {
		return "", err
	}
	line, err := out.ReadString('\n')
	return strings.TrimSpace(line), err
}
