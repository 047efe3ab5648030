package mcpfile

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// ForNewerReaders adds keys to the top of a file so that a reader which lacks them does not see them, and so
// does not refuse the file. They stand in a merge, under a value of cover that an earlier one overrides:
//
//	<<:
//	  - audit: null
//	  - audit:
//	      saucer.dev/newer-keys:
//	        console: {watch: [alice]}
//
// cover is a key that all readers know, and for which null is as good as leaving it out. A reader that knows
// newerKeys refuses an unknown key under it, so the keys of a later release need another name.
func (d Draft) ForNewerReaders(cover string, keys Draft) {
	if keys.IsEmpty() {
		return
	}
	winner, loser, marked := newMapping(), newMapping(), newMapping()
	winner.plain(cover, "null", true)
	marked.put(newerKeys, keys.m.Node)
	loser.put(cover, marked.Node)
	sources := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{winner.Node, loser.Node}}
	d.m.Content = append(d.m.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "<<"}, sources)
}

// mergeNewerKeys makes what ForNewerReaders has written one more source of its merge.
func mergeNewerKeys(top *yaml.Node) {
	if top.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(top.Content, 2) {
		sources := pair[1]
		if pair[0].ShortTag() != mergeTag || sources.Kind != yaml.SequenceNode || len(sources.Content) != 2 {
			continue
		}
		_, marked := onlyPair(sources.Content[1])
		if key, keys := onlyPair(marked); key == newerKeys && keys.Kind == yaml.MappingNode {
			sources.Content = append(sources.Content, keys)
		}
	}
}

// onlyPair returns nothing unless n is a mapping with one key.
func onlyPair(n *yaml.Node) (key string, value *yaml.Node) {
	if n == nil || n.Kind != yaml.MappingNode || len(n.Content) != 2 {
		return "", nil
	}
	return n.Content[0].Value, n.Content[1]
}
