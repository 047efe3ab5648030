package mcpfile

import (
	"fmt"
	"io"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/suggest"
)

// Error is a fault in a file. It never repeats a value that could be a credential.
type Error struct {
	File    string
	Line    int // 0 for a fault of the whole file
	Column  int // 0 where only the line is known
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	if e.Column > 0 {
		return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Load reads and parses the file at path.
func Load(path string) (*File, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Read returns the content of the file at path, or enough of it to see that it is too large.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, MaxBytes+1))
}

// Parse reads an mcp.yaml or an MCP client's list, expanding variables from the environment. The name is the file's
// path: it opens each message, and a relative ca_file starts from its directory.
func Parse(name string, data []byte) (*File, error) {
	return (&parser{name: name}).parse(data)
}

// parse tries an MCP client's list second, so that a valid mcp.yaml may name its agents as it likes.
func (p *parser) parse(data []byte) (*File, error) {
	var file *File
	second := *p
	if top := p.document(data); p.err == nil {
		file = p.file(top)
	}
	if p.err != nil {
		if file = second.parseList(data); file != nil || second.err != nil {
			p.err = second.err
		}
	} else if p.entries == 0 {
		// A list without servers also reads as an agent without roots, which could serve nobody.
		if empty := second.parseList(data); empty != nil && second.err == nil {
			file = empty
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return file, nil
}

// parser turns YAML nodes into a File. It keeps the first fault and goes on with zero values, so
// that its methods read as a description of the format.
type parser struct {
	// source is the text that the YAML library has read.
	source []byte

	name     string
	err      *Error
	expanded int // bytes that variables have added
	// entries and groups count the entries, and the agents and roots, so far.
	entries, groups int
	connections     map[uint64]bool
	settings, rows  int

	template, mayBeEmpty bool
	// list is set while the file is read as an MCP client's list.
	list *list
	// resolve, if set, replaces the environment. reading is the namespace of the entry that it is asked about.
	resolve Resolve
	reading string
	// used are the variables of the environment that this entry has had so far.
	used []string
}

func (p *parser) failf(line int, format string, args ...any) {
	if p.err == nil {
		p.err = &Error{File: p.name, Line: line, Message: fmt.Sprintf(format, args...)}
	}
}

var categoryKeys = []string{string(DataCollection), string(Action)}

func (p *parser) file(top *yaml.Node) *File {
	p.addNewerKeys(top)
	file := &File{}
	for _, f := range p.fields(top, "the file must map agents' names to their roots") {
		if !p.holdsOnlyAnchors(f) {
			file.Agents = append(file.Agents, p.agent(f))
		}
	}
	return file
}

// holdsOnlyAnchors recognises a top-level key that exists to define anchors. UFO ignores keys that
// no agent asks for, so people keep their shared settings under any name. Whatever looks like an
// agent is read as one, so that a typo in it is reported.
func (p *parser) holdsOnlyAnchors(f field) bool {
	if !definesAnchor(f.value) {
		return false
	}
	if f.value.Kind != yaml.MappingNode {
		return true
	}
	isCategory := func(f field) bool { return len(suggest.Nearest(f.key, categoryKeys)) > 0 }
	isRoot := func(f field) bool {
		return f.value.Kind == yaml.MappingNode && slices.ContainsFunc(p.fields(f.value, ""), isCategory)
	}
	return !slices.ContainsFunc(p.fields(f.value, ""), func(child field) bool {
		// A category without its root is a mistake, unless the whole is a root to be aliased.
		return isRoot(child) || isCategory(child) && f.value.Anchor == "" && child.value.Anchor == ""
	})
}

func definesAnchor(n *yaml.Node) bool {
	return n.Anchor != "" || slices.ContainsFunc(n.Content, definesAnchor)
}

func (p *parser) agent(f field) Agent {
	agent := Agent{Name: f.key}
	p.tally(&p.groups, f.line, "agents and roots")
	for _, root := range p.fields(f.value, `an agent must map roots' names, such as "default", to their servers`) {
		if slices.Contains(categoryKeys, root.key) && root.value.Kind == yaml.SequenceNode {
			p.failf(root.line, `%q belongs under a root: put "default:" between it and the agent`, root.key)
		}
		agent.Roots = append(agent.Roots, p.root(root))
	}
	return agent
}

func (p *parser) root(f field) Root {
	root := Root{Name: f.key}
	p.tally(&p.groups, f.line, "agents and roots")
	for _, category := range p.fields(f.value, `a root must have the keys "data_collection" or "action"`) {
		switch Category(category.key) {
		case DataCollection:
			root.DataCollection = p.servers(category)
		case Action:
			root.Action = p.servers(category)
		default:
			p.unknownKey(category, categoryKeys)
		}
	}
	return root
}

func (p *parser) servers(category field) []Server {
	var servers []Server
	for _, item := range p.items(category, `start each server with "- "`) {
		p.tally(&p.entries, item.line, "entries")
		if p.err != nil {
			return nil
		}
		servers = append(servers, p.server(item, Category(category.key)))
	}
	return servers
}
