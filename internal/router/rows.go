package router

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Rows are written and read by hand, since encoding/json would parse each schema twice more.

// Tool is a row of list_tools.
type Tool struct {
	Key          string           `json:"tool_key"`
	Name         string           `json:"tool_name"`
	Title        json.RawMessage  `json:"title"`
	Namespace    string           `json:"namespace"`
	Type         mcpfile.Category `json:"tool_type"`
	Description  string           `json:"description"`
	InputSchema  json.RawMessage  `json:"input_schema"`
	OutputSchema json.RawMessage  `json:"output_schema"`
	Meta         json.RawMessage  `json:"meta"`
	Annotations  json.RawMessage  `json:"annotations"`
}

// rowBytes is about what a row adds to its tool's definition.
const rowBytes = 200

// ParseTools reads the result of list_tools, which is valid JSON. The rows keep parts of it.
func ParseTools(result json.RawMessage) ([]Tool, error) {
	if len(result) == 0 || result[0] != '[' {
		return nil, errors.New("it is not a list")
	}
	tools := []Tool{}
	row := make(rawjson.Object, 0, 10)
	for item := range rawjson.Items(result) {
		row = row[:0]
		for key, value := range rawjson.Members(item) {
			row = append(row, rawjson.Member{Key: key, Value: value})
		}
		tools = append(tools, Tool{
			Key:          row.Text("tool_key"),
			Name:         row.Text("tool_name"),
			Title:        row.Get("title"),
			Namespace:    row.Text("namespace"),
			Type:         mcpfile.Category(row.Text("tool_type")),
			Description:  row.Text("description"),
			InputSchema:  row.Get("input_schema"),
			OutputSchema: row.Get("output_schema"),
			Meta:         row.Get("meta"),
			Annotations:  row.Get("annotations"),
		})
	}
	return tools, nil
}

// appendRow adds a Tool to a list that has been opened.
func (m *mount) appendRow(out []byte, key, name string, definition rawjson.Object) []byte {
	text := func(head, value string) { out = gjson.AppendJSONString(append(out, head...), value) }
	member := func(head string, value json.RawMessage, otherwise string) {
		out = append(out, head...)
		if isNull(value) {
			out = append(out, otherwise...)
		} else {
			out = append(out, value...)
		}
	}
	description := definition.Get("description")
	if !rawjson.IsString(description) {
		description = nil
	}
	if out[len(out)-1] != '[' {
		out = append(out, ',')
	}
	text(`{"tool_key":`, key)
	text(`,"tool_name":`, name)
	member(`,"title":`, definition.Get("title"), "null")
	text(`,"namespace":`, m.Namespace)
	text(`,"tool_type":`, string(m.category))
	member(`,"description":`, description, `""`)
	member(`,"input_schema":`, definition.Get("inputSchema"), "{}")
	member(`,"output_schema":`, definition.Get("outputSchema"), "{}")
	member(`,"meta":`, definition.Get("_meta"), "null")
	member(`,"annotations":`, definition.Get("annotations"), "null")
	return append(out, '}')
}

// rows returns the reply of list_tools: the tools that commands can reach, and how many they are. Like UFO,
// it files the meta tool under the first server of each category. An entry that is left out still takes its names.
func (v view) rows(
	shownTo audience, withMeta bool, ending string, leftOut func(attached) bool,
) (reply json.RawMessage, rows int) {
	var count, size int
	if ending == "" {
		count, size = v.extent()
	}
	out := append(make([]byte, 0, size+count*rowBytes), `{"structuredContent":[`...)
	taken := make(map[string]bool, count)
	take := func(key string) bool {
		before := len(taken)
		taken[key] = true
		return len(taken) > before
	}
	for _, a := range v {
		isListed := shownTo.listedAt(a.mount)
		for name, tool := range a.offered(a.conn.State().Tools) {
			if !strings.HasSuffix(name, ending) {
				continue
			}
			if key := toolKey(a.category, name); take(key) && !leftOut(a) && isListed(tool) {
				out = a.appendRow(out, key, name, a.secrets.hide(tool, tool.Raw))
				rows++
			}
		}
	}
	withMeta = withMeta && strings.HasSuffix(listToolsName, ending)
	for _, a := range v {
		if key := toolKey(a.category, listToolsName); withMeta && take(key) && !leftOut(a) {
			out = a.appendRow(out, key, listToolsName, rawjson.ParseObject(json.RawMessage(listToolsDefinition)))
			rows++
		}
	}
	return append(out, "]}"...), rows
}

// extent returns bounds on the number of the entries' tools, and on the bytes of their definitions.
func (v view) extent() (count, size int) {
	for _, a := range v {
		catalog := a.conn.State().Tools
		for _, tool := range catalog.List() {
			if a.offers(catalog, tool) {
				count, size = count+1, size+len(tool.Raw)
			}
		}
	}
	return count, size
}
