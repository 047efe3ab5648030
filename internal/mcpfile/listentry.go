package mcpfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// listEntry is a server of a list while it is read. Its fields keep the file's spelling, for messages.
type listEntry struct {
	*entry
	unknown []field
}

func (l *list) entry(item field, limits listLimits) Server {
	e := &listEntry{entry: &entry{parser: l.parser, given: map[string]field{}}}
	e.Namespace, e.Line = item.key, item.line
	if !l.template {
		e.Timeout, e.ConnectTimeout, e.MaxConcurrency = DefaultTimeout, DefaultConnectTimeout, DefaultMaxConcurrency
	}
	l.current, e.Listed = e, true
	complaint := fmt.Sprintf(`server %q must be an object with a "command" or a "url"`, printable(item.key))
	for _, f := range l.members(item.value, complaint) {
		e.take(f)
	}
	disabled, enabled := limits.switchesOff(item.key), true
	read(e.entry, "enabled", &enabled, e.boolean)
	if f, given := e.given["disabled"]; given && e.boolean(f) || disabled || !enabled {
		return Server{Namespace: item.key, Type: HTTP, Line: item.line, Unavailable: Disabled, Listed: true}
	}
	if strings.TrimSpace(item.key) == "" || strings.ContainsRune(item.key, 0) {
		e.failf(item.line, "this server has no usable name: give it one")
	}
	for _, f := range e.unknown {
		e.judgeUnknown(f)
	}
	e.readTransport()
	e.readSettings()
	e.readFilter(limits.deniedOf(item.key))
	l.tallyConnection(&e.Server)
	e.Variables, l.used = l.used, nil
	return e.Server
}

// setAside makes this server unavailable, and leaves the others alone.
func (e *listEntry) setAside(format string, args ...any) {
	e.Unavailable = cmp.Or(e.Unavailable, fmt.Sprintf(format, args...))
}

var listTypes = map[string]Type{
	"stdio": Stdio, "local": Stdio, "sse": SSE,
	"streamablehttp": HTTP, "httpstream": HTTP, "streamable": HTTP,
	"http": HTTP, "https": HTTP, "remote": HTTP, "url": HTTP,
}

// statedType returns "" for an entry that leaves its type to its other keys.
func (e *listEntry) statedType() Type {
	f := cmp.Or(e.given["transport"], e.given["type"])
	if f.value == nil {
		return ""
	}
	if inner := child(f.value, "type"); inner != nil {
		f.value = inner
	}
	name := e.word(f)
	kind, known := listTypes[foldKey(name)]
	switch {
	case slices.Contains([]string{"ws", "websocket", "sdk"}, name):
		e.setAside("%q is %s, and Saucer reaches a server by stdio, http or sse: change it", f.key, name)
	case !known:
		e.failf(f.line, "%q is %q, which is none of stdio, http, sse", f.key, printable(name))
	}
	return kind
}

func (e *listEntry) readTransport() {
	stated := e.statedType()
	address := cmp.Or(e.given["httpUrl"], e.given["url"])
	command, hasCommand := e.given["command"]
	hasCommand = hasCommand && (command.value.Value != "" || command.value.Kind != yaml.ScalarNode)
	switch {
	case address.value != nil && (stated != Stdio || !hasCommand):
		e.Type = HTTP
		if stated == SSE && address != e.given["httpUrl"] {
			e.Type = SSE
		}
		e.readRemote(address)
	case hasCommand:
		e.Type = Stdio
		e.readProgram()
	case e.Unavailable != "":
		e.Type = HTTP
	default:
		e.failf(e.Line, `server %q has neither "command" nor "url": add one`, e.Namespace)
	}
}

// wholeLine is a command with its arguments, as Cursor allows. A path may have spaces of its own.
var wholeLine = lazy.Regexp(`^[\w.-]+ [^"']+$`)

func (e *listEntry) readProgram() {
	command := e.given["command"]
	command.value.Value = strings.TrimSpace(command.value.Value)
	read(e.entry, "args", &e.StartArgs, e.texts)
	if wholeLine.MatchString(command.value.Value) {
		var line []string
		for word := range strings.FieldsSeq(command.value.Value) {
			part := command
			part.value = &yaml.Node{Kind: yaml.ScalarNode, Value: word}
			line = append(line, e.text(part))
		}
		e.Command, e.StartArgs = line[0], append(line[1:], e.StartArgs...)
	} else if e.Command = e.text(command); e.Command == "" {
		e.setAside("%q is empty: name the program to start", command.key)
	}
	read(e.entry, "env", &e.Env, e.env)
	e.refusePlaceholders("env", e.Env)
	if f, given := e.given["envFile"]; given {
		e.readEnvFile(f)
	}
	if e.list.client.inProject && !e.template {
		e.Cwd = e.list.client.workspace
	}
	read(e.entry, "cwd", &e.Cwd, e.inWorkspace)
	if f, given := e.given["sandboxEnabled"]; given && e.boolean(f) {
		e.setAside("%q asks for a sandbox, which Saucer gives no program: remove the key to run it without one", f.key)
	}
}

func (e *listEntry) readSettings() {
	e.readPrefix()
	read(e.entry, "timeout", &e.Timeout, e.timeout)
	read(e.entry, "reset", &e.Reset, e.boolean)
	read(e.entry, "connect_timeout", &e.ConnectTimeout, e.duration)
	read(e.entry, "max_concurrency", &e.MaxConcurrency, e.count)
	read(e.entry, "secret_arguments", &e.SecretArguments, e.secretArguments)
	if f, given := e.given["instructions"]; given && f.value.ShortTag() != "!!bool" {
		delete(e.given, "instructions") // In some clients it is a note for the model.
	}
	e.readExposure()
}

// timeout reads a number as its client does. Cline and Roo Code count seconds, up to an hour.
func (e *listEntry) timeout(f field) time.Duration {
	const hour, second = 3600, 1000
	number, err := strconv.ParseFloat(e.word(f), 64)
	switch client := e.list.client; {
	case err != nil:
	case number == 0:
		return e.Timeout
	case client.gemini, number > hour, client.milliseconds && number >= second:
		f.value = &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(number, 'f', -1, 64) + "ms"}
	}
	return e.duration(f)
}
