package mcpfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// listClient is what differs between the clients, as far as a file's place and keys tell which it is for.
type listClient struct {
	// gemini expands $NAME without braces. milliseconds is for the clients that are known to count in them.
	gemini, milliseconds bool
	// workspace is what ${workspaceFolder} stands for. Servers start in it if the file is a project's.
	workspace string
	inProject bool
}

var (
	settingsFolder = lazy.Regexp(
		`/\.(vscode|cursor|gemini|qwen|roo|kilocode|amazonq|claude|windsurf|kiro/settings)$`)
	geminiFile     = lazy.Regexp(`/\.(gemini|qwen)/settings\.json$|/gemini-extension\.json$`)
	millisecondsIn = lazy.Regexp(`/\.(mcp\.json|claude\.json|kiro/|amazonq/|copilot/)`)
)

func clientOf(name string, entries []field) listClient {
	path, _ := filepath.Abs(name)
	slashed := filepath.ToSlash(path)
	c := listClient{gemini: geminiFile.MatchString(slashed), milliseconds: millisecondsIn.MatchString(slashed)}
	for _, key := range []string{"httpUrl", "trust", "includeTools", "excludeTools"} {
		c.gemini = c.gemini || slices.ContainsFunc(entries, func(f field) bool { return child(f.value, key) != nil })
	}
	dir := filepath.ToSlash(filepath.Dir(path))
	c.workspace = filepath.FromSlash(settingsFolder.ReplaceAllString(dir, ""))
	c.inProject = settingsFolder.MatchString(dir) || filepath.Base(path) == ".mcp.json"

	// A user's own file serves whichever project is open.
	home, _ := os.UserHomeDir()
	config, err := os.UserConfigDir()
	if c.workspace == home || err == nil && !c.inProject && strings.HasPrefix(path, config+string(filepath.Separator)) {
		c.workspace, _ = os.Getwd()
		c.inProject = false
	}
	return c
}
