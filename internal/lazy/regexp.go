// Package lazy has regular expressions that are compiled at their first use. Every subcommand, and every
// supervisor of a Shell's command, would otherwise compile those of all packages as it starts.
package lazy

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// inTest has a pattern compiled at once, so that a wrong one fails the tests of its package.
var inTest = len(os.Args) > 0 && strings.HasSuffix(strings.TrimSuffix(os.Args[0], ".exe"), ".test")

// Pattern has those methods of a *regexp.Regexp that are in use.
type Pattern struct{ get func() *regexp.Regexp }

// Regexp is regexp.MustCompile for a package's variable.
func Regexp(text string) Pattern {
	p := Pattern{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })}
	if inTest {
		p.get()
	}
	return p
}

// Match is that of regexp.Regexp.
func (p Pattern) Match(b []byte) bool { return p.get().Match(b) }

// MatchString is that of regexp.Regexp.
func (p Pattern) MatchString(s string) bool { return p.get().MatchString(s) }

// FindString is that of regexp.Regexp.
func (p Pattern) FindString(s string) string { return p.get().FindString(s) }

// FindStringIndex is that of regexp.Regexp.
func (p Pattern) FindStringIndex(s string) []int { return p.get().FindStringIndex(s) }

// FindSubmatch is that of regexp.Regexp.
func (p Pattern) FindSubmatch(b []byte) [][]byte { return p.get().FindSubmatch(b) }

// FindStringSubmatch is that of regexp.Regexp.
func (p Pattern) FindStringSubmatch(s string) []string { return p.get().FindStringSubmatch(s) }

// FindAllString is that of regexp.Regexp.
func (p Pattern) FindAllString(s string, n int) []string { return p.get().FindAllString(s, n) }

// FindAllStringIndex is that of regexp.Regexp.
func (p Pattern) FindAllStringIndex(s string, n int) [][]int {
	return p.get().FindAllStringIndex(s, n)
}

// FindAllStringSubmatch is that of regexp.Regexp.
func (p Pattern) FindAllStringSubmatch(s string, n int) [][]string {
	return p.get().FindAllStringSubmatch(s, n)
}

// ReplaceAll is that of regexp.Regexp.
func (p Pattern) ReplaceAll(b, with []byte) []byte { return p.get().ReplaceAll(b, with) }

// ReplaceAllFunc is that of regexp.Regexp.
func (p Pattern) ReplaceAllFunc(b []byte, with func([]byte) []byte) []byte {
	return p.get().ReplaceAllFunc(b, with)
}

// ReplaceAllString is that of regexp.Regexp.
func (p Pattern) ReplaceAllString(s, with string) string {
	return p.get().ReplaceAllString(s, with)
}

// ReplaceAllStringFunc is that of regexp.Regexp.
func (p Pattern) ReplaceAllStringFunc(s string, with func(string) string) string {
	return p.get().ReplaceAllStringFunc(s, with)
}
