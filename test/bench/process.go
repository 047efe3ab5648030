package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// process is a process id. Of one that is unknown, or gone, every figure is NaN.
type process int32

// memory returns a line of the kernel's status, in MiB.
func (p process) memory(name string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p))
	_, rest, _ := strings.Cut(string(status), name+":")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return math.NaN()
	}
	return kib / 1024
}

// cpu returns the seconds that the process has spent in user and kernel mode.
func (p process) cpu() float64 {
	// This is how Linux numbers the clock of clock_getcpuclockid. The ticks in /proc are too coarse for a short round.
	clock := ^int32(p)<<3 | 2
	var spent unix.Timespec
	if p == 0 || unix.ClockGettime(clock, &spent) != nil {
		return math.NaN()
	}
	return time.Duration(spent.Nano()).Seconds()
}
