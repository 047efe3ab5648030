package drain

import (
	"net"

	"golang.org/x/sys/unix"
)

// setCork fails only on a socket that is closed.
func setCork(socket *net.TCPConn, value int) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_CORK, value) })
	}
}
