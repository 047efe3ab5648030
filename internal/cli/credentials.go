package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/listener/loopback"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// The variables that the sidecar's webhook sets, and that a person may.
const (
	urlVariable       = "SAUCER_URL"
	tokenVariable     = "SAUCER_TOKEN"
	tokenFileVariable = "SAUCER_TOKEN_FILE"
)

// environmentToken ignores the newline that a token from a Secret often ends with.
func environmentToken() string { return strings.TrimSpace(os.Getenv(tokenVariable)) }

// privateTokenFile is where a router that was given no token keeps the one it made up.
func privateTokenFile() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no token: set %s or --token-file, since %w", tokenVariable, err)
	}
	return filepath.Join(dir, "saucer", "token"), nil
}

// routerCredentials are the files that local servers' commands must not read: those named, and
// those of any other router of this user.
func routerCredentials(named ...string) []string {
	private, _ := privateTokenFile()
	var paths []string
	for _, path := range append(named, private, statedir.Default(), os.Getenv(tokenFileVariable)) {
		if path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// concealArgument overwrites a secret in this process's command line, which any process may read.
// A launcher such as sudo or "sh -c" has its own copy, so it returns their directories in /proc.
func concealArgument(secret string) (launchers []string) {
	secret = strings.Clone(secret)
	for _, arg := range os.Args {
		if before, _, found := strings.Cut(arg, "?"+secret); found {
			// The strings of os.Args are the very memory that the kernel shows.
			copy(unsafe.Slice(unsafe.StringData(arg), len(arg))[len(before)+1:], strings.Repeat("x", len(secret))) //nolint:gosec // See above.
		}
	}
	// A script may spell the URL with quotes or variables, so look for each value on its own.
	values := strings.Split(secret, "&")
	for i, pair := range values {
		values[i] = pair[strings.Index(pair, "=")+1:]
	}
	for dir := fmt.Sprint("/proc/", os.Getppid()); ; {
		status, _ := os.ReadFile(dir + "/status") //nolint:gosec // A process id.
		line, _ := os.ReadFile(dir + "/cmdline")  //nolint:gosec // A process id.
		if slices.ContainsFunc(values, func(value string) bool { return value != "" && strings.Contains(string(line), value) }) {
			launchers = append(launchers, dir)
		}
		parent := parentLine.FindSubmatch(status)
		if parent == nil {
			return launchers
		}
		dir = "/proc/" + string(parent[1])
	}
}

var parentLine = lazy.Regexp(`\nPPid:\s+(\d+)`)

// routerTokens returns what the router accepts.
func routerTokens(files []string, generate string) (*token.Set, error) {
	switch {
	case len(files) > 0:
		return token.FromFiles(files...)
	case generate != "":
		// The containers that share the volume run as any user.
		if err := token.Ensure(generate, 0o644); err != nil {
			return nil, err
		}
		return token.FromFiles(generate)
	case environmentToken() != "":
		return token.Fixed(environmentToken()), nil
	}
	private, err := privateTokenFile()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(private), 0o700); err != nil {
		return nil, err
	}
	if err := token.Ensure(private, 0o600); err != nil {
		return nil, err
	}
	slog.Info("callers need the token in this file", "file", private)
	return token.FromFiles(private)
}

// callerToken returns what to send to the router at address.
func callerToken(file string, address *url.URL) (string, error) {
	if given := environmentToken(); file == "" && given != "" {
		return given, nil
	}
	if file = cmp.Or(file, os.Getenv(tokenFileVariable)); file != "" {
		return token.Read(file)
	}
	// The private token is for routers on this machine, and goes nowhere else.
	if !loopback.Names(address.Hostname()) {
		return "", fmt.Errorf("no token for %s: set %s or --token-file", address.Host, tokenVariable)
	}
	private, err := privateTokenFile()
	if err != nil {
		return "", err
	}
	return token.Read(private)
}
