package sandbox

import (
	"bufio"
	"encoding/binary"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// linger is how long the watchdog and the rulesets are kept for another command.
	linger = time.Minute
	// forgetProcess stands in a timeout's place once a process has ended.
	forgetProcess time.Duration = -1
)

var (
	watchdogFunction = NewFunction("watchdog", runWatchdog)
	watchdog         watchdogLink
)

// notice tells the watchdog of a process. It travels as it is in memory, since a script cannot format a number.
type notice struct {
	PID     uint32
	_       uint32
	Timeout time.Duration
}

// runWatchdog kills the read-only programs of a server that is frozen or dead. The signal for a
// parent's death is not enough, since a program can turn it off.
func runWatchdog([]string) int {
	if ProtectSelf() != nil {
		return 1
	}
	timers := map[int]*time.Timer{}
	notices := bufio.NewReader(unhurried{os.Stdin})
	for next := new(notice); binary.Read(notices, binary.NativeEndian, next) == nil; {
		pid, timeout := int(next.PID), next.Timeout
		if pid <= 1 {
			continue
		}
		if timer := timers[pid]; timer != nil {
			timer.Stop()
		}
		timers[pid] = nil
		switch {
		case timeout == forgetProcess:
			delete(timers, pid)
		case timeout > 0:
			timers[pid] = time.AfterFunc(timeout, func() { _ = unix.Kill(pid, unix.SIGKILL) })
		}
	}
	for pid := range timers {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	return 0
}

// unhurried lets notices gather, so that a run of short commands does not wake the watchdog for each.
type unhurried struct{ file *os.File }

func (u unhurried) Read(buffer []byte) (int, error) {
	time.Sleep(20 * time.Millisecond)
	return u.file.Read(buffer)
}

// watchdogLink starts the watchdog when it is needed, and ends it when it has been idle.
type watchdogLink struct {
	mutex   sync.Mutex
	process *os.Process
	input   *os.File
	// guarded holds each process's deadline, or the zero time.
	guarded map[int]time.Time
	idle    *time.Timer
}

// introduce makes a new process report to the watchdog by itself, since this one may die or freeze as soon as that
// runs. Call done after the spawn, and then guard.
//
//nolint:gosec // A descriptor.
func (w *watchdogLink) introduce(s *script, timeout time.Duration) (done func()) {
	socket, err := w.borrowSocket()
	if err != nil {
		return func() {} // guard tries again, and warns.
	}
	const purpose = "report to the watchdog"
	report := &notice{Timeout: timeout}
	s.add(purpose, unix.SYS_GETPID).result = &report.PID
	send := s.add(purpose, unix.SYS_SENDTO, uintptr(socket), address(s, report), unsafe.Sizeof(*report), unix.MSG_NOSIGNAL)
	send.optional = true
	return func() { _ = unix.Close(socket) }
}

// borrowSocket returns a copy, whose number cannot become another file's when the watchdog is replaced.
func (w *watchdogLink) borrowSocket() (socket int, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.guarded == nil {
		w.guarded, w.idle = map[int]time.Time{}, time.AfterFunc(linger, w.endIfIdle)
	}
	w.idle.Reset(linger)
	if w.input == nil {
		if err := w.start(); err != nil {
			return 0, err
		}
	}
	return unix.FcntlInt(w.input.Fd(), unix.F_DUPFD_CLOEXEC, 0)
}

func (w *watchdogLink) guard(pid int, timeout time.Duration) (forget func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.guarded[pid] = time.Time{}
	if timeout > 0 {
		w.guarded[pid] = time.Now().Add(timeout)
	}
	w.tell(pid, timeout)
	return func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		delete(w.guarded, pid)
		w.tell(pid, forgetProcess)
		w.idle.Reset(linger)
	}
}

// tell replaces a watchdog that does not listen.
func (w *watchdogLink) tell(pid int, timeout time.Duration) {
	if w.input != nil && w.write(pid, timeout) == nil {
		return
	}
	w.end()
	if err := w.start(); err != nil {
		slog.Warn("no watchdog will end read-only commands if this process freezes", "reason", err)
		return
	}
	for pid, deadline := range w.guarded {
		var left time.Duration
		if !deadline.IsZero() {
			left = max(time.Until(deadline), time.Nanosecond)
		}
		_ = w.write(pid, left) // The next message tries again.
	}
}

func (w *watchdogLink) write(pid int, timeout time.Duration) error {
	_ = w.input.SetWriteDeadline(time.Now().Add(killPatience))
	return binary.Write(w.input, binary.NativeEndian, notice{PID: uint32(pid), Timeout: timeout}) //nolint:gosec // An id.
}

func (w *watchdogLink) start() error {
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	command := watchdogFunction.Command()
	cmd := exec.Cmd{Path: command.Path, Args: command.Args, Env: []string{}, Dir: "/", Stdin: theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		_ = ours.Close()
		return err
	}
	w.process, w.input = cmd.Process, ours
	go func() { _ = cmd.Wait() }()
	return nil
}

func (w *watchdogLink) endIfIdle() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.guarded) == 0 {
		w.end()
	}
}

// end kills first, or the watchdog would take the closed socket for this process's death.
func (w *watchdogLink) end() {
	if w.input != nil {
		_, _ = w.process.Kill(), w.input.Close()
		w.process, w.input = nil, nil
	}
}
