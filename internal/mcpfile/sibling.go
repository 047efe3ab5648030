package mcpfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Value is a part of a file of another format that is read as mcp.yaml is: with the same encodings, limits,
// anchors and messages. Its methods keep the first fault, and go on with zero values. The zero Value is
// one that the file leaves out.
type Value struct {
	p *parser
	f field
}

// ReadSibling returns the whole of such a file, which is left out if the file is empty.
func ReadSibling(name string, data []byte) (Value, error) {
	p := &parser{name: name, mayBeEmpty: true, resolve: NoVariables}
	top := p.document(data)
	if top != nil && p.err == nil {
		p.checkBareTags(top, &cursor{text: p.source})
	}
	if p.err != nil {
		return Value{}, p.err
	}
	if top == nil {
		return Value{}, nil
	}
	mergeNewerKeys(top)
	return Value{p, field{line: top.Line, column: top.Column, value: top}}, nil
}

// Err returns the first fault in this value, in its parts, or in the value that it is a part of.
func (v Value) Err() error {
	if v.p == nil || v.p.err == nil {
		return nil
	}
	return v.p.err
}

// Apart returns the same value with a record of faults of its own, so that it can be read in a faulty file.
func (v Value) Apart() Value {
	if v.p != nil {
		v.p = &parser{name: v.p.name, source: v.p.source, resolve: NoVariables}
	}
	return v
}

// IsWritten reports whether the file has the value's key, even with nothing after it.
func (v Value) IsWritten() bool { return v.p != nil }

// IsSet reports whether the file gives the value.
func (v Value) IsSet() bool { return v.IsWritten() && !isNull(v.f.value) }

// IsLiteral reports whether the value is tagged as text in which nothing stands for a variable.
func (v Value) IsLiteral() bool { return v.IsSet() && v.f.value.Tag == literalTag }

// IsUnquoted reports whether the value is neither in quotes nor a block, so that " #" ends it.
func (v Value) IsUnquoted() bool { return v.IsSet() && v.f.value.Style&^yaml.TaggedStyle == 0 }

// JoinsLinesIn reports whether a part of the value's text stands on several lines of the file. It cannot
// tell between double quotes, where the text has escapes.
func (v Value) JoinsLinesIn(part string) bool {
	if !v.IsSet() || v.f.value.Style&yaml.DoubleQuotedStyle != 0 {
		return false
	}
	if v.f.value.Style&yaml.SingleQuotedStyle != 0 {
		part = strings.ReplaceAll(part, "'", "''")
	}
	return !bytes.Contains(v.p.source, []byte(strings.TrimSpace(part)))
}

// Place returns "file:line:column" for a value that is written.
func (v Value) Place() string { return fmt.Sprintf("%s:%d:%d", v.p.name, v.f.line, v.f.column) }

// Failf records a fault of a value that is written.
func (v Value) Failf(format string, args ...any) {
	v.placing(func() { v.p.failf(v.f.line, format, args...) })
}

// placing gives the value's column to a fault that read finds on its line.
func (v Value) placing(read func()) {
	if !v.IsWritten() || v.p.err != nil {
		return
	}
	read()
	if v.p.err != nil && v.p.err.Line == v.f.line {
		v.p.err.Column = v.f.column
	}
}

// Mapping returns the values of a mapping that may have the known keys. what names it in a message.
func (v Value) Mapping(what string, known ...string) map[string]Value {
	var fields []field
	complaint := fmt.Sprintf("%s must be a mapping, with keys such as %q", what, known[0])
	v.placing(func() { fields = v.p.fields(v.f.value, complaint) })
	values := map[string]Value{}
	for _, f := range fields {
		value := Value{v.p, f}
		if slices.Contains(known, f.key) {
			values[f.key] = value
		} else {
			value.placing(func() { v.p.unknownKey(f, known) })
		}
	}
	return values
}

// List returns the items of a list, none of which may be left empty.
func (v Value) List() []Value {
	var fields []field
	v.placing(func() { fields = v.p.items(v.f, `start each item with "- ", or write [one, two]`) })
	var items []Value
	for _, f := range fields {
		item := Value{v.p, f}
		if !item.IsSet() {
			item.Failf("%q has an item without a value: remove it", f.key)
		}
		items = append(items, item)
	}
	return items
}

// Text returns a single value as it was typed. No variable in it is replaced.
func (v Value) Text() (text string) {
	if v.IsSet() {
		v.placing(func() { text, _ = v.p.expand(v.f) })
	}
	return text
}

// Texts returns a list of single values.
func (v Value) Texts() (texts []string) {
	for _, item := range v.List() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Bool returns a value that is true or false.
func (v Value) Bool() (is bool) {
	if v.IsSet() {
		v.placing(func() { is = v.p.boolean(v.f) })
	}
	return is
}

// Duration returns a time above zero, or zero for a value that is left out.
func (v Value) Duration() (d time.Duration) {
	if v.IsSet() {
		v.placing(func() { d = v.p.duration(v.f) })
	}
	return d
}

// Draft is a mapping of such a file that is being written. Its methods leave out empty values.
type Draft struct{ m mapping }

// NewDraft returns an empty mapping.
func NewDraft() Draft { return Draft{newMapping()} }

// Text adds any text.
func (d Draft) Text(key, value string) { d.m.text(key, value) }

// Word adds a value that needs no quotes, if it is set.
func (d Draft) Word(key, value string, set bool) { d.m.plain(key, value, set) }

// Texts adds a list of texts.
func (d Draft) Texts(key string, values []string) { d.m.texts(key, values) }

// Mapping adds a mapping.
func (d Draft) Mapping(key string, value Draft) { d.m.collection(key, value.m.Node) }

// List adds a list of mappings.
func (d Draft) List(key string, items []Draft) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		list.Content = append(list.Content, item.m.Node)
	}
	d.m.collection(key, list)
}

// EmptyList adds "[]", for a key that says something by being there.
func (d Draft) EmptyList(key string) { d.m.put(key, &yaml.Node{Kind: yaml.SequenceNode}) }

// IsEmpty reports whether nothing has been added.
func (d Draft) IsEmpty() bool { return len(d.m.Content) == 0 }

// Bytes returns the mapping as a file.
func (d Draft) Bytes() ([]byte, error) { return encode(d.m.Node) }
