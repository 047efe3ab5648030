package client

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// RoutersAbove is the variable that tells a program the files of the routers that it runs under.
const RoutersAbove = "SAUCER_ROUTERS_ABOVE"

// inherited are the variables that a child gets from the router: enough to find programs and a home,
// and nothing that tends to hold a credential.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER", RoutersAbove,
	// Windows
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

func command(def mcpfile.Server) (*exec.Cmd, error) {
	if strings.HasPrefix(def.Command, "~/") || strings.HasPrefix(def.Command, `~\`) {
		return nil, errors.New(`no shell reads "command", so "~" is not the home directory: write ${HOME} or the whole path`)
	}
	cmd := exec.Command(findInOwnPath(def), def.StartArgs...)
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		return nil, errors.New(`it is not in PATH: install it, or give "command" its path, with the arguments in "start_args"`)
	}
	if _, err := os.Stat(def.Cwd); def.Cwd != "" && err != nil {
		return nil, fmt.Errorf(`"cwd": %w`, err)
	}
	cmd.Dir, cmd.Env = def.Cwd, []string{}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range def.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

// findInOwnPath lets an entry's PATH pick the program, such as the python of a virtual environment.
func findInOwnPath(def mcpfile.Server) string {
	if filepath.Base(def.Command) == def.Command {
		for _, dir := range filepath.SplitList(def.Env["PATH"]) {
			if found, err := exec.LookPath(filepath.Join(dir, def.Command)); err == nil && filepath.IsAbs(found) {
				return found
			}
		}
	}
	return def.Command
}

// stderrTail takes all that a child writes to stderr, so that it never blocks, and keeps the end.
type stderrTail struct {
	credentials *Credentials
	log         *slog.Logger

	// A child's log cuts and wraps the secret arguments that it quotes, so that no search finds them.
	// Its output is withheld from the first call on.
	withheld atomic.Bool

	mu sync.Mutex
	// held may be the start of a secret, which the next write would complete. kept is redacted.
	held, kept string
}

const shownBytes = 1 << 10

func (t *stderrTail) Write(p []byte) (int, error) {
	if t.withheld.Load() {
		return len(p), nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held += string(p)
	t.release(t.credentials.redactor.Settled(t.held))
	return len(p), nil
}

func (t *stderrTail) release(n int) {
	text := t.credentials.redactor.Text(t.held[:n])
	t.held, t.kept = t.held[n:], t.kept+text
	t.kept = t.kept[max(0, len(t.kept)-shownBytes):]
	if text = strings.TrimSpace(text); text != "" {
		t.log.Debug("stderr", "text", text)
	}
}

// finish returns the end of what a child has written that will write no more.
func (t *stderrTail) finish() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.release(len(t.held))
	return strings.ToValidUTF8(strings.TrimSpace(t.kept), "")
}
