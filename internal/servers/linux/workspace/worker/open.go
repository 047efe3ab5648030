package worker

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer/archive"
)

// eventPatience bounds the reading of a file that waits for events, as some in /proc do.
const eventPatience = 10 * time.Second

// openRegular opens only a regular file. Merely to open a device can disturb it, and a FIFO would block.
func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err := requireRegular(info, err); err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err = file.Stat()
	if err := requireRegular(info, err); err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	if isGenerated(file) {
		_ = file.SetReadDeadline(time.Now().Add(eventPatience))
	}
	return file, info, nil
}

func requireRegular(info fs.FileInfo, err error) error {
	if err != nil {
		return err
	}
	kind := "a device"
	switch info.Mode().Type() {
	case 0:
		return nil
	case fs.ModeDir:
		return errDirectory()
	case fs.ModeNamedPipe:
		kind = "a FIFO"
	case fs.ModeSocket:
		kind = "a socket"
	}
	return Refuse(statusConflict, "it is %s, not a file: use a command on it", kind)
}

func errDirectory() error {
	return Refuse(statusConflict, "%s name a file in it, list it with ls, or transfer it as tar", archive.IsDirectory)
}
