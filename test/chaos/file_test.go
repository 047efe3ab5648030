//go:build chaos

package chaos

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/gomega"
)

// Where an entry has a credential besides its token.
const (
	keyHeader   = "X-Api-Key"
	keyVariable = "SERVICE_API_KEY"
)

// credential has characters that URLs and JSON escape.
func credential(use, server string, version int) string {
	return fmt.Sprintf("%s/%s+%s&%d=", use, Planted, server, version)
}

func tokenFile(dir, server string) string { return filepath.Join(dir, server+".token") }

func (l *lab) configFile() string { return filepath.Join(l.dir, "mcp.yaml") }

func replaceFile(path, text string) {
	Expect(os.WriteFile(path+".new", []byte(text), 0o600)).To(Succeed())
	Expect(os.Rename(path+".new", path)).To(Succeed())
}

func (l *lab) writeToken(server string) {
	replaceFile(tokenFile(l.dir, server), credential("token", server, l.rotations[server]))
}

// writeFile gives the file an agent that is named after its version.
func (l *lab) writeFile() {
	entries := map[bool]string{}
	for _, s := range l.subjects {
		entries[s.held()] += fmt.Sprintf("      - {%s}\n", l.entry(s))
	}
	l.version++
	agents := []string{fmt.Sprintf("Version%d: {default: {}}\n", l.version)}
	for _, held := range []bool{false, true} {
		if entries[held] != "" {
			agent := map[bool]string{false: sharedAgent, true: holderAgent}[held]
			agents = append(agents, agent+":\n  default:\n    action:\n"+entries[held])
		}
	}
	replaceFile(l.configFile(), strings.Join(agents, ""))
}

func (l *lab) entry(s subject) string {
	keys := []string{
		fmt.Sprintf("namespace: %s, prefix: %s, reset: %t", s.name, s.prefix(), s.reset),
		fmt.Sprintf("timeout: %s, connect_timeout: %s", l.callTimeout, l.connectTimeout),
		fmt.Sprintf("max_concurrency: %d", callers+l.edits[s.name]),
	}
	key := credential("key", s.name, l.rotations[s.name])
	switch {
	case s.secure:
		return strings.Join(append(keys, l.secureKeys(s)), ", ")
	case s.transport == stdio && !s.gated:
		return strings.Join(append(keys,
			fmt.Sprintf("type: stdio, command: %q, start_args: [%q, %s, %q]", l.self, asRecorder, s.name, l.dir),
			fmt.Sprintf("env: {%s: %q}", keyVariable, key)), ", ")
	case s.transport == sse && !s.gated:
		keys = append(keys, fmt.Sprintf(`type: sse, url: "http://%s/sse"`, l.hosts[s.name].address))
	default:
		keys = append(keys, fmt.Sprintf(`type: http, url: "http://%s/mcp"`, l.hosts[s.name].address))
	}
	token := credential("token", s.name, l.rotations[s.name])
	return strings.Join(append(keys, fmt.Sprintf("auth: %q, headers: {%s: %q}", token, keyHeader, key)), ", ")
}

// edit changes a server's entry, and waits until the router has applied the file.
func (l *lab) edit(a action) {
	l.editing.Lock()
	defer l.editing.Unlock()
	if a.Fault == rotate {
		// The server withdraws the old token first, so the router meets 401s until it has the new one.
		l.rotations[a.Server]++
		l.writeToken(a.Server)
	} else {
		l.edits[a.Server]++
	}
	l.writeFile()
	Eventually(func() []byte {
		return l.do(call{method: http.MethodGet, path: "/v1/status"}).body
	}, patience, 100*time.Millisecond).Should(ContainSubstring(`"Version%d"`, l.version))
}
