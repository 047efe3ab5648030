package mcpfile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

var (
	typeNames  = []string{string(Local), string(HTTP), string(SSE), string(Stdio)}
	commonKeys = []string{
		"namespace", "type", "reset", "start_args", "timeout", "connect_timeout", "max_concurrency",
		"tools", "resources", "prompts", "instructions", "prefix", "secret_arguments", "unavailable",
	}
	networkKeys = []string{"host", "port", "path", "url", "auth", "headers", "ca_file", "oauth"}
	processKeys = []string{"command", "env", "cwd"}
	serverKeys  = slices.Concat(commonKeys, networkKeys, processKeys)

	headerName = lazy.Regexp("^[\\w!#$%&'*+.^`|~-]+$")
	toolPrefix = lazy.Regexp(`^[\w.-]*$`)
)

// entry is a server while it is read.
type entry struct {
	*parser
	Server
	given map[string]field // the keys that have a value
}

func (p *parser) server(item field, category Category) Server {
	if isNull(item.value) {
		p.failf(item.line, `this "-" has no server after it: remove it`)
	}
	e := &entry{parser: p, given: map[string]field{}, Server: Server{
		Namespace:      "default_" + string(category),
		Timeout:        DefaultTimeout,
		ConnectTimeout: DefaultConnectTimeout,
		MaxConcurrency: DefaultMaxConcurrency,
		Line:           item.line,
	}}
	if p.template {
		e.Timeout, e.ConnectTimeout, e.MaxConcurrency = 0, 0, 0
	}
	for _, f := range p.fields(item.value, `a server must be a mapping, such as "- namespace: NAME" and "type: local"`) {
		if !slices.Contains(serverKeys, f.key) {
			p.unknownKey(f, serverKeys)
		} else if !isNull(f.value) {
			e.given[f.key] = f
		}
	}

	e.readCommon()
	switch e.Type {
	case Local:
		e.refuse(networkKeys, "http or sse")
		e.refuse(processKeys, "stdio")
	case HTTP, SSE:
		e.refuse(processKeys, "stdio")
		e.readNetwork()
	case Stdio:
		e.refuse(networkKeys, "http or sse")
		e.readProcess()
	}
	p.tallyConnection(&e.Server)
	e.Variables, p.used = p.used, nil
	return e.Server
}

// read sets a field of the server from its key, if the entry has that key.
func read[T any](e *entry, key string, into *T, value func(field) T) {
	if f, given := e.given[key]; given {
		*into = value(f)
	}
}

func (e *entry) refuse(keys []string, fits string) {
	for _, key := range keys {
		if f, given := e.given[key]; given {
			e.failf(f.line, "%q does not apply to a server of type %s: remove it, or change the type to %s", key, e.Type, fits)
		}
	}
}

func (e *entry) readCommon() {
	e.reading = ""
	read(e, "namespace", &e.Namespace, e.namespace)
	e.reading = e.Namespace
	read(e, "unavailable", &e.Unavailable, e.reason)
	read(e, "type", &e.Type, e.serverType)
	read(e, "reset", &e.Reset, e.boolean)
	read(e, "start_args", &e.StartArgs, e.texts)
	read(e, "timeout", &e.Timeout, e.duration)
	read(e, "connect_timeout", &e.ConnectTimeout, e.duration)
	read(e, "max_concurrency", &e.MaxConcurrency, e.count)
	read(e, "tools", &e.Tools, e.filter)
	read(e, "prefix", &e.Prefix, e.prefix)
	e.readExposure()

	switch {
	case e.Type != "":
	case e.Unavailable != "":
		e.Type = HTTP // Whoever stands in for a missing server cannot know its type.
	default:
		e.failf(e.Line, `server %q has no "type": add one of %s`, e.Namespace, strings.Join(typeNames, ", "))
	}
	read(e, "secret_arguments", &e.SecretArguments, e.secretArguments)
}

func (e *entry) readNetwork() {
	e.readAddress()
	read(e, "auth", &e.Auth, e.auth)
	read(e, "headers", &e.Headers, e.headers)
	read(e, "ca_file", &e.CAFile, e.besideFile)
	read(e, "oauth", &e.OAuth, e.oauth)
}

func (e *entry) readProcess() {
	read(e, "command", &e.Command, e.text)
	read(e, "env", &e.Env, e.env)
	read(e, "cwd", &e.Cwd, e.text)
	switch _, given := e.given["command"]; {
	case e.Command != "" || e.Unavailable != "":
	case !given && len(e.StartArgs) > 0:
		e.Command = "python" // UFO's default.
	default:
		e.failf(e.Line, `server %q has no "command": name the program to start`, e.Namespace)
	}
}

func (e *entry) namespace(f field) string {
	name := e.text(f)
	if strings.TrimSpace(name) == "" {
		e.failf(f.line, `"namespace" is empty: give the server a name`)
	}
	return name
}

func (e *entry) reason(f field) string {
	if f.value.ShortTag() == "!!bool" {
		e.failf(f.line, `"unavailable" takes a reason in words: write one, or remove the key`)
	}
	return e.text(f)
}

func (e *entry) serverType(f field) Type {
	name := e.word(f)
	if !slices.Contains(typeNames, name) {
		e.failf(f.line, "the type %q is none of %s%s", printable(name), strings.Join(typeNames, ", "), suggest.DidYouMean(name, typeNames))
	}
	return Type(name)
}

func (e *entry) prefix(f field) string {
	prefix := e.text(f)
	if !toolPrefix.MatchString(prefix) {
		e.failf(f.line, `"prefix" becomes part of tools' names: use only letters, digits, "_", "-" and "."`)
	}
	return prefix
}

func (e *entry) filter(f field) Filter {
	var filter Filter
	complaint := fmt.Sprintf(`%q must be a mapping, such as {allow: ["get_*"], deny: ["get_secret"]}`, f.key)
	for _, list := range e.fields(f.value, complaint) {
		switch list.key {
		case "allow":
			if filter.Allow = e.patterns(list); filter.Allow == nil {
				e.failf(list.line, `an empty "allow" could mean all %s or none: remove it for all, or write deny: ["*"] for none`, f.key)
			}
		case "deny":
			filter.Deny = e.patterns(list)
		default:
			e.unknownKey(list, []string{"allow", "deny"})
		}
	}
	return filter
}

func (e *entry) patterns(f field) []string {
	patterns := e.texts(f)
	for _, pattern := range patterns {
		if _, err := match(pattern, ""); err != nil {
			e.failf(f.line, `the pattern %q is malformed: close each "[", and put a backslash before one that is meant as text`, pattern)
		}
	}
	return patterns
}

func (e *entry) env(f field) map[string]string {
	return e.table(f, func(name string, value field) string {
		if strings.ContainsAny(name, "=\x00") {
			e.failf(value.line, `a name in "env" holds "=" or a NUL character: write "NAME: value"`)
		}
		return e.text(value)
	})
}

func (e *entry) besideFile(f field) string {
	path, dir := e.text(f), filepath.Dir(e.name)
	if path == "" || dir == "." || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// credential keeps a placeholder from being sent as a secret. An unset $WORD without braces is
// left alone: it is as likely to be a part of a password.
func (e *entry) credential(f field) string {
	text, unset := e.expand(f)
	if i := slices.IndexFunc(unset, func(reference string) bool { return strings.HasPrefix(reference, "${") }); i >= 0 {
		e.lacks(f, unset[i])
	}
	return text
}

func (e *entry) lacks(f field, reference string) {
	if e.Unavailable == "" {
		e.Unavailable = fmt.Sprintf("%q needs the variable %s, which is not set in the router's environment", f.key, variableName(reference))
	}
}

func (e *entry) secretArguments(f field) map[string]string {
	return e.table(f, func(_ string, value field) string { return e.credential(value) })
}

func (e *entry) auth(f field) string {
	// UFO's documentation also shows the token one level down.
	if f.value.Kind == yaml.MappingNode {
		if inner := e.fields(f.value, ""); len(inner) == 1 && inner[0].key == "token" && !isNull(inner[0].value) {
			f.value = inner[0].value
		}
	}
	return e.headerValue(f)
}

func (e *entry) headers(f field) map[string]string {
	seen := map[string]bool{}
	return e.table(f, func(name string, value field) string {
		folded := strings.ToLower(name)
		switch {
		case !headerName.MatchString(name):
			e.failf(value.line, `a name in "headers" is not a header's name: write "Name: value"`)
		case seen[folded]:
			e.failf(value.line, "the header %q is set twice, since case does not count: remove one", name)
		case folded == "authorization" && e.Auth != "":
			e.failf(value.line, `"auth" already sets the header %q: remove one of them`, name)
		}
		seen[folded] = true
		return e.headerValue(value)
	})
}

// headerValue drops the space around a value, as HTTP would, and with it the line break that ends
// a token pasted from a file.
func (e *entry) headerValue(f field) string {
	text := strings.Trim(e.credential(f), " \t\r\n")
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		e.failf(f.line, "%q holds a line break or another control character, which no HTTP header can carry: remove it", f.key)
	}
	return text
}
