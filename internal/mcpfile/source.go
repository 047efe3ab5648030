package mcpfile

import (
	"bytes"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// cursor finds nodes in the text that they were read from. It is quick if they come in the text's order.
type cursor struct {
	text []byte
	// offset is that of line and column, which count from 0 and in characters.
	offset, line, column int
}

// from returns the text from the start of a node on, with its anchor and tag.
func (c *cursor) from(n *yaml.Node) []byte {
	line, column := n.Line-1, n.Column-1
	if line < c.line || line == c.line && column < c.column {
		*c = cursor{text: c.text}
	}
	for c.offset < len(c.text) && (c.line < line || c.line == line && c.column < column) {
		r, size := utf8.DecodeRune(c.text[c.offset:])
		c.offset += size
		c.column++
		switch r {
		case '\r':
			if bytes.HasPrefix(c.text[c.offset:], []byte("\n")) {
				c.offset++
			}
			fallthrough
		case '\n', '\u0085', '\u2028', '\u2029':
			c.line, c.column = c.line+1, 0
		}
	}
	return c.text[c.offset:]
}

var startsWithTag = lazy.Regexp(`^(&[\w-]+(\s+#.*)*\s+)?!`)

// checkBareTags refuses a "!" that stands alone before a value. It is a tag of which the library leaves no trace.
func (p *parser) checkBareTags(n *yaml.Node, source *cursor) {
	isUntagged := n.Kind == yaml.ScalarNode && n.Value != "" && n.Style&yaml.TaggedStyle == 0
	if isUntagged && startsWithTag.Match(source.from(n)) {
		p.failf(n.Line, `YAML takes this "!" for a tag, and drops it: quote the whole value, as in '!(tool == "a")'`)
	}
	for _, child := range n.Content {
		p.checkBareTags(child, source)
	}
}
