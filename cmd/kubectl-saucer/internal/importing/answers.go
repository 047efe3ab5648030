package importing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/credential"
)

// Flag is a kind of answer, by the name of the flag that gives it.
type Flag string

// The kinds of answer.
const (
	Address    Flag = "address"
	Image      Flag = "image"
	Entrypoint Flag = "entrypoint"
	URL        Flag = "url"
	Set        Flag = "set"
	Skip       Flag = "skip"
)

// Answer is a flag and its subject: a variable, a namespace, or NAMESPACE@LINE for one of several
// servers that go by one namespace.
type Answer struct {
	Flag    Flag
	Subject string
}

// Answers holds the value of each. That of a Skip is empty.
type Answers map[Answer]string

// Question is something that the file does not say. Any one of Flags answers it.
type Question struct {
	Subject, Why string
	Flags        []Flag
	// Aliases are the server's other names, each of which needs a Skip of its own.
	Aliases []string
}

// Usage spells out the flags that answer the question.
func (q Question) Usage() string {
	values := map[Flag]string{Address: "=HOST", Image: "=IMAGE", URL: "=URL", Set: "=VALUE"}
	var choices []string
	for _, flag := range q.Flags {
		choices = append(choices, fmt.Sprintf("--%s %s", flag, quote(q.Subject+values[flag])))
	}
	usage := []string{strings.Join(choices, " or ")}
	for _, alias := range q.Aliases {
		usage = append(usage, "--skip", quote(alias))
	}
	return strings.Join(usage, " ")
}

func (c *conversion) ask(q Question) {
	if usage := q.Usage(); !c.said[usage] {
		c.said[usage] = true
		c.Questions = append(c.Questions, q)
	}
}

// askAbout asks about a server, which can always be skipped instead.
func (c *conversion) askAbout(s *server, why string, flags ...Flag) {
	var subjects []string
	listed := map[string]bool{}
	for _, entry := range s.entries {
		subject := entry.Namespace
		if c.definitions[subject] > 1 {
			subject = byLine(entry)
		}
		if !listed[subject] {
			subjects, listed[subject] = append(subjects, subject), true
		}
	}
	c.ask(Question{subjects[0], fmt.Sprintf("%s:%d: server %q %s", c.path, s.Line, s.Namespace, why), append(flags, Skip), subjects[1:]})
}

func byLine(entry *mcpfile.Server) string { return fmt.Sprintf("%s@%d", entry.Namespace, entry.Line) }

// answer returns the value for the first of the subjects that has one.
func (c *conversion) answer(flag Flag, subjects ...string) (value string, found bool) {
	for _, subject := range slices.Backward(subjects) {
		if text, ok := c.Answers[Answer{flag, subject}]; ok {
			c.given[Answer{flag, subject}] = true
			value, found = text, true
		}
	}
	return value, found
}

// answerFor takes an answer under any of a server's names.
func (c *conversion) answerFor(flag Flag, s *server) string {
	var value string
	for _, entry := range s.entries {
		if text, ok := c.answer(flag, byLine(entry), entry.Namespace); ok {
			if value != "" && value != text {
				c.faultf(entry, "it is the same server as %q, but has another --%s: give only one", s.Namespace, flag)
			}
			value = text
		}
	}
	return value
}

func (c *conversion) refuseUnused() {
	for _, a := range slices.SortedFunc(maps.Keys(c.Answers), func(a, b Answer) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		if !c.given[a] {
			c.faultf(nil, "--%s %s fits nothing that is imported: correct it, or remove it", a.Flag, quote(a.Subject))
		}
	}
}

// standIns let the parser go on past a variable without a value, so that one run finds every question.
var standIns = map[string]string{"type": "http", "reset": "false", "host": "unknown.invalid"}

// resolve defers the variables that a Secret can stand for, and asks for the others.
func (c *conversion) resolve(use mcpfile.Use) (string, bool) {
	if value, settled := c.resolveWithoutAsking(use); settled {
		return value, true
	}
	secretKeys := []string{"auth", "headers", "secret_arguments", "env", "oauth", "client_secret", "private_key"}
	if slices.Contains(secretKeys, use.Key) {
		return mcpfile.Defer(use.Reference), true
	}
	if value, ok := c.answer(Set, use.Variable()); ok {
		return value, true
	}
	if slices.Contains([]string{"url", "path", "command", "start_args"}, use.Key) {
		return mcpfile.Defer(use.Reference), true
	}
	if _, skipped := c.Answers[Answer{Skip, use.Namespace}]; !skipped || use.Key == "type" {
		c.ask(Question{use.Variable(), fmt.Sprintf("%s: %q uses the variable %s, and a resource needs its value", c.path, use.Key, use.Variable()), []Flag{Set}, nil})
	}
	if standIn, ok := standIns[use.Key]; ok {
		return standIn, true
	}
	return "1", true
}

// resolveWithoutAsking settles the variables of a client's list that have a value to fall back on.
func (c *conversion) resolveWithoutAsking(use mcpfile.Use) (value string, settled bool) {
	name := use.Variable()
	var fallback string
	switch {
	case use.IsFolder:
		value, fallback = "/tmp", "/tmp, which starts empty in a pod"
	case use.Default != nil && (*use.Default != "" || !credential.IsName(name)):
		value, fallback = *use.Default, "its default"
	default:
		return "", false
	}
	if answer, ok := c.answer(Set, name); ok {
		return answer, true
	}
	c.notef(nil, "the variable %s becomes %s; --set %s=VALUE gives it another value", name, fallback, name)
	return value, true
}
