package lease

import (
	"encoding/json"
	"maps"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// ContentKind is a list that a server may have beside its tools.
type ContentKind struct {
	Method mcp.MCPMethod
	// Member has the items in the method's result, and Capability is what a server declares to have any.
	Member, Capability string
}

// ContentKinds are all that there are, with the one that may be long last.
var ContentKinds = []ContentKind{
	{mcp.MethodPromptsList, "prompts", "prompts"},
	{mcp.MethodResourcesTemplatesList, "resourceTemplates", "resources"},
	{mcp.MethodResourcesList, "resources", "resources"},
}

// ContentListedBy returns the kind that a method lists, if it lists one.
func ContentListedBy(method mcp.MCPMethod) (ContentKind, bool) {
	for _, kind := range ContentKinds {
		if kind.Method == method {
			return kind, true
		}
	}
	return ContentKind{}, false
}

// Content is one list of a server that nobody has used.
type Content struct {
	Items []json.RawMessage `json:"items,omitempty"`
	// TooLarge is set in place of Items for a list that a Catalog has no room for.
	TooLarge bool `json:"too_large,omitempty"`
}

// Declares reports whether the server has a capability.
func (l Listing) Declares(capability string) bool {
	declared := rawjson.ParseObject(l.Capabilities).Get(capability)
	return rawjson.IsObject(declared) || string(declared) == "true"
}

// HasAllContent reports whether each list that the server declares has been learnt.
func (c *Catalog) HasAllContent() bool {
	for _, listing := range c.Parts {
		for _, kind := range ContentKinds {
			if _, learnt := listing.Content[kind.Member]; !learnt && listing.Declares(kind.Capability) {
				return false
			}
		}
	}
	return true
}

// KeepContentOf fills in the lists that only an earlier Catalog of the same server has.
func (c *Catalog) KeepContentOf(earlier *Catalog) {
	for part, listing := range c.Parts {
		if kept := maps.Clone(earlier.Parts[part].Content); kept != nil {
			maps.Copy(kept, listing.Content)
			listing.Content = kept
			c.Parts[part] = listing
		}
	}
}
