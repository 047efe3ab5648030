package mcpfile

import (
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// A list is the file in which an MCP client keeps its servers. It is read as one agent, named as the key
// that holds the servers, whose default root has each of them under action.

// Disabled is why a template's entry is unavailable where its list has switched it off. Parse leaves it out.
const Disabled = "the file has switched it off"

const usualListKey = "mcpServers"

// listPaths lead to the servers. VS Code's settings.json has the last two.
var listPaths = [][]string{{usualListKey}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}}

var (
	mentionsList     = lazy.Regexp(`(?i)\b(mcp[_.]?)?servers\W{0,3}\s*:`)
	mentionsCategory = lazy.Regexp(`\b(action|data_collection)["']?\s*:\s*\[`)
)

// list is a list while it is read.
type list struct {
	*parser
	top *yaml.Node
	// project is what Claude Code's .claude.json has for the working directory, or nil.
	project *yaml.Node
	client  listClient
	// prefixes are those that have been given out, with their servers' lines.
	prefixes map[string]int
	// disabled are the entries that are left out.
	disabled []Server
	// current is the entry that is being read.
	current *listEntry
}

// parseList reads what has failed as an mcp.yaml. It returns neither a file nor a fault for what is no list either.
func (p *parser) parseList(data []byte) *File {
	text := p.decode(data)
	isJSON := startsAsJSON.Match(text)
	l := &list{parser: p, prefixes: map[string]int{}}
	if isJSON {
		l.top = p.jsonDocument(text)
	} else if mentionsList.Match(text) {
		l.top = p.document(data)
	}
	if p.err != nil {
		if !isJSON || !mentionsList.Match(text) || mentionsCategory.Match(text) {
			p.err = nil
		}
		return nil
	}
	l.project = currentProject(child(l.top, "projects"))
	agent, holders := l.holders(isJSON)
	if len(holders) == 0 && (!isJSON || !l.hasOnlySettings(text)) {
		if isJSON && child(l.top, "projects") != nil && mentionsList.Match(text) {
			p.failf(0, `the file has servers only under "projects": run the command in one of those directories`)
		}
		return nil
	}
	p.list = l
	root := Root{Name: DefaultRoot, Action: l.servers(holders)}
	return &File{Agents: []Agent{{Name: agent, Roots: []Root{root}}}, Disabled: l.disabled}
}

// hasOnlySettings recognises the file of a Claude Desktop that has no servers, and so no key for them.
func (l *list) hasOnlySettings(text []byte) bool {
	isClaudes := filepath.Base(l.name) == "claude_desktop_config.json" ||
		child(l.top, "preferences") != nil || child(l.top, "globalShortcut") != nil
	// Servers under a misspelt key are a fault.
	holdsServers := func(n *yaml.Node) bool { return isListEntry(n) || anyChild(n, isListEntry) }
	return isClaudes && !mentionsCategory.Match(text) && !anyChild(l.top, holdsServers)
}

// child follows keys, in any case, and returns nil where one is missing.
func child(n *yaml.Node, keys ...string) *yaml.Node {
	if n == nil || len(keys) == 0 {
		return n
	}
	var found *yaml.Node
	for key, value := range pairs(n) {
		if foldKey(key) == foldKey(keys[0]) {
			found = value
		}
	}
	return child(found, keys[1:]...)
}

func currentProject(projects *yaml.Node) (project *yaml.Node) {
	here, err := os.Getwd()
	if err != nil {
		return nil
	}
	longest := 0
	for dir, settings := range pairs(projects) {
		if below, err := filepath.Rel(dir, here); err == nil && filepath.IsLocal(below) && len(dir) > longest {
			project, longest = settings, len(dir)
		}
	}
	return project
}

// holders returns the nodes that map names to servers.
func (l *list) holders(isJSON bool) (agent string, holders []*yaml.Node) {
	agent = usualListKey
	for _, path := range listPaths {
		holder := child(l.top, path...)
		if holder == nil {
			continue
		}
		isWholeAndEmpty := len(holder.Content) == 0 && len(l.top.Content) == 2
		if !isJSON && !isWholeAndEmpty && !anyChild(holder, isListEntry) {
			continue
		}
		if anyChild(holder, isRootNode) {
			return "", nil
		}
		if len(holders) == 0 && path[0] != usualListKey {
			agent = "servers"
		}
		holders = append(holders, holder)
	}
	if holder := child(l.project, usualListKey); holder != nil {
		holders = append(holders, holder)
	}
	// A Claude Code plugin's .mcp.json has its servers at the top.
	isOther := func(n *yaml.Node) bool { return !isListEntry(n) }
	if len(holders) == 0 && isJSON && anyChild(l.top, isListEntry) && !anyChild(l.top, isOther) {
		holders = append(holders, l.top)
	}
	return agent, holders
}

func anyChild(n *yaml.Node, is func(*yaml.Node) bool) bool {
	for _, value := range pairs(n) {
		if is(value) {
			return true
		}
	}
	return false
}

func isRootNode(n *yaml.Node) bool {
	return slices.ContainsFunc(categoryKeys, func(key string) bool { return child(n, key) != nil })
}

func isListEntry(n *yaml.Node) bool {
	return slices.ContainsFunc([]string{"command", "url", "serverUrl", "httpUrl"}, func(key string) bool {
		value := child(n, key)
		return value != nil && value.Kind == yaml.ScalarNode
	})
}

// members is fields for a part of the file that matters, which may not have a key twice.
func (l *list) members(n *yaml.Node, complaint string) []field {
	if n.Kind == yaml.MappingNode {
		(&audit{parser: l.parser}).checkKeys(n)
	}
	return l.fields(n, complaint)
}

func (l *list) servers(holders []*yaml.Node) []Server {
	l.refuseRepeatedHolder()
	var named []field
	places := map[string]int{}
	for _, holder := range holders {
		for _, f := range l.members(holder, `the servers must be an object that maps each name to a "command" or a "url"`) {
			switch at, taken := places[f.key]; {
			case f.value.Kind != yaml.MappingNode && isComment(f.key):
			case taken && holder == child(l.project, usualListKey):
				named[at] = f
			case taken:
				l.failf(f.line, "the server %q is already on line %d: remove or rename one", f.key, named[at].line)
			default:
				places[f.key] = len(named)
				named = append(named, f)
			}
		}
	}
	l.client = clientOf(l.name, named)
	limits := l.limits()
	var servers []Server
	for _, f := range named {
		l.tally(&l.entries, f.line, "entries")
		if l.err != nil {
			return nil
		}
		if server := l.entry(f, limits); server.Unavailable != Disabled || l.template {
			servers = append(servers, server)
		} else {
			l.disabled = append(l.disabled, server)
		}
	}
	return servers
}

// refuseRepeatedHolder catches a second list that was pasted below the first, and would hide it.
func (l *list) refuseRepeatedHolder() {
	seen := map[string]bool{}
	for key, value := range pairs(l.top) {
		isHolder := slices.ContainsFunc(listPaths, func(path []string) bool { return foldKey(path[0]) == foldKey(key) })
		if isHolder && seen[foldKey(key)] {
			l.failf(value.Line, "the file has %q twice: move all servers into one", key)
		}
		seen[foldKey(key)] = true
	}
}
