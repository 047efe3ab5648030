package sandbox

import (
	"io"
	"os"
	"runtime"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

// This needs neither Landlock nor seccomp, so an emulator can run it for the other architecture.
var _ = DescribeTable("A script", func(optional bool, output string, code int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	readEnd, writeEnd, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(readEnd.Close)
	var s script
	copied := s.add("copy", unix.SYS_DUP, writeEnd.Fd())
	copied.into(s.add("redirect", unix.SYS_DUP3, 0, 1), 0)
	s.add("write", unix.SYS_WRITE, 1, s.text("a"), 1)
	s.add("fail", unix.SYS_CHDIR, s.text("")).optional = optional
	s.resetSignals()
	Expect(s.exec("/bin/sh", []string{"sh", "-c", "echo $B; exit 3"}, []string{"B=b"}, execKey{})).To(Succeed())
	pid, _ := s.spawn()
	Expect(pid).To(BeNumerically(">", 1))
	Expect(writeEnd.Close()).To(Succeed())
	Expect(io.ReadAll(readEnd)).To(BeEquivalentTo(output))
	Expect(exitCode(reap(pid))).To(Equal(code))
},
	Entry("goes on after an optional step has failed", true, "ab\n", 3),
	Entry("ends at any other failure", false, "a", cannotExecute),
)

var _ = It("The watchdog ends a program on time though its server says nothing after the start", func() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var s script
	var link watchdogLink
	DeferCleanup(link.endIfIdle)
	done := link.introduce(&s, time.Millisecond)
	s.resetSignals()
	Expect(s.exec("/bin/sh", []string{"sh", "-c", "exec sleep 60"}, nil, execKey{})).To(Succeed())
	pid, err := s.spawn()
	done()
	Expect(err).NotTo(HaveOccurred())
	Expect(exitCode(reap(pid))).To(Equal(killedCode))
})
