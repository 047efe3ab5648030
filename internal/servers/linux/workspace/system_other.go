//go:build !linux

package workspace

import (
	"errors"
	"io/fs"
	"net"
	"os"
)

// No worker starts here, so nothing below socketPair is ever called.

func socketPair() (*net.UnixConn, *os.File, error) {
	return nil, nil, errors.New("files are served only on Linux: run the server in a pod, as an MCPServer")
}

func versionOf(fs.FileInfo) string { return "" }
