package mcpfile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// NeedsNewerRouter is why an entry with OAuth is unavailable to a router from before OAuth.
const NeedsNewerRouter = "its server needs OAuth, which this router is too old for: restart the pod"

// newerKeys is a top-level key under which entries get the keys that the oldest supported router would refuse.
// Its list has an anchor, so that router skips it as it does any place for anchors. Being in the same file, an
// entry is never read without them:
//
//	saucer.dev/newer-keys: &newer
//	  - entry: *entry1
//	    resources: {deny: ["file:///etc/*"]}
//
// A router refuses an unknown key here too. So the keys of a later release need a list under another name.
const newerKeys = "saucer.dev/newer-keys"

// oldestKeys are the keys of an entry that Marshal writes and the oldest supported router knows.
var oldestKeys = []string{
	"namespace", "type", "unavailable", "reset", "url", "auth", "headers", "ca_file", "command", "start_args",
	"env", "cwd", "timeout", "connect_timeout", "max_concurrency", "tools", "prefix", "secret_arguments",
}

// MarshalForAllRouters is Marshal for a file that older routers read too. They serve only tools, so they can
// do without the keys about anything else. An entry with OAuth is unavailable to them.
func MarshalForAllRouters(file *File) ([]byte, error) {
	text, err := Marshal(file)
	if err != nil {
		return nil, err
	}
	top := fileNode(file)
	nodes := entryNodes(top)
	list := &yaml.Node{Kind: yaml.SequenceNode, Anchor: "newer"}
	for i, entry := range slices.Collect(file.Entries()) {
		if newer := takeNewerKeys(nodes[i], entry); len(newer) > 0 {
			nodes[i].Anchor = fmt.Sprint("entry", len(list.Content)+1)
			item := newMapping()
			item.put("entry", &yaml.Node{Kind: yaml.AliasNode, Value: nodes[i].Anchor})
			item.Content = append(item.Content, newer...)
			list.Content = append(list.Content, item.Node)
		}
	}
	if len(list.Content) == 0 {
		return text, nil
	}
	mapping{top}.put(newerKeys, list)
	if text, err = encode(top); err != nil {
		return nil, err
	}
	if _, err := Parse("mcp.yaml", text); err != nil {
		return nil, blame(err, text)
	}
	return text, nil
}

// entryNodes returns the entries of what fileNode has built, in the order of Entries.
func entryNodes(n *yaml.Node) (entries []*yaml.Node) {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	for pair := range slices.Chunk(n.Content, 2) {
		entries = append(entries, entryNodes(pair[1])...)
	}
	return entries
}

// takeNewerKeys leaves in an entry's node what older routers are to read, and returns the other keys and values.
func takeNewerKeys(node *yaml.Node, entry *Server) []*yaml.Node {
	// A router that has a policy and no OAuth would take NeedsPolicy for an open entry.
	closes := entry.OAuth != nil && (entry.Unavailable == "" || entry.Unavailable == NeedsPolicy)
	older, newer := newMapping(), newMapping()
	for pair := range slices.Chunk(node.Content, 2) {
		into := newer
		if key := pair[0].Value; slices.Contains(oldestKeys, key) && (key != "unavailable" || !closes) {
			into = older
		}
		into.Content = append(into.Content, pair...)
	}
	if closes {
		older.text("unavailable", NeedsNewerRouter)
		newer.plain("unavailable", "null", entry.Unavailable == "")
	}
	node.Content = older.Content
	return newer.Content
}

// addNewerKeys puts the keys under newerKeys into their entries, ahead of those that they replace.
func (p *parser) addNewerKeys(top *yaml.Node) {
	if top.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(top.Content, 2) {
		if pair[0].Value != newerKeys || pair[1].Kind != yaml.SequenceNode {
			continue
		}
		for _, item := range pair[1].Content {
			entry := extendedBy(item)
			if entry == nil {
				p.failf(item.Line, `an item of %q must start with "entry: *ANCHOR", and merge nothing`, newerKeys)
				return
			}
			entry.Content = slices.Concat(item.Content[2:], entry.Content)
		}
	}
}

// extendedBy returns the entry that an item names, or nil. A merge in the item could make the entry hold itself.
func extendedBy(item *yaml.Node) *yaml.Node {
	merges := func(n *yaml.Node) bool { return resolve(n).ShortTag() == mergeTag }
	if item.Kind != yaml.MappingNode || len(item.Content) == 0 || slices.ContainsFunc(item.Content, merges) {
		return nil
	}
	key, value := item.Content[0], item.Content[1]
	if key.Value != "entry" || value.Kind != yaml.AliasNode || value.Alias.Kind != yaml.MappingNode {
		return nil
	}
	return value.Alias
}
