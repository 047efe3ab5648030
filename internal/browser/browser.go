// Package browser opens a link in the user's browser.
package browser

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Open starts a browser on an http or https link, and does not wait for it. It fails where there is none,
// as over SSH, so the caller should show the link too.
func Open(link string) error {
	if !strings.HasPrefix(link, "https://") && !strings.HasPrefix(link, "http://") {
		return errors.New("only http and https links are opened")
	}
	err := errors.New("there is no screen, and BROWSER is not set")
	for _, line := range commands(link) {
		cmd := exec.Command(line[0], line[1:]...) //nolint:gosec,noctx // The user's own browser, which outlives us.
		if err = cmd.Start(); err == nil {
			go func() { _ = cmd.Wait() }()
			return nil
		}
	}
	return fmt.Errorf("open a browser: %w", err)
}

// commands reads BROWSER as others do: a list like PATH of commands, in which %s stands for the link.
func commands(link string) (lines [][]string) {
	for _, command := range filepath.SplitList(os.Getenv("BROWSER")) {
		words := strings.Fields(command)
		if _, err := exec.LookPath(command); err == nil {
			words = []string{command} // A path with spaces.
		}
		if i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "%s") }); i >= 0 {
			words[i] = strings.ReplaceAll(strings.Trim(words[i], `"'`), "%s", link)
			lines = append(lines, words)
		} else if len(words) > 0 {
			lines = append(lines, append(words, link))
		}
	}
	switch {
	case lines != nil:
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" && runtime.GOOS == "linux":
		return [][]string{{"xdg-open", link}}
	case os.Getenv("SSH_CONNECTION") != "":
	case runtime.GOOS == "darwin":
		return [][]string{{"open", link}}
	case runtime.GOOS == "windows":
		return [][]string{{"rundll32", "url.dll,FileProtocolHandler", link}}
	}
	return lines
}
