//go:build !linux && !windows

package reload

import (
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// writers asks lsof whether a file is open for writing. Without cgo, macOS has no other way to tell.
type writers struct{}

var (
	openAtAll    = lazy.Regexp(`(?m)^p`)
	openForWrite = lazy.Regexp(`(?m)^a[wu]`)
)

func (*writers) of(path string, info os.FileInfo) writing {
	// lsof looks at every process, which is too slow for each start.
	if time.Since(info.ModTime()) > time.Hour {
		return unknown
	}
	// lsof exits with 1 both for a file that nobody has open and for a fault. Ours shows that it works.
	ours, err := os.Open(path)
	if err != nil {
		return finished // Reading it will give the cause.
	}
	defer func() { _ = ours.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), slowWriter)
	defer cancel()
	fields, _ := exec.CommandContext(ctx, "/usr/sbin/lsof", "-w", "-F", "a", "--", path).Output()
	switch {
	case openForWrite.Match(fields):
		return underWay
	case openAtAll.Match(fields):
		return finished
	}
	return unknown
}

func (*writers) catchUp() {}
func (*writers) close()   {}
