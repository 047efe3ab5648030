//go:build linux

package console_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

const (
	desktopToken = "the-token-of-the-desktop"
	routerToken  = "the-token-of-the-routers"
	agentToken   = "the-token-of-the-agent-0123456789"
	aliceToken   = "the-token-of-alice-0123456789abcd"

	// markup would make an element, and run, wherever it was not shown as text.
	markup = `<img id=planted src=x onerror="window.planted=1">`

	screenWidth, screenHeight = 1024, 640
)

const configFile = `
Desk:
  default:
    action:
      - {namespace: Desktop, type: http, url: "http://%s/mcp", auth: ` + desktopToken + `, connect_timeout: 60s}
'agent` + markup + `':
  default:
    action:
      - {namespace: 'server` + markup + `', unavailable: 'cause` + markup + `'}
`

const policyFile = `
callers:
  - {name: agent, token: ` + agentToken + `}
  - {name: alice, token: ` + aliceToken + `}
console: {takeOver: [alice]}
rules:
  - when: 'tool == "execute_command" && arguments.command.contains("deploy")'
    action: Ask
    approvers: [alice]
`

// site is a desktop with two routers. The console shows the first, which has callers and rules.
type site struct {
	machine
	display           display
	workspace, config string
	desktop           process
	router, other     process
	routerAddress     string
	console           *console
}

func startSite() *site {
	GinkgoHelper()
	s := &site{machine: newMachine(), workspace: GinkgoT().TempDir()}
	s.desktop = s.start(desktopToken, "serve", "desktop", "--port", "0", "--shell", "--workspace", s.workspace,
		"--virtual", fmt.Sprintf("%dx%d", screenWidth, screenHeight), "--allow", "mousepad --disable-server")
	s.config = s.write("secret/mcp.yaml", fmt.Sprintf(configFile, s.desktop.address()))
	s.display = openDisplay(s.desktop.logged(`display=(\S+) xauthority=(\S+)`))
	s.routerAddress = "127.0.0.1:0"
	s.startRouter()
	DeferCleanup(func() { s.router.stop() })
	s.other = s.start(routerToken, "router", "--config", s.config, "--listen", "127.0.0.1:0", "--state-dir", "other")
	s.console = s.startConsole(aliceToken, "--url", "http://"+s.routerAddress)
	return s
}

func (s *site) startRouter() {
	GinkgoHelper()
	policy := s.write("secret/policy.yaml", policyFile)
	s.router = s.spawn(routerToken, "router", "--config", s.config, "--policy", policy, "--listen", s.routerAddress)
	s.routerAddress = s.router.address()
}

// agent starts a command at the router that the console shows.
func (s *site) agent(args ...string) process {
	GinkgoHelper()
	return s.exec(agentToken, s.routerAddress, args)
}

// otherAgent starts one at the other router.
func (s *site) otherAgent(args ...string) process {
	GinkgoHelper()
	return s.exec(routerToken, s.other.address(), args)
}

func (s *site) exec(token, address string, args []string) process {
	GinkgoHelper()
	return s.start(token, slices.Concat([]string{"exec", "--url", "http://" + address, "--agent", "Desk"}, args)...)
}

func (s *site) file(name string) func() (string, error) {
	return func() (string, error) {
		content, err := os.ReadFile(filepath.Join(s.workspace, name))
		return string(content), err
	}
}

// takeovers returns the audit lines of those that have ended.
func (p process) takeovers() []gjson.Result {
	var lines []gjson.Result
	for line := range strings.Lines(p.log()) {
		if gjson.Valid(line) && gjson.Get(line, "tool").String() == "takeover" {
			lines = append(lines, gjson.Parse(line))
		}
	}
	return lines
}

// console is a run of "saucer console".
type console struct {
	process
	used int
}

func (s *site) startConsole(token string, args ...string) *console {
	GinkgoHelper()
	return &console{process: s.start(token, append([]string{"console", "--no-browser"}, args...)...)}
}

var linkLine = regexp.MustCompile(`http://\S+/#key=\S+\n`)

// link returns one that has not been used, for which it presses Enter from the second time on.
func (c *console) link() string {
	GinkgoHelper()
	if c.used > 0 {
		Expect(io.WriteString(c.input, "\n")).To(Equal(1))
	}
	c.used++
	links := func() []string { return linkLine.FindAllString(string(c.Out.Contents()), -1) }
	Eventually(links).Should(HaveLen(c.used))
	return strings.TrimSpace(links()[c.used-1])
}
