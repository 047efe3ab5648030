// Package sandbox runs a program under limits that the Linux kernel enforces.
//
// A new process confines itself with a prepared list of system calls, and then becomes the program. A
// read-only program or a Function is a child of the caller. Any other has a supervisor, which is the caller's
// binary started again: this package's init recognises that by argv[0].
package sandbox

import (
	"os"
	"time"
)

// Policy is what a program may do.
type Policy struct {
	// ReadOnly forbids every change, and starting any process or other program.
	ReadOnly bool
	// Hidden holds absolute paths whose contents can be neither read nor changed, also through a
	// symbolic link. No new hard link can be made to them, but one that exists is a file of its own.
	Hidden []string
	// HideSiblings hides the command lines of the other servers that a router has started. The
	// program then cannot read about any process that starts after it, its own children included.
	HideSiblings bool
	// Homes are directories whose dot files and dot directories a ReadOnly program cannot read.
	// With the reach Network it can read nothing in them.
	Homes []string
	// Reach is what a ReadOnly program may read and where it may send it.
	Reach Reach
	// Readable holds absolute paths that are exempt from Homes and Reach, but not from Hidden.
	Readable []string
	// NamesOnly tells that a ReadOnly program opens none of the user's files and no temporary one, and so needs
	// no rules for them. The kernel copies every rule at each start, and each file beside a hidden path has one.
	NamesOnly bool
	// WithoutLandlock leaves out Landlock, for a kernel that lacks it. Nothing can be hidden then,
	// and ReadOnly also forbids writing to /dev/null and to temporary files.
	WithoutLandlock bool
}

// Reach keeps files and the network apart.
type Reach int

const (
	// Files lets a program read files, and closes the network.
	Files Reach = iota
	// Network lets a program use the network, and read only the system's own files.
	Network
	// FilesAndNetwork is for a program that something else confines.
	FilesAndNetwork
)

// Command is a program to run.
type Command struct {
	Path string
	Args []string // with the program's name first
	Env  []string
	Dir  string
	// Stdin, Stdout and Stderr are /dev/null unless set. The caller may close them once Start has returned.
	Stdin, Stdout, Stderr *os.File
	// Terminal tells that Stdin is a PTY's slave, which becomes the program's controlling terminal.
	Terminal bool
	// Timeout, unless 0, is when the program is killed with all its descendants if it still runs.
	// That holds even while this process is frozen.
	Timeout time.Duration
	// Detach lets what the program has left in the background outlive this process.
	Detach bool
	// MaxOutput is how many bytes Run keeps of each stream.
	MaxOutput int
}

// Exit is how a program ended.
type Exit struct {
	// Code is 128 plus the signal's number for a program that a signal ended, as in a shell.
	Code int
	// Killed tells that Kill, the timeout or the loss of its supervisor ended the program.
	Killed bool
	// OutOfMemory tells that the program, or a process that it started, was killed for lack of memory.
	OutOfMemory bool
}

// Outcome is how a program ended, and what it wrote.
type Outcome struct {
	// ExitCode is 128 plus the signal's number for a program that a signal ended, as in a shell.
	ExitCode int
	// Killed tells that the context ended first.
	Killed bool
	// OutOfMemory is as in Exit.
	OutOfMemory    bool
	Stdout, Stderr Output
}

// Output is a stream, or the start and the end of a long one.
type Output struct {
	Kept []byte
	// Dropped counts the bytes that are missing before Kept[Gap].
	Dropped int64
	Gap     int
}
