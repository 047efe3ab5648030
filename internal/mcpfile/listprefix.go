package mcpfile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// ListSeparator ends the prefix that the name of a list's server gives its tools.
const ListSeparator = "__"

var (
	notPrefix = lazy.Regexp(`[^A-Za-z0-9-]+`)
	endsInSum = lazy.Regexp(`-[0-9a-f]{8}$`)
)

// prefixOf depends on nothing but the name, so that no edit of the file sends a tool's name to another server.
// A name that has to be changed, or that looks like a changed one, gets a sum of the whole. The result fits the
// 32 bytes that a profile allows.
func prefixOf(name string) string {
	const longest, beforeSum = 30, 21
	// A registry's name opens with its publisher, as in "io.github.team/files".
	stem := cmp.Or(strings.Trim(notPrefix.ReplaceAllString(path.Base(name), "_"), "_"), "server")
	if stem == name && len(name) <= longest && !endsInSum.MatchString(name) {
		return name + ListSeparator
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.*s-%x%s", beforeSum, stem, sum[:4], ListSeparator)
}

func (e *listEntry) readPrefix() {
	if f, given := e.given["prefix"]; given {
		e.Prefix = e.prefix(f)
		return
	}
	e.Prefix = prefixOf(e.Namespace)
	if line, taken := e.list.prefixes[e.Prefix]; taken {
		e.failf(e.Line, `this server would share the prefix %q with that of line %d: give it a "prefix"`, e.Prefix, line)
	}
	e.list.prefixes[e.Prefix] = e.Line
}
