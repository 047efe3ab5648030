package mcpfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// Marshal writes a file that Parse reads back the same in any environment: texts are tagged
// !literal, and zero values are left to their defaults. Equal files give equal bytes. What Parse
// would refuse is refused here, so that no router is handed a file that it cannot load.
func Marshal(file *File) ([]byte, error) {
	text, err := encode(fileNode(file))
	if err != nil {
		return nil, err
	}
	if _, err := Parse("mcp.yaml", text); err != nil {
		return nil, blame(err, text)
	}
	return text, nil
}

func fileNode(file *File) *yaml.Node {
	top := newMapping()
	for _, agent := range file.Agents {
		roots := newMapping()
		for _, root := range agent.Roots {
			roots.put(root.Name, rootNode(&root))
		}
		top.put(agent.Name, roots.Node)
	}
	return top.Node
}

func encode(top *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(top), encoder.Close()); err != nil {
		return nil, fmt.Errorf("write mcp.yaml: every name and value must be UTF-8 text: %w", err)
	}
	return out.Bytes(), nil
}

var namespaceLine = lazy.Regexp(`(?m)^ *- namespace: !literal (".*")$`)

var plainNamespace = lazy.Regexp(`(?m)^( *- namespace: )!literal ("[\w.-]+")$`)

// Shorten takes a few bytes from each entry of what Marshal wrote, and keeps its meaning.
func Shorten(text []byte) []byte { return plainNamespace.ReplaceAll(text, []byte("$1$2")) }

// blame names the server in place of a line of a file that nobody will see.
func blame(err error, text []byte) error {
	fault, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	lines := bytes.Split(text, []byte("\n"))
	for _, line := range slices.Backward(lines[:min(fault.Line, len(lines))]) {
		if name := namespaceLine.FindSubmatch(line); name != nil {
			return fmt.Errorf("server %s: %s", name[1], fault.Message)
		}
		if !bytes.HasPrefix(line, []byte("        ")) {
			break // No longer inside a server's entry.
		}
	}
	return fmt.Errorf("write mcp.yaml: %s", fault.Message)
}

func rootNode(root *Root) *yaml.Node {
	categories := newMapping()
	for _, category := range Categories {
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, server := range root.Servers(category) {
			list.Content = append(list.Content, serverNode(&server))
		}
		categories.collection(string(category), list)
	}
	return categories.Node
}

func serverNode(s *Server) *yaml.Node {
	m := newMapping()
	m.text("namespace", s.Namespace)
	m.plain("type", string(s.Type), s.Type != "")
	m.text("unavailable", s.Unavailable)
	m.plain("reset", "true", s.Reset)
	if s.ExpandURL {
		m.put("url", &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: s.URL})
	} else {
		m.text("url", s.URL)
	}
	m.text("auth", s.Auth)
	m.table("headers", s.Headers)
	m.text("ca_file", s.CAFile)
	if s.OAuth != nil {
		m.put("oauth", oauthNode(s.OAuth))
	}
	m.text("command", s.Command)
	m.texts("start_args", s.StartArgs)
	m.table("env", s.Env)
	m.text("cwd", s.Cwd)
	m.plain("timeout", s.Timeout.String(), s.Timeout != 0)
	m.plain("connect_timeout", s.ConnectTimeout.String(), s.ConnectTimeout != 0)
	m.plain("max_concurrency", strconv.Itoa(s.MaxConcurrency), s.MaxConcurrency != 0)
	m.collection("tools", filterNode(s.Tools))
	if s.Resources != nil {
		m.put("resources", filterNode(*s.Resources))
	}
	if s.Prompts != nil {
		m.put("prompts", filterNode(*s.Prompts))
	}
	if s.Instructions != nil {
		m.plain("instructions", strconv.FormatBool(*s.Instructions), true)
	}
	m.text("prefix", s.Prefix)
	m.table("secret_arguments", s.SecretArguments)
	return m.Node
}

func filterNode(filter Filter) *yaml.Node {
	m := newMapping()
	m.texts("allow", filter.Allow)
	m.texts("deny", filter.Deny)
	return m.Node
}

// mapping builds a YAML mapping. Each method but put leaves out an empty value.
type mapping struct{ *yaml.Node }

func newMapping() mapping {
	return mapping{&yaml.Node{Kind: yaml.MappingNode}}
}

var plainKey = lazy.Regexp(`^[A-Za-z_][\w.-]*$`)

func (m mapping) put(key string, value *yaml.Node) {
	name := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}
	if !plainKey.MatchString(key) {
		name.Style = yaml.DoubleQuotedStyle
	}
	m.Content = append(m.Content, name, value)
}

func (m mapping) plain(key, value string, set bool) {
	if set {
		m.put(key, &yaml.Node{Kind: yaml.ScalarNode, Value: value})
	}
}

func (m mapping) text(key, value string) {
	if value != "" {
		m.put(key, literal(value))
	}
}

func (m mapping) collection(key string, value *yaml.Node) {
	if len(value.Content) > 0 {
		m.put(key, value)
	}
}

func (m mapping) texts(key string, values []string) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, value := range values {
		list.Content = append(list.Content, literal(value))
	}
	m.collection(key, list)
}

func (m mapping) table(key string, values map[string]string) {
	table := newMapping()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		table.put(name, literal(values[name]))
	}
	m.collection(key, table.Node)
}

// literal uses double quotes, the one style of YAML that can hold any text.
func literal(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: literalTag, Style: yaml.DoubleQuotedStyle, Value: value}
}
