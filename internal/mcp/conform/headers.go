package conform

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// HeaderKeyword in the schema of an argument has clients repeat that argument in a header.
const HeaderKeyword = "x-mcp-header"

var (
	headerName  = lazy.Regexp("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	isPrimitive = oneOf("string", "integer", "boolean")

	// The keywords whose values are schemas or lists of them, and those whose values are maps of them.
	holdSchemas = strings.Fields("items prefixItems additionalItems unevaluatedItems contains oneOf anyOf allOf not " +
		"if then else additionalProperties unevaluatedProperties propertyNames contentSchema")
	nameSchemas = strings.Fields("properties patternProperties dependentSchemas dependencies $defs definitions")
)

// HeaderFault says why an input schema's use of HeaderKeyword makes its tool invalid, or returns "".
func HeaderFault(schema json.RawMessage) string {
	walk := headerWalk{seen: map[string]bool{}}
	walk.schema(schema, true, 0)
	return walk.fault
}

type headerWalk struct {
	seen  map[string]bool
	fault string
}

// schema is reachable if nothing but "properties" leads to it.
func (w *headerWalk) schema(raw json.RawMessage, reachable bool, depth int) {
	if depth > maxDepth || w.fault != "" {
		return
	}
	for item := range rawjson.Items(raw) {
		w.schema(item, false, depth+1)
	}
	schema := rawjson.ParseObject(raw)
	if schema.Get(HeaderKeyword) != nil {
		w.fault = w.judge(schema, reachable && depth > 0)
	}
	for _, member := range schema {
		switch {
		case slices.Contains(holdSchemas, member.Key):
			w.schema(member.Value, false, depth+1)
		case slices.Contains(nameSchemas, member.Key):
			for _, inner := range rawjson.Members(member.Value) {
				w.schema(inner, reachable && member.Key == "properties", depth+1)
			}
		}
	}
}

func (w *headerWalk) judge(schema rawjson.Object, isProperty bool) string {
	name, types := schema.Text(HeaderKeyword), schema.Get("type")
	var fault string
	switch {
	case !headerName.MatchString(name):
		fault = "is not a header's name"
	case !isProperty:
		fault = "is not on a plain property"
	case !either(isPrimitive, listOf(isPrimitive))(types):
		fault = "is not on a string, an integer or a boolean"
	case w.seen[strings.ToLower(name)]:
		fault = "is there twice"
	default:
		w.seen[strings.ToLower(name)] = true
		return ""
	}
	return fmt.Sprintf("%s %.60q %s", HeaderKeyword, name, fault)
}
