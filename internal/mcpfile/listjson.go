package mcpfile

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// maxBrackets bounds the depth to which the JSON library recurses.
const maxBrackets = 50_000

var (
	startsAsJSON = lazy.Regexp(`^\s*(\{|//|/\*)`)
	lineEnd      = lazy.Regexp(`\r\n?`)
)

// jsonDocument returns the top node of JSON that may have comments and trailing commas.
func (p *parser) jsonDocument(text []byte) *yaml.Node {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		p.failf(0, "the file has more than %d objects and lists: copy its servers to a file of their own", maxBrackets)
		return nil
	}
	// The library wants a line break after a comment, also on the last line.
	text = append(lineEnd.ReplaceAll(text, []byte("\n")), '\n')
	if line := findLine(text, 1, isNotText); line > 0 {
		p.failf(line, notTextMessage)
		return nil
	}
	value, err := hujson.Parse(text)
	if err != nil {
		p.jsonError(err, text)
		return nil
	}
	return (&jsonWalk{text: text, line: 1}).node(value)
}

// jsonError rewords the library's errors, which quote the file.
func (p *parser) jsonError(err error, text []byte) {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	cure := "check the commas, the brackets and the double quotes"
	switch problem := err.Error(); {
	case findLine(text, 1, oddSpace.Match) == line:
		cure = oddSpaceMessage
	case strings.Contains(problem, `invalid literal: "`):
		cure = `close each string on its line, and write each backslash twice, as in "C:\\Users"`
	case strings.HasSuffix(problem, "unexpected EOF"):
		cure = "the file ends inside a bracket, a string or a comment: close it"
	case strings.Contains(problem, "expecting ','"):
		cure = "a comma or a closing bracket is missing before this place"
	}
	p.err = &Error{File: p.name, Line: line, Column: column, Message: "invalid JSON: " + cure}
}

// jsonWalk turns values into the nodes that YAML gives. It counts lines, so values must come in the text's order.
type jsonWalk struct {
	text         []byte
	offset, line int
}

func (w *jsonWalk) node(value hujson.Value) *yaml.Node {
	w.line += bytes.Count(w.text[w.offset:value.StartOffset], []byte("\n"))
	w.offset = value.StartOffset
	n := &yaml.Node{Line: w.line}
	switch v := value.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		for _, member := range v.Members {
			n.Content = append(n.Content, w.node(member.Name), w.node(member.Value))
		}
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range v.Elements {
			n.Content = append(n.Content, w.node(element))
		}
	case hujson.Literal:
		n.Kind, n.Value = yaml.ScalarNode, v.String()
		if v.Kind() == '"' {
			n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
		}
	}
	return n
}
