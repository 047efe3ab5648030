package worker

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxAttributeBytes is Linux's limit on one extended attribute, and on the list of their names.
const maxAttributeBytes = 64 << 10

func (s *fileSender) Write(p []byte) (int, error) {
	if s.file == nil {
		return os.Stdout.Write(p)
	}
	rights := unix.UnixRights(int(s.file.Fd()))
	s.file = nil
	if err := unix.Sendmsg(unix.Stdout, p[:1], rights, nil, 0); err != nil {
		return 0, err
	}
	n, err := os.Stdout.Write(p[1:])
	return n + 1, err
}

// isGenerated reports whether the kernel makes up the file's content as it is read.
func isGenerated(file *os.File) bool {
	var system unix.Statfs_t
	raw, err := file.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { err = unix.Fstatfs(int(fd), &system) })
	}
	switch uint32(system.Type) {
	case unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC,
		unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC, unix.SECURITYFS_MAGIC:
		return true
	}
	// Such file systems have no blocks, as lxcfs shows in the place of /proc/meminfo.
	info, statErr := file.Stat()
	return err != nil || statErr != nil || system.Blocks == 0 && info.Size() == 0
}

func duplicate(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// tryLock is true also on a file system that has no locks.
func tryLock(file *os.File) bool {
	return !errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// copyOwner reports whether it could give file both the owner and the group.
func copyOwner(file *os.File, from fs.FileInfo) bool {
	stat := from.Sys().(*syscall.Stat_t)
	groupErr := file.Chown(-1, int(stat.Gid))
	return file.Chown(int(stat.Uid), -1) == nil && groupErr == nil
}

// copyAttributes copies those that it may. Among them is the access list, without which the mode
// would give the file's group the rights of all that the list names.
func copyAttributes(file, from *os.File) {
	buffer := make([]byte, maxAttributeBytes)
	size, err := unix.Flistxattr(int(from.Fd()), buffer)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		size, err := unix.Fgetxattr(int(from.Fd()), name, buffer)
		// Any write takes a program's capabilities away.
		if err == nil && name != "security.capability" {
			_ = unix.Fsetxattr(int(file.Fd()), name, buffer[:size], 0)
		}
	}
}

func isOwn(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
