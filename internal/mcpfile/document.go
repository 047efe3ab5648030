package mcpfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

const (
	// maxGrowth bounds what aliases, and likewise variables, may add to a file.
	maxGrowth = 2 * MaxBytes
	// nodeWeight is what a node counts for beyond its text, so that empty ones are not free.
	nodeWeight = 8

	notTextMessage  = "this line has a control character or is not UTF-8: save the file as UTF-8"
	oddSpaceMessage = "this line has a no-break or other special space, as text from a web page does: type a plain one"
)

// decode returns a file's content as UTF-8.
func (p *parser) decode(data []byte) []byte {
	if len(data) > MaxBytes {
		p.failf(0, "the file is larger than %d MiB: share repeated entries through anchors, or split it", MaxBytes>>20)
		return nil
	}
	text, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil {
		p.failf(0, "%v: save the file as UTF-8", err)
		return nil
	}
	return text
}

// document returns the top node of the file's one YAML document, which is then safe to walk.
func (p *parser) document(data []byte) *yaml.Node {
	text := p.decode(data)
	if p.err != nil {
		return nil
	}
	if tooManyMarks(text) {
		p.failf(0, "the file has more than %d keys, items and comments: share repeated entries through anchors, or split it", maxMarks)
		return nil
	}

	var top *yaml.Node
	p.source = withoutJSONEscapes(text)
	decoder := yaml.NewDecoder(bytes.NewReader(p.source))
	for p.err == nil {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && top == nil && p.mayBeEmpty:
			return nil
		case errors.Is(err, io.EOF) && top == nil:
			// An editor's half-written file must not pass for one that removes every server.
			p.failf(0, `the file is empty: add an agent, or write "{}" for none`)
		case errors.Is(err, io.EOF):
			(&audit{parser: p, weights: map[*yaml.Node]int{}}).weigh(top)
			return top
		case err != nil:
			p.syntaxError(err, text)
		case isNull(doc.Content[0]):
		case top != nil:
			p.failf(doc.Line, `a second YAML document starts here: remove the "---"`)
		default:
			top = doc.Content[0]
		}
	}
	return nil
}

var jsonEscape = lazy.Regexp(`(?i)\\[\\/]|\\ud[89ab]..\\ud[c-f]..`)

// withoutJSONEscapes rewrites the escapes that JSON has and the YAML library refuses: "\/", and pairs such as "\ud83d\ude00".
func withoutJSONEscapes(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		if json.Unmarshal([]byte(`"`+string(escape)+`"`), &character) != nil || character == `\` {
			return escape
		}
		return []byte(character)
	})
}

var (
	yamlError     = lazy.Regexp(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = lazy.Regexp(`unknown anchor '(.*)' referenced`)
	codeFence     = lazy.Regexp("^\\s*```")
	oddSpace      = lazy.Regexp(`^[ -]*([\w.]+:)?[^\P{Zs} ]`)
	flowVariable  = lazy.Regexp(`[{\[,]\s*([\w.-]+:\s+)?[^\s"'{}\[\],]*\$\{`)
	negation      = lazy.Regexp(`^[ -]*\w+: +!+\w*[ .(]`)
	tabIndent     = lazy.Regexp(`^[ -]*\t`)
)

// syntaxError rewords the library's errors where they lack the line or the cure, or quote the file.
func (p *parser) syntaxError(err error, text []byte) {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	line, problem := max(line, 1), parts[2]

	if at := findLine(text, 1, isNotText); at > 0 && parts[1] == "" {
		p.failf(at, notTextMessage)
		return
	}
	if anchor := unknownAnchor.FindStringSubmatch(problem); anchor != nil {
		alias := regexp.MustCompile(`^([^#]*[\s\[{,])?\*` + regexp.QuoteMeta(anchor[1]) + `([^\w-]|$)`)
		p.failf(findLine(text, 1, alias.Match), `no anchor above defines this alias: define it with "&", or quote a value that starts with "*"`)
		return
	}
	// The library names the line on which the token before the tab began.
	tab := findLine(text, line, tabIndent.Match)
	switch {
	case tab == line, tab > 0 && strings.Contains(problem, "tab character"):
		p.failf(tab, "this line is indented with a tab: YAML allows only spaces")
	case findLine(text, line, codeFence.Match) == line:
		p.failf(line, "this line is a Markdown code fence: remove it")
	case findLine(text, 1, oddSpace.Match) > 0:
		p.failf(findLine(text, 1, oddSpace.Match), oddSpaceMessage)
	case findLine(text, line, isNegation) == line:
		p.failf(line, `YAML takes this "!" for a tag: quote a value that starts with "!"`)
	case strings.Contains(problem, "expected ','") && findLine(text, line, flowVariable.Match) > 0:
		p.failf(findLine(text, line, flowVariable.Match), `inside {…} or […], YAML needs quotes around a "${VARIABLE}"`)
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		p.failf(line, "a backslash in double quotes starts an escape: put a Windows path in single quotes")
	default:
		p.failf(line, "invalid YAML on or after this line: %s: check the indentation and the quotes", problem)
	}
}

func isNegation(line []byte) bool {
	return negation.Match(line) && !bytes.Contains(line, []byte(literalTag))
}

func isNotText(line []byte) bool {
	return !utf8.Valid(line) || bytes.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// findLine returns the number of the first matching line, starting at from, or 0.
func findLine(text []byte, from int, matches func([]byte) bool) int {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number >= from && matches(line) {
			return number
		}
	}
	return 0
}

// audit visits each node once, to refuse what YAML's grammar lets through: duplicate keys, foreign
// tags, and aliases that loop or multiply.
type audit struct {
	*parser
	weights map[*yaml.Node]int // of the anchored nodes that have been visited to their end
	growth  int
}

// weigh returns the size that n would have with its aliases written out.
func (a *audit) weigh(n *yaml.Node) int {
	if a.err != nil {
		return 0
	}
	if n.Kind == yaml.AliasNode {
		weight, complete := a.weights[n.Alias]
		if !complete {
			a.failf(n.Line, "this alias is inside its own anchor, so it would never end")
		}
		if a.growth += weight; a.growth > maxGrowth {
			a.failf(n.Line, "aliases add more than %d MiB to the file: nest fewer of them", maxGrowth>>20)
		}
		return weight
	}

	a.checkMarks(n)
	if n.Kind == yaml.MappingNode {
		a.checkKeys(n)
	}
	weight := nodeWeight + len(n.Value)
	for _, child := range n.Content {
		weight += a.weigh(child)
	}
	if n.Anchor != "" {
		a.weights[n] = weight
	}
	return weight
}

// checkMarks catches unquoted text that YAML took for a tag or an anchor, and so would lose.
func (a *audit) checkMarks(n *yaml.Node) {
	switch n.ShortTag() {
	case "!!str", "!!int", "!!float", "!!bool", "!!timestamp", "!!map", "!!seq", mergeTag:
	case "!!null":
		if n.Anchor != "" && n.Value == "" {
			a.failf(n.Line, `this anchor has no value: quote a value that starts with "&"`)
		}
	case literalTag:
		if n.Kind != yaml.ScalarNode {
			a.failf(n.Line, "%s applies to a single value: tag each one", literalTag)
		}
	default:
		a.failf(n.Line, `unknown tag: the only one is %s; quote a value that starts with "!"`, literalTag)
	}
}

func (a *audit) checkKeys(mapping *yaml.Node) {
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		name := resolve(key)
		switch first, seen := lines[name.Value]; {
		case name.Kind != yaml.ScalarNode || name.Value == "":
			a.failf(key.Line, `a key must be a name: quote a value that starts with "{"`)
		case name.Style == 0 && oddSpace.MatchString(name.Value):
			a.failf(key.Line, oddSpaceMessage)
		case name.ShortTag() == mergeTag:
		case seen:
			a.failf(key.Line, "the key %q is already on line %d: remove or rename one", printable(name.Value), first)
		default:
			lines[name.Value] = key.Line
		}
	}
}
