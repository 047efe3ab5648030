package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "worker"), os.NewFile(uintptr(pair[1]), "server")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

func (r *fileReceiver) Read(p []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	n, size, flags, _, err := r.ReadMsgUnix(p, control)
	switch {
	case errors.Is(err, io.EOF):
		return 0, io.EOF
	case err != nil:
		return 0, err
	case flags&unix.MSG_CTRUNC != 0: // This process has no descriptor to spare.
		return 0, unix.EMFILE
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	for _, message := range messages {
		descriptors, _ := unix.ParseUnixRights(&message)
		for _, descriptor := range descriptors {
			_ = r.file.Close()
			r.file = os.NewFile(uintptr(descriptor), "file")
		}
	}
	return n, err
}

// versionOf uses the time of the last change, which unlike that of modification no program can set back.
func versionOf(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%x-%x-%x", stat.Ino, stat.Size, stat.Ctim.Nano())
}
