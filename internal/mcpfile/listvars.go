package mcpfile

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// folders are the variables by which a list names directories of its user's machine.
var folders = []string{
	"workspaceFolder", "workspaceRoot", "workspaceFolderBasename", "userHome", "cwd",
	"CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "extensionPath", "workspacePath",
}

var (
	listReference = lazy.Regexp(`\$\{[^}]*\}|\$[A-Za-z_]\w*`)
	fromEnv       = lazy.Regexp(`(?s)^(?:env:)?([A-Za-z_]\w*)(:-(.*))?$`)
	clientsOwn    = lazy.Regexp(`^(\{|[a-zA-Z]+:[\w~/.])`)
	notWord       = lazy.Regexp(`\W+`)
	// placeholder is what a server's manual shows in place of a credential.
	placeholder = lazy.Regexp(
		`^(?i:(bearer )?(<[a-z][\w -]*(key|token|secret|password|pat|here)>|<?your[-_ ][\w -]+>?))$`)
)

// substitute returns what a reference stands for. One without a value makes the server unavailable.
func (e *listEntry) substitute(f field, reference string) (value string, set bool) {
	use := Use{Namespace: e.Namespace, Key: cmp.Or(keyOf[foldKey(f.key)], f.key)}
	switch use.Key {
	case "args":
		use.Key = "start_args"
	case "httpUrl":
		use.Key = "url"
	}
	inner := strings.Trim(reference[1:], "{}")
	isBare, isSeparator := reference[1] != '{', inner == "pathSeparator" || inner == "/"
	input, isInput := strings.CutPrefix(inner, "input:")
	var name string
	switch parts := fromEnv.FindStringSubmatch(inner); {
	case isBare && !e.list.client.gemini:
		return reference, true
	case isSeparator && e.template:
		return "/", true // The server will run in a pod.
	case isSeparator:
		return string(filepath.Separator), true
	case isInput:
		name, use.Default = "SAUCER_INPUT_"+strings.ToUpper(notWord.ReplaceAllString(input, "_")), e.inputDefault(input)
	case use.Key == "start_args" && e.setsVariable(inner):
		return reference, true // For the program to expand, as mcp-remote and shells do.
	case parts != nil && !strings.HasPrefix(reference, "${{"):
		name = parts[1]
		if parts[2] != "" {
			use.Default = &parts[3]
		}
	case use.Key == "start_args" && !clientsOwn.MatchString(reference[2:]):
		return reference, true // A shell's own form, such as ${1}.
	default:
		e.setAside("%q has a variable that only its client can fill in: write ${NAME} for one of the environment", f.key)
		return reference, false
	}
	use.Reference = "${" + name + "}"
	switch value, set = e.valueOf(use); {
	case value == "" && use.Default != nil:
		return *use.Default, true
	case set:
		return value, true
	case isBare && name != strings.ToUpper(name):
		return reference, true // It is as likely to be a part of a password.
	}
	e.lacks(f, use.Reference)
	return reference, false
}

func (e *listEntry) setsVariable(name string) bool {
	for key := range pairs(e.given["env"].value) {
		if key == name {
			_, inEnvironment := os.LookupEnv(name)
			return e.resolve != nil || !inEnvironment
		}
	}
	return false
}

func (e *listEntry) valueOf(use Use) (string, bool) {
	name := use.Variable()
	use.IsFolder = slices.Contains(folders, name)
	// A template's envFile is on this machine, unlike its other paths.
	if !use.IsFolder || e.resolve != nil && (!e.template || use.Key != "envFile") {
		return e.lookUp(use)
	}
	switch name {
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "workspaceFolderBasename":
		return filepath.Base(e.list.client.workspace), true
	}
	return e.list.client.workspace, true
}

// inputDefault returns what VS Code would offer when it asks for an input, or nil.
func (e *listEntry) inputDefault(id string) *string {
	inputs := cmp.Or(child(e.list.top, "inputs"), child(e.list.top, "mcp", "inputs"), &yaml.Node{})
	for _, input := range inputs.Content {
		if name, value := child(input, "id"), child(input, "default"); name != nil && name.Value == id && value != nil {
			if isNull(value) || placeholder.MatchString(value.Value) {
				return nil
			}
			return &value.Value
		}
	}
	return nil
}

// refusePlaceholders keeps a manual's stand-in from being sent as a credential.
func (e *listEntry) refusePlaceholders(key string, table map[string]string) {
	for _, row := range e.fields(cmp.Or(e.given[key].value, &yaml.Node{Kind: yaml.MappingNode}), "") {
		if !e.template && placeholder.MatchString(table[row.key]) {
			e.setAside("%q still has a placeholder on line %d: write the real value, or ${NAME}", key, row.line)
		}
	}
}

// readEnvFile adds the variables that env does not set. A template has a reference for each, and no value.
func (e *listEntry) readEnvFile(f field) {
	path := e.inWorkspace(f)
	if e.Unavailable != "" {
		return
	}
	if e.resolve != nil && !e.template {
		e.setAside("%q is not read in this file: move its variables to \"env\"", f.key)
		return
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		e.setAside("%q names %s, which is no file: create it, or remove the key", f.key, path)
		return
	}
	data, readErr := Read(path)
	decoder := &parser{}
	variables, err := godotenv.UnmarshalBytes(decoder.decode(data))
	if readErr != nil || decoder.err != nil || err != nil {
		// The library's error quotes the file.
		e.setAside("%q names %s, which cannot be read as lines of NAME=value: check its rights and its text", f.key, path)
		return
	}
	if e.Env == nil {
		e.Env = map[string]string{}
	}
	for name, value := range variables {
		if e.template {
			value = Defer("${" + name + "}")
		}
		if _, set := e.Env[name]; !set && name != "" {
			e.Env[name] = value
		}
	}
}

// inWorkspace reads a path that may start at the home directory or at the workspace.
func (e *listEntry) inWorkspace(f field) string {
	path := e.text(f)
	if e.template && keyOf[foldKey(f.key)] == "cwd" || path == "" || filepath.IsAbs(path) {
		return path
	}
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return filepath.Join(e.list.client.workspace, path)
}
