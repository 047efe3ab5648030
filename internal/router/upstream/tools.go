package upstream

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/conform"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// Tool is a tool as its server lists it.
type Tool struct {
	Name string
	// Raw is the whole definition, as it arrived.
	Raw json.RawMessage
	// Mended is Raw as strict MCP clients accept it, and as is true of the router.
	Mended json.RawMessage
	// InputSchema is a part of Raw.
	InputSchema json.RawMessage
	// ReadOnly is the tool's readOnlyHint.
	ReadOnly bool
	// WrapsResult is true where FastMCP puts the real result under the key "result".
	WrapsResult bool
	// Screenshot is true where the definition has the mark frame.ScreenshotMeta.
	Screenshot bool
	// PerCaller is true where the definition has the mark frame.PerCallerMeta.
	PerCaller bool
	// ShowsScreen is true where the definition has the mark watch.LookMeta.
	ShowsScreen bool
	// MirrorsArguments is true where the schema wants some arguments repeated in headers.
	MirrorsArguments bool
	// Unlisted is true where it wants that in a way for which MCP has clients leave the tool out. The tool keeps
	// its name, so that a command for it goes to no other server.
	Unlisted bool
}

// parseTool also returns the members that it had to mend.
func parseTool(raw json.RawMessage) (*Tool, []string) {
	mended, wrong := conform.Tool(raw)
	members := rawjson.ParseObject(raw)
	isSet := func(member, key string) bool {
		return string(rawjson.ParseObject(members.Get(member)).Get(key)) == "true"
	}
	tool := &Tool{
		Name:        members.Text("name"),
		Raw:         raw,
		Mended:      withoutExecution(mended),
		InputSchema: members.Get("inputSchema"),
		ReadOnly:    isSet("annotations", "readOnlyHint"),
		WrapsResult: isSet("outputSchema", "x-fastmcp-wrap-result"),
		Screenshot:  isSet("_meta", frame.ScreenshotMeta),
		PerCaller:   isSet("_meta", frame.PerCallerMeta),
		ShowsScreen: isSet("_meta", watch.LookMeta),
	}
	if bytes.Contains(tool.InputSchema, []byte(`"`+conform.HeaderKeyword+`"`)) {
		tool.Unlisted = conform.HeaderFault(tool.InputSchema) != ""
		tool.MirrorsArguments = !tool.Unlisted
	}
	return tool, wrong
}

// Catalog is a server's tools. A nil Catalog is empty.
type Catalog struct {
	list      []*Tool
	byName    map[string]*Tool
	observers int
	faults    []string
	// source is the digest of the definitions that it was made of.
	source uint64
}

// List returns the tools in the server's order.
func (c *Catalog) List() []*Tool {
	if c == nil {
		return nil
	}
	return c.list
}

// Find returns the tool of that name, or nil.
func (c *Catalog) Find(name string) *Tool {
	if c == nil {
		return nil
	}
	return c.byName[name]
}

// MarksReadOnly reports whether any tool has the readOnlyHint.
func (c *Catalog) MarksReadOnly() bool { return c != nil && c.observers > 0 }

// Faults says which definitions did not fit MCP's schema, or returns "".
func (c *Catalog) Faults() string {
	const few = 5
	if c == nil || c.faults == nil {
		return ""
	}
	text := strings.Join(c.faults[:min(len(c.faults), few)], "; ")
	if len(c.faults) > few {
		text += fmt.Sprintf("; and %d more", len(c.faults)-few)
	}
	return "its list of tools is not valid MCP, so correct the server: " + text
}

func (c *Catalog) add(tool *Tool, wrong []string) {
	switch {
	case tool.Name == "":
		c.faults = append(c.faults, "left out a tool without a name")
		return
	case c.byName[tool.Name] != nil:
		c.faults = append(c.faults, fmt.Sprintf("left out a second %.100q", tool.Name))
		return
	case tool.Unlisted:
		c.faults = append(c.faults, fmt.Sprintf("left out %.100q, whose %s", tool.Name, conform.HeaderFault(tool.InputSchema)))
	case wrong != nil:
		c.faults = append(c.faults, fmt.Sprintf("mended or dropped %.100s of %.100q", strings.Join(wrong, ", "), tool.Name))
	}
	c.list = append(c.list, tool)
	c.byName[tool.Name] = tool
	if tool.ReadOnly {
		c.observers++
	}
}

func (c *Catalog) equal(other *Catalog) bool {
	return other != nil && slices.Equal(c.faults, other.faults) &&
		slices.EqualFunc(c.list, other.list, func(a, b *Tool) bool { return bytes.Equal(a.Raw, b.Raw) })
}

// isMadeOf spares a listing that has not changed the work of NewCatalog.
func (c *Catalog) isMadeOf(definitions []json.RawMessage) bool {
	return c != nil && c.source == digestOf(definitions)
}

var digestSeed = maphash.MakeSeed()

func digestOf(definitions []json.RawMessage) uint64 {
	var hash maphash.Hash
	hash.SetSeed(digestSeed)
	for _, definition := range definitions {
		_, _ = hash.Write(definition) // It never fails.
	}
	return hash.Sum64()
}

// NewCatalog takes the items of a tools/list.
func NewCatalog(definitions []json.RawMessage) *Catalog {
	catalog := &Catalog{byName: map[string]*Tool{}, source: digestOf(definitions)}
	for _, definition := range definitions {
		catalog.add(parseTool(definition))
	}
	return catalog
}
