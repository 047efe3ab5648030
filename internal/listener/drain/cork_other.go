//go:build !linux

package drain

import "net"

func setCork(*net.TCPConn, int) {}
