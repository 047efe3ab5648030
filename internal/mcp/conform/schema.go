package conform

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// maxDepth bounds the nesting of a schema, with its references, well below where JavaScript's stack ends.
const maxDepth = 100

var isTypeName = oneOf("object", "array", "string", "number", "integer", "boolean", "null")

// compiles reports whether Ajv surely compiles a schema. The TypeScript client has it compile every
// outputSchema, and fails the list of tools at the first that it cannot. Where in doubt the answer is no,
// which costs a client only a check of the tool's results.
func compiles(schema json.RawMessage) bool {
	c := &compiler{root: schema, seen: map[string]bool{}}
	c.keywords = c.shape()
	// Names below the top are global in Ajv, so two servers' can collide.
	inner := rawjson.ParseObject(schema).Except("$id").JSON()
	named := func(keyword string) bool { return bytes.Contains(inner, []byte(keyword)) }
	return isObject(schema) && !slices.ContainsFunc([]string{`"$id"`, `"$anchor"`, `"$dynamicAnchor"`}, named) && c.schema(schema)
}

type compiler struct {
	root     json.RawMessage
	keywords shape
	// seen are the references that have been followed.
	seen  map[string]bool
	depth int
}

func (c *compiler) shape() shape {
	schemas, names := listOf(c.schema), listOf(isString)
	keywords := shape{
		"$ref": c.reference, "$schema": isString, "format": isString, "required": names,
		"type":              either(isTypeName, listOf(isTypeName)),
		"items":             either(c.schema, schemas),
		"properties":        mapOf(nil, c.schema),
		"dependentSchemas":  mapOf(nil, c.schema),
		"dependentRequired": mapOf(nil, names),
		"dependencies":      mapOf(nil, either(c.schema, names)),
		"patternProperties": mapOf(isPattern, c.schema),
		"pattern":           func(value json.RawMessage) bool { return isString(value) && isPattern(rawjson.View(value).Str) },
		"enum":              func(value json.RawMessage) bool { return isList(value) && rawjson.View(value).Get("0").Exists() },
	}
	set := func(valid check, keys string) {
		for key := range strings.FieldsSeq(keys) {
			keywords[key] = valid
		}
	}
	set(c.schema, "not if then else contains propertyNames additionalItems additionalProperties unevaluatedItems unevaluatedProperties")
	set(schemas, "allOf anyOf oneOf prefixItems")
	set(isNumber, "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength")
	set(isNumber, "minItems maxItems minContains maxContains minProperties maxProperties")
	set(isBool, "uniqueItems nullable")
	set(never, "id $async $dynamicRef $recursiveRef formatMinimum formatMaximum formatExclusiveMinimum formatExclusiveMaximum")
	return keywords
}

func (c *compiler) schema(value json.RawMessage) bool {
	if !isObject(value) {
		return isBool(value)
	}
	c.depth++
	defer func() { c.depth-- }()
	schema := rawjson.ParseObject(value)
	if nullable := schema.Get("nullable"); nullable != nil {
		types := schema.Get("type")
		if !bytes.Contains(types, []byte(`"`)) || string(nullable) == "false" && bytes.Contains(types, []byte(`"null"`)) {
			return false
		}
	}
	return c.depth <= maxDepth && c.keywords.wrong(schema) == nil
}

// reference checks that a $ref leads to a schema of this document, and not only to further references.
func (c *compiler) reference(value json.RawMessage) bool {
	if c.seen[string(value)] {
		return true
	}
	c.seen[string(value)] = true
	target := c.resolve(value)
	for end, hops := target, 0; end != nil && hops < maxDepth; hops++ {
		next := rawjson.ParseObject(end).Get("$ref")
		if next == nil {
			return c.schema(target)
		}
		end = c.resolve(next)
	}
	return false
}

var unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")

func (c *compiler) resolve(reference json.RawMessage) json.RawMessage {
	steps := strings.Split(rawjson.View(reference).Str, "/")
	if steps[0] != "#" {
		return nil
	}
	at := c.root
	for _, step := range steps[1:] {
		key, err := url.PathUnescape(step)
		if err != nil {
			return nil
		}
		items := slices.Collect(rawjson.Items(at))
		at = rawjson.ParseObject(at).Get(unescapeStep.Replace(key))
		if i, err := strconv.Atoi(key); err == nil && 0 <= i && i < len(items) {
			at = items[i]
		}
	}
	return at
}

// The parts of a regular expression that JavaScript takes with the flag u. Go checks how they nest.
const (
	jsClassEscape = `\\[dDsSwW]|\\[pP]\{(?:[LMNPSZ]|L[ul]|Nd)\}`
	jsEscape      = `\\[fnrtv^$\\.*+?()[\]{}|/]|\\x[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}`
	jsInClass     = `(?:[^\\\]-]|\\-|` + jsEscape + `)`
	jsClass       = `\[-?(?:` + jsInClass + `(?:-` + jsInClass + `)?|` + jsClassEscape + `)*-?\]`
	jsAtom        = `[^\\^$*+?()[\]{}|]|\)|` + jsClass + `|` + jsClassEscape + `|` + jsEscape
	jsQuantifier  = `(?:[*+?]|\{\d+(?:,\d*)?\})\??`
)

var (
	jsPattern = lazy.Regexp(`^(?:(?:` + jsAtom + `)(?:` + jsQuantifier + `)?|[|^$]|\\[bB]|\((?:\?(?::|<?[=!]))?)*$`)
	// JavaScript repeats no lookaround, and this does not tell one's end from a group's.
	repeatedAfterLook = lazy.Regexp(`\(\?<?[=!](?s:.*)\)[*+?{]`)
	lookaround        = lazy.Regexp(`\(\?<?[=!]`)
	codeUnit          = lazy.Regexp(`\\u([[:xdigit:]]{4})`)
)

func isPattern(pattern string) bool {
	if !jsPattern.MatchString(pattern) || repeatedAfterLook.MatchString(pattern) {
		return false
	}
	_, err := regexp.Compile(codeUnit.ReplaceAllString(lookaround.ReplaceAllString(pattern, "(?:"), `\x{$1}`))
	return err == nil
}
