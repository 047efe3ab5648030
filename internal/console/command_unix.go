//go:build unix

package console

import (
	"os/signal"
	"syscall"
)

// readInBackground makes a background job's read of its terminal fail, where it would stop the process.
func readInBackground() { signal.Ignore(syscall.SIGTTIN) }
