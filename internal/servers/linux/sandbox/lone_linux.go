package sandbox

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	scratchPrefix  = "saucer-command-"
	enterDirectory = "enter the directory"
)

// loneProgram is a child of this process: a read-only program or a Function. It starts no other, so it
// needs no supervisor.
type loneProgram struct {
	rules   *ruleset
	scratch string

	mutex sync.Mutex
	// pid is 0 once the id may be another process's.
	pid    int
	killed bool
}

func startLone(policy Policy, command Command, rules *ruleset) (*Process, error) {
	p := &loneProgram{rules: rules}
	process, started := newProcess(p.kill), make(chan error)
	go func() {
		// The program dies with the thread that started it, so no other goroutine may end that.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		kills := memory.kills()
		if err := p.start(policy, command); err != nil {
			p.cleanUp()
			started <- err
			return
		}
		running.add(process, tracked{root: p.pid, alone: true})
		forget := watchdog.guard(p.pid, command.Timeout)
		started <- nil
		exit := p.wait(command.Timeout, forget)
		running.remove(process)
		p.cleanUp()
		process.end(memory.explain(exit, kills))
		close(process.gone)
	}()
	return process, <-started
}

func (p *loneProgram) start(policy Policy, command Command) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	stdin, stdout, stderr := cmp.Or(command.Stdin, null), cmp.Or(command.Stdout, null), cmp.Or(command.Stderr, null)
	defer runtime.KeepAlive(command)

	var s script
	defer watchdog.introduce(&s, command.Timeout)()
	s.begin([3]uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()}, command.Terminal)
	if _, err := syscall.ByteSliceFromString(command.Dir); err != nil {
		return err
	}
	s.add(enterDirectory, unix.SYS_CHDIR, s.text(cmp.Or(command.Dir, ".")))
	environment := exec.Cmd{Env: append([]string{}, command.Env...)} // never nil, which would pass on our own
	if p.rules != nil {
		if err := p.makeScratch(); err != nil {
			return err
		}
		if p.scratch != "" {
			environment.Env = append(environment.Env, "TMPDIR="+p.scratch)
		}
		s.restrictFiles(p.rules.file.Fd(), p.rules.own)
	}
	s.limit("turn off core files", unix.RLIMIT_CORE, 0)
	if err := s.dropCapabilities(policy.ReadOnly); err != nil {
		return err
	}
	var key execKey
	if policy.ReadOnly {
		if key, err = s.filterCalls(policy); err != nil {
			return err
		}
	}
	// Environ leaves the last of the variables that have one name.
	if err := s.exec(command.Path, command.Args, environment.Environ(), key); err != nil {
		return err
	}

	p.pid, err = s.spawn()
	failure, exited := errors.AsType[stepError](err)
	switch {
	case !exited:
		return err
	case failure.purpose == enterDirectory, failure.errno == unix.E2BIG:
		forget := watchdog.guard(p.pid, 0)
		forget() // It has reported to the watchdog, and its id is about to be free.
		reap(p.pid)
		return failure.errno
	}
	explainFailure(stderr, command.Path, failure)
	return nil
}

func (p *loneProgram) makeScratch() error {
	if recipe := p.rules.recipe; recipe.NamesOnly || !recipe.ReadOnly {
		return nil
	}
	dir, err := os.MkdirTemp("", scratchPrefix)
	if err != nil {
		return nil //nolint:nilerr // Few programs need it, so they all still run where no directory is writable.
	}
	p.scratch = dir
	return p.rules.grant(dir, allRights)
}

func (p *loneProgram) kill() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.pid != 0 {
		p.killed = true
		_ = unix.Kill(p.pid, unix.SIGKILL)
	}
}

// wait calls forget while the process's id is still its own.
func (p *loneProgram) wait(timeout time.Duration, forget func()) Exit {
	pid, deadline := p.pid, time.Now().Add(timeout)
	if timeout > 0 {
		defer time.AfterFunc(timeout, p.kill).Stop()
	}
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	forget()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.pid = 0
	code := exitCode(reap(pid))
	expired := timeout > 0 && time.Now().After(deadline)
	return Exit{Code: code, Killed: code == killedCode && (p.killed || expired)}
}

// cleanUp passes the ruleset on only once the scratch directory, which it grants, is gone.
func (p *loneProgram) cleanUp() {
	if p.scratch != "" && unix.Rmdir(p.scratch) != nil && os.RemoveAll(p.scratch) != nil {
		p.rules.spoiled = true
	}
	rulesets.put(p.rules)
}

func reap(pid int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}
