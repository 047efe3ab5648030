//go:build linux

// Package console_test uses the console as a person does: in Chromium, against real routers and a real desktop.
package console_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

// patience is for a loaded machine. Nothing waits for it to pass.
const patience = time.Minute

func TestConsole(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Console in Chromium")
}

// machine is a home with the saucer binary, and without the developer's environment.
type machine struct{ saucer, home, browser string }

func newMachine() machine {
	GinkgoHelper()
	saucer, err := gexec.BuildWithEnvironment("github.com/saucer-mcp/saucer/cmd/saucer", []string{"CGO_ENABLED=0"})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(gexec.CleanupBuildArtifacts)
	return machine{saucer: saucer, home: GinkgoT().TempDir()}
}

func (m machine) write(name, content string) string {
	GinkgoHelper()
	path := filepath.Join(m.home, name)
	Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

// process is a run of saucer.
type process struct {
	*gexec.Session
	input io.Writer
}

// spawn leaves it to its caller to stop the process.
func (m machine) spawn(token string, args ...string) process {
	GinkgoHelper()
	cmd := exec.Command(m.saucer, args...)
	cmd.Dir = m.home
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.home, "LANG=C.UTF-8", "SAUCER_TOKEN=" + token}
	cmd.Env = append(cmd.Env, "BROWSER="+m.browser)
	input, err := cmd.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	return process{Session: session, input: input}
}

func (m machine) start(token string, args ...string) process {
	GinkgoHelper()
	p := m.spawn(token, args...)
	DeferCleanup(p.stop)
	return p
}

func (p process) stop() { p.Terminate().Wait() }

func (p process) log() string { return string(p.Err.Contents()) }

// logged waits for a line of the log, and returns the pattern's groups.
func (p process) logged(pattern string) []string {
	GinkgoHelper()
	Eventually(func() string {
		if p.ExitCode() != -1 {
			StopTrying("saucer has exited: " + p.log()).Now()
		}
		return p.log()
	}).Should(MatchRegexp(pattern))
	return regexp.MustCompile(pattern).FindStringSubmatch(p.log())[1:]
}

func (p process) address() string {
	GinkgoHelper()
	return p.logged(`address=(127\.0\.0\.1:[1-9]\d*)\D`)[0]
}

// succeeds waits for the end, and returns the output.
func (p process) succeeds() string {
	GinkgoHelper()
	Expect(p.Wait().ExitCode()).To(BeZero(), p.log())
	return string(p.Out.Contents())
}
