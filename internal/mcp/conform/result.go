package conform

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

var (
	resultShape = shape{
		"isError": isBool,
		"_meta": shape{
			"progressToken":                        either(isString, isNumber),
			"io.modelcontextprotocol/related-task": shape{"taskId": isString}.with("taskId"),
		}.with(),
	}
	// extrasShape is what a block can do without.
	extrasShape = shape{
		"_meta": isObject, "icons": isIcons, "title": isString, "description": isString, "mimeType": isString, "size": isNumber,
		"annotations": shape{"audience": listOf(oneOf("user", "assistant")), "priority": isShare, "lastModified": isTime}.with(),
	}
	resourceExtras = shape{"mimeType": isString, "_meta": isObject}
	isMedia        = shape{"data": isBase64, "mimeType": isString}.having("data", "mimeType")
	blockChecks    = map[string]func(rawjson.Object) bool{
		"text":          shape{"text": isString}.having("text"),
		"image":         isMedia,
		"audio":         isMedia,
		"resource_link": shape{"uri": isString, "name": isString}.having("uri", "name"),
		"resource": shape{"resource": either(
			shape{"uri": isString, "text": isString}.with("uri", "text"),
			shape{"uri": isString, "blob": isBase64}.with("uri", "blob"),
		)}.having("resource"),
	}
)

// Result returns a tool's result as clients accept it, and whether that is another. It drops the optional
// members that are wrong, and turns a block that cannot be mended into text, so that nothing of it is lost.
func Result(result rawjson.Object) (mended rawjson.Object, changed bool) {
	return ResultIn(nil, result)
}

// ResultIn is Result that leaps over the large values of the message which the result came in.
func ResultIn(message rawjson.Outline, result rawjson.Object) (mended rawjson.Object, changed bool) {
	if wrong := resultShape.wrong(result); wrong != nil {
		result, changed = without(result, wrong), true
	}
	content := result.Get("content")
	var blocks []json.RawMessage
	switch {
	case isList(content):
		blocks = slices.Collect(message.Items(content))
	case content == nil:
		return result, changed
	case string(content) != "null":
		blocks = append(blocks, content)
	}
	valid := isList(content)
	for i, block := range blocks {
		if other := mendBlock(block, message.ParseObject(block)); other != nil {
			blocks[i], valid = other, false
		}
	}
	if valid {
		return result, changed
	}
	return result.With("content", rawjson.List(blocks)), true
}

// mendBlock returns nil for a block that is valid.
func mendBlock(raw json.RawMessage, block rawjson.Object) json.RawMessage {
	valid := blockChecks[block.Text("type")]
	if valid == nil {
		return asText(raw)
	}
	resource := rawjson.ParseObject(block.Get("resource"))
	wrong, wrongInResource := extrasShape.wrong(block), resourceExtras.wrong(resource)
	if wrong == nil && wrongInResource == nil && valid(block) {
		return nil
	}
	block = withBase64(without(block, wrong), "data")
	if resource != nil {
		block = block.With("resource", withBase64(without(resource, wrongInResource), "blob").JSON())
	}
	if valid(block) {
		return block.JSON()
	}
	return asText(raw)
}

func asText(value json.RawMessage) json.RawMessage {
	if !isString(value) {
		value = rawjson.String(string(value))
	}
	return fmt.Appendf(nil, `{"type":"text","text":%s}`, value)
}

func isShare(value json.RawMessage) bool {
	share := rawjson.View(value).Num
	return isNumber(value) && 0 <= share && share <= 1
}

// isBase64 looks only at the ends of a long value, which show a wrong encoding without a pass over an image.
func isBase64(value json.RawMessage) bool {
	const end = 512
	if !isString(value) {
		return false
	}
	if len(value) > 2*end {
		return base64Start.Match(value[:end]) && base64End.Match(value[len(value)-end:])
	}
	text := rawjson.View(value).Str
	_, padded := base64.StdEncoding.DecodeString(text)
	_, bare := base64.RawStdEncoding.DecodeString(text)
	return padded == nil || bare == nil
}

var (
	base64Start = lazy.Regexp(`^"[A-Za-z0-9+/\\]*$`)
	base64End   = lazy.Regexp(`^[A-Za-z0-9+/\\]*={0,2}(\\[rn])*"$`)
	dataURI     = lazy.Regexp(`^data:[^,]*;base64,`)
	toStandard  = strings.NewReplacer("-", "+", "_", "/")
)

// withBase64 mends a member that is a data URI, or is in the alphabet for URLs.
func withBase64(object rawjson.Object, key string) rawjson.Object {
	if value := object.Get(key); !isString(value) || isBase64(value) {
		return object
	}
	return object.With(key, rawjson.String(toStandard.Replace(dataURI.ReplaceAllString(object.Text(key), ""))))
}
