package mcpfile

import (
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

var (
	variable = lazy.Regexp(`\$\{[A-Za-z_]\w*\}|\$[A-Za-z_]\w*`)
	seconds  = lazy.Regexp(`^[0-9.]+$`)
)

// expand returns a single value as it was typed, so that 1.10 and 007 keep their digits, with its
// variables replaced. It also returns the references, such as "${KEY}", that are not set.
func (p *parser) expand(f field) (text string, unset []string) {
	switch {
	case f.value.Kind != yaml.ScalarNode:
		p.failf(f.line, `%q needs a single value here: quote one that holds ": " or starts with "[" or "{"`, f.key)
		return "", nil
	case f.value.Tag == literalTag || !strings.Contains(f.value.Value, "$"):
		return f.value.Value, nil
	}
	references, substitute := variable, p.substitute
	if p.list != nil {
		references, substitute = listReference, p.list.current.substitute
	}
	text = references.ReplaceAllStringFunc(f.value.Value, func(reference string) string {
		value, set := substitute(f, reference)
		if !set {
			unset = append(unset, reference)
			return reference
		}
		if p.expanded += len(value); p.expanded > maxGrowth {
			p.failf(f.line, "variables add more than %d MiB to the file: use fewer or shorter ones", maxGrowth>>20)
			return ""
		}
		return value
	})
	return text, unset
}

func (p *parser) substitute(f field, reference string) (value string, set bool) {
	return p.lookUp(Use{Namespace: p.reading, Key: f.key, Reference: reference})
}

func variableName(reference string) string {
	return strings.Trim(reference, "${}")
}

// text returns a value that can be handed to the operating system.
func (p *parser) text(f field) string {
	text, _ := p.expand(f)
	if strings.ContainsRune(text, 0) {
		p.failf(f.line, "%q holds a NUL character: remove it", f.key)
	}
	return text
}

func (p *parser) texts(f field) []string {
	var texts []string
	for _, item := range p.items(f, `write it as ["one", "two"]`) {
		if isNull(item.value) && item.value.Value == "" {
			p.failf(item.line, `%q has an item without a value: remove it, or write ""`, f.key)
		}
		texts = append(texts, p.text(item))
	}
	return texts
}

// word returns a value that names or counts something, for which case and padding mean nothing.
func (p *parser) word(f field) string {
	text, unset := p.expand(f)
	if len(unset) > 0 {
		p.failf(f.line, "%q needs the variable %s, which is not set", f.key, variableName(unset[0]))
	}
	return strings.ToLower(strings.TrimSpace(text))
}

func (p *parser) boolean(f field) bool {
	switch p.word(f) {
	case "true", "yes", "y", "on", "1":
		return true
	case "false", "no", "n", "off", "0":
	default:
		p.failf(f.line, "%q must be true or false", f.key)
	}
	return false
}

func (p *parser) count(f field) int {
	n, err := strconv.Atoi(p.word(f))
	if err != nil || n < 1 {
		p.failf(f.line, "%q must be a whole number, 1 or more", f.key)
	}
	return n
}

func (p *parser) duration(f field) time.Duration {
	text := p.word(f)
	if seconds.MatchString(text) {
		text += "s"
	}
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d <= 0 {
		p.failf(f.line, `%q must be a time above zero: seconds, such as 90, or with a unit, such as "90s" or "1h30m"`, f.key)
	}
	return d
}

// table reads a mapping of the user's own names. Each value reaches read under the table's key,
// because a mistyped name may hold a credential and must stay out of messages.
func (p *parser) table(f field, read func(name string, value field) string) map[string]string {
	var table map[string]string
	for _, row := range p.fields(f.value, strconv.Quote(f.key)+` must be a mapping: write each line as "NAME: value"`) {
		if table == nil {
			table = map[string]string{}
		}
		if isNull(row.value) && p.list != nil {
			continue // VS Code takes null for a variable that is not set.
		}
		if isNull(row.value) {
			p.failf(row.line, `%q has a name without a value: write "NAME: value", or "" for an empty one`, f.key)
		}
		table[row.key] = read(row.key, field{key: f.key, line: row.line, value: row.value})
	}
	return table
}
