package toolsearch_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/toolsearch"
)

func FuzzToolIsFoundFirstByItsName(f *testing.F) {
	f.Add("getHTTPStatus_v2", "list URLs, PRs", []byte(`{"inputSchema":{"properties":{"url":{"enum":["a",1]}}}}`))
	f.Add("搜索", "the", []byte(`{"description":"Reads a file.","annotations":{"title":7}}`))
	f.Fuzz(func(t *testing.T, name, query string, definition []byte) {
		if !json.Valid(definition) || name != strings.TrimSpace(name) || name == "read_file" {
			return
		}
		g := NewWithT(t)
		tools := []toolsearch.Tool{
			{Name: "read_file", Server: name, Definition: rawjson.ParseObject(definition)},
			{Name: name, Server: "other"},
		}
		g.Expect(toolsearch.Rank(name, tools)).To(BeElementOf([]int{1}, []int{1, 0}))
		g.Expect(toolsearch.Rank(query, tools)).To(Or(BeEmpty(), ConsistOf(0), ConsistOf(1), ConsistOf(0, 1)))
	})
}
