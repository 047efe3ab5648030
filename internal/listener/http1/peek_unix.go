//go:build unix

package http1

import (
	"errors"
	"syscall"
)

const canPeek = true

// hungUp looks at what is left to read on a non-blocking socket.
func hungUp(fd uintptr, noWordDue bool) bool {
	n, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	if err != nil {
		return !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR)
	}
	return n == 0 || noWordDue
}
