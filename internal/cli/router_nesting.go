package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
)

// A file that lists its own router would start routers without end, each with all of the other servers.

// refuseNesting fails where this process runs under a router that serves the same file.
func refuseNesting(config string) error {
	above := strings.Split(os.Getenv(client.RoutersAbove), "\n")
	if slices.ContainsFunc(above, func(other string) bool { return sameFile(config, other) }) || hasTwinAbove(config) {
		return usageErrorf("%s lists its own router, which would start without end: "+
			"disable that entry, or keep the other servers in a file of their own", config)
	}
	return nil
}

// announceFile tells the programs that this process starts which file it serves.
func announceFile(config string) error {
	path, err := filepath.Abs(config)
	if err == nil {
		err = os.Setenv(client.RoutersAbove, strings.TrimPrefix(os.Getenv(client.RoutersAbove)+"\n"+path, "\n"))
	}
	if err != nil {
		return fmt.Errorf("name %s to its servers: %w", config, err)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// hasTwinAbove sees past a wrapper that clears the environment. It looks among this process's ancestors for one
// with the same command line and file, and finds none where there is no /proc.
func hasTwinAbove(config string) bool {
	own := strings.Join(os.Args, "\x00") + "\x00"
	for pid := os.Getppid(); pid > 0; {
		dir := fmt.Sprintf("/proc/%d/", pid)
		line, _ := os.ReadFile(dir + "cmdline") //nolint:gosec // The path is made of a number.
		if string(line) == own && (filepath.IsAbs(config) || sameFile(config, dir+"cwd/"+config)) {
			return true
		}
		status, _ := os.ReadFile(dir + "status") //nolint:gosec // The path is made of a number.
		_, parent, _ := strings.Cut(string(status), "\nPPid:")
		if _, err := fmt.Sscan(parent, &pid); err != nil {
			break
		}
	}
	return false
}
