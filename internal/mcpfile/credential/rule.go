// Package credential tells the credentials in an entry of mcp.yaml from its plain settings.
package credential

import (
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// These rules list what is harmless, and take all else for a credential: a needless reference costs
// the user a moment, and a key in Git costs far more.
var (
	sensitiveName = lazy.Regexp(`(?i)key|token|secret|pass|pwd|cred|auth|bearer|cookie|session|header|signature|salt|private|dsn|(^|[^a-z])(pat|pin|pw)($|[^a-z])`)
	sensitiveFlag = lazy.Regexp(`^-[kptuH]`)
	settingName   = lazy.Regexp(`(?i)(^|_)(level|mode|region|lang|lc_all|tz|env|host|port|dir|path|home|format|encoding|model|name|version|timeout|transport)$`)
	settingValue  = lazy.Regexp(`(?i)^(|true|false|yes|no|on|off|\d{1,3}|debug|info|warn|warning|error)$`)
	scheme        = lazy.Regexp(`(?i)^((bearer|basic|token) +)?$`)

	run      = lazy.Regexp(`[\pL\pN]+`)
	wordLike = lazy.Regexp(`^(.{1,5}|(\p{Lu}{1,15}|\pL\p{Ll}{1,14}(\p{Lu}\p{Ll}{2,14}){0,3})\d{0,2}|\p{Lo}+)$`)
	// Short runs pass for words, unless they are the groups of a key.
	grouped  = lazy.Regexp(`\b([[:alnum:]]{4,5}-){3}[[:alnum:]]{4,5}\b`)
	npmScope = lazy.Regexp(`^@[a-z-]+/`)
	longRun  = lazy.Regexp(`[[:alnum:]]{20}`)
	// A password may hold a slash, which makes its rest look like a path.
	password   = lazy.Regexp(`//.*:.*@`)
	webAddress = lazy.Regexp(`^https?://[!-~]+$`)
	origin     = lazy.Regexp(`^[^/]*//[^/?#]*`)
	query      = lazy.Regexp(`[?&#;][\w.-]+=`)
)

// literalText is a value without its variables.
func literalText(value string) string {
	var text strings.Builder
	for i, part := range mcpfile.SplitDeferred(value) {
		if i%2 == 0 {
			text.WriteString(part)
		}
	}
	return text.String()
}

// OnlyVariables is true of ${KEY} and of Bearer ${KEY}.
func OnlyVariables(value string) bool {
	return value == "" || mcpfile.HasDeferred(value) && scheme.MatchString(literalText(value))
}

// readable reports whether text is made of words and small numbers, as no generated key is.
func readable(text string) bool {
	return !grouped.MatchString(text) && !slices.ContainsFunc(run.FindAllString(text, -1), func(word string) bool { return !wordLike.MatchString(word) })
}

// InURL reports whether a URL may hold a credential: as a user, in its host or path, or as any value of its query.
func InURL(address string) bool {
	address = literalText(address)
	machine := origin.FindString(address)
	path, rest := address[len(machine):], ""
	if i := strings.IndexAny(path, "?#;"); i >= 0 {
		path, rest = path[:i], path[i:]
	}
	return strings.Contains(machine, "@") || password.MatchString(address) || longRun.MatchString(machine) || !readable(path) ||
		sensitiveName.MatchString(path) || query.ReplaceAllString(rest, "") != ""
}

// InVariable reports whether a variable of the environment may hold a credential.
func InVariable(name, value string) bool {
	switch {
	case value == "":
		return false
	case sensitiveName.MatchString(name):
		return true
	case webAddress.MatchString(value):
		return InURL(value)
	}
	harmless := settingValue.MatchString(value) || settingName.MatchString(name) || strings.HasPrefix(value, "/")
	return !harmless || !readable(value) || strings.ContainsAny(value, "@=")
}

// InArgument judges the text of one word of a command line, whose variables are no secret in themselves.
func InArgument(line []string, i int) bool {
	if OnlyVariables(line[i]) {
		return false
	}
	word := literalText(line[i])
	if isFlag := strings.HasPrefix(word, "--") || len(word) == 2 && word[0] == '-'; i > 0 && !isFlag {
		flag := line[i-1]
		if len(flag) == 2 && sensitiveFlag.MatchString(flag) || strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && sensitiveName.MatchString(flag) {
			return true
		}
	}
	if len(word) > 2 && sensitiveFlag.MatchString(word) {
		return true
	}
	// A name, as in --token=VALUE, KEY=VALUE or a piece of JSON, says what follows it.
	if at := sensitiveName.FindStringIndex(word); at != nil {
		if cut := strings.IndexAny(word[at[0]:], "=: "); cut >= 0 && at[0]+cut < len(word)-1 {
			return true
		}
	}
	if before, after, isURL := strings.Cut(word, "://"); isURL {
		return !readable(before) || InURL("//"+after)
	}
	user, _, hasAt := strings.Cut(word, "@")
	return hasAt && strings.Contains(user, ":") || !readable(npmScope.ReplaceAllString(word, ""))
}
