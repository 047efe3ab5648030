package console

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// comesFrom reports whether a request's connection was opened by that user, or by root, who can read the console's
// memory anyway. It is also true on a system that does not list its connections, as only Linux does.
func comesFrom(r *http.Request, user int) bool {
	sockets := tcpSockets()
	if len(sockets) == 0 {
		return true
	}
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	own, known := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if err != nil || !known {
		return false
	}
	from, to := spellings(peer), spellings(own.AddrPort())
	return slices.ContainsFunc(sockets, func(s tcpSocket) bool {
		return slices.Contains(from, s.local) && slices.Contains(to, s.remote) && (s.user == user || s.user == 0)
	})
}

// tcpSocket is a row of /proc/net/tcp or tcp6.
type tcpSocket struct {
	local, remote string
	user          int
}

func tcpSockets() (sockets []tcpSocket) {
	for _, file := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(file) //nolint:gosec // The names are fixed. A missing table has no rows.
		for row := range strings.Lines(string(table)) {
			columns := strings.Fields(row)
			if len(columns) < 8 {
				continue
			}
			if user, err := strconv.Atoi(columns[7]); err == nil {
				sockets = append(sockets, tcpSocket{local: columns[1], remote: columns[2], user: user})
			}
		}
	}
	return sockets
}

// spellings returns an address as those tables have it. An IPv4 address may be in either.
func spellings(address netip.AddrPort) (all []string) {
	long := address.Addr().As16()
	for _, ip := range [][]byte{address.Addr().Unmap().AsSlice(), long[:]} {
		var text strings.Builder
		for word := range slices.Chunk(ip, 4) {
			fmt.Fprintf(&text, "%08X", binary.NativeEndian.Uint32(word))
		}
		all = append(all, fmt.Sprintf("%s:%04X", text.String(), address.Port()))
	}
	return all
}
