package short

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// lookDelay is how long a handler may run before its connection is watched for a hang-up.
const lookDelay = 20 * time.Millisecond

// HasHungUp reports whether the peer has ended its side, even if some of its bytes are unread.
func HasHungUp(socket *net.TCPConn) (gone bool) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	// A socket that cannot be asked has been closed here, which ends its request too.
	_ = raw.Control(func(fd uintptr) {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
		gone = err == nil && ready > 0
	})
	return gone
}
