// Package gcdelay puts off the first garbage collection of a program that imports it. The libraries' initialisation
// alone allocates enough to start one, which a command that ends within milliseconds has no use for.
//
// It imports little, so that Go initialises it before those libraries.
package gcdelay

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// firstPercent has the first collection at 16 MiB, where Go's default has it at 4.
const firstPercent = 400

var end = begin()

// End gives Go's own pacing back, as the first collection does too. Call it before choosing another.
func End() { end() }

func begin() (end func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	usual := debug.SetGCPercent(firstPercent)
	end = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
	// This is garbage at once. Its pointer keeps it from sharing a block with other small objects.
	runtime.AddCleanup(new(*byte), func(end func()) { end() }, end)
	return end
}
