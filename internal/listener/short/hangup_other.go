//go:build !linux

package short

import "net"

// lookDelay is nothing here, since only reading shows that a client has left before its handler began.
const lookDelay = 0

// HasHungUp is false, since this system is not asked.
func HasHungUp(*net.TCPConn) bool { return false }
