package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Start starts a program, which lives with all its descendants until Kill or the end of this process.
// One that cannot be executed ends with the code 126, and says why on its standard error.
func Start(policy Policy, command Command) (*Process, error) {
	process, err := start(policy, command)
	if err != nil {
		if cause, ok := errors.AsType[syscall.Errno](err); ok {
			err = cause // the rest names our own binary, not the program
		}
		return nil, fmt.Errorf("start %s in %s: %w", command.Path, command.Dir, err)
	}
	return process, nil
}

func start(policy Policy, command Command) (*Process, error) {
	rules, err := rulesets.get(policy, command.Path)
	if err != nil {
		return nil, err
	}
	if policy.ReadOnly || command.Path == self {
		return startLone(policy, command, rules)
	}
	defer rulesets.put(rules)
	return startSupervised(command, rules)
}

func startSupervised(command Command, rules *ruleset) (*Process, error) {
	o := order{Mark: newMark(), Timeout: command.Timeout, Terminal: command.Terminal, Detach: command.Detach}
	if rules != nil {
		o.Landlock, o.Own = true, rules.own
	}
	encoded, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Args = slices.Concat([]string{supervisorName, string(encoded), command.Path}, command.Args)
	cmd.Env = append([]string{}, command.Env...) // never nil, which would pass on our own
	cmd.Dir = command.Dir
	// What kills this process's group must spare the supervisor.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if command.Stdin != nil {
		cmd.Stdin = command.Stdin
	}
	if command.Stdout != nil {
		cmd.Stdout = command.Stdout
	}
	if command.Stderr != nil {
		cmd.Stderr = command.Stderr
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{theirs}
	if rules != nil {
		cmd.ExtraFiles = append(cmd.ExtraFiles, rules.file)
	}
	kills := memory.kills()
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	process := newProcess(func() {
		_, _ = ours.Write([]byte{0})
		_ = cmd.Process.Signal(unix.SIGCONT)
	})
	process.supervisor = cmd.Process.Pid
	running.add(process, tracked{root: cmd.Process.Pid})
	go follow(process, cmd, ours, o.Mark, kills)
	return process, nil
}

// socketPair returns the ends of a connection to a child.
func socketPair() (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	_ = unix.SetNonblock(pair[0], true) // so that waiting takes no thread
	//nolint:gosec // Descriptors.
	return os.NewFile(uintptr(pair[0]), "child"), os.NewFile(uintptr(pair[1]), "server"), nil
}

// follow kills what a supervisor leaves behind if it dies early, as when memory runs out.
func follow(process *Process, cmd *exec.Cmd, socket *os.File, m mark, kills int64) {
	defer close(process.gone)
	defer running.remove(process)
	defer socket.Close()
	var last report
	reports := json.NewDecoder(socket)
	for !last.Ended {
		if reports.Decode(&last) != nil {
			break
		}
	}
	if last.Ended {
		process.end(memory.explain(Exit{Code: last.ExitCode, Killed: last.Killed}, kills))
	} else if last.PID > 1 {
		killSession(last.PID)
	}
	if cmd.Wait() != nil {
		m.killAll()
	}
	if !last.Ended {
		status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
		exit := memory.explain(Exit{Code: exitCode(status)}, kills)
		exit.Killed = status.Signaled()
		process.end(exit)
	}
}
