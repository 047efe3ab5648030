package conform_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"golang.org/x/net/http/httpguts"

	"github.com/saucer-mcp/saucer/internal/mcp/conform"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

func FuzzHeaderOfAnArgumentIsOneThatHTTPTakes(f *testing.F) {
	f.Add("Region", []byte(`{"type":"string","x-mcp-header":"region"}`))
	f.Add("a b\n", []byte(`{"items":[{"x-mcp-header":1}]}`))
	f.Fuzz(func(t *testing.T, name string, other []byte) {
		if !utf8.ValidString(name) || !json.Valid(other) {
			return
		}
		g := NewWithT(t)
		const schema = `{"properties":{"a":{"type":"string","x-mcp-header":%s},"b":%s}}`
		alone := conform.HeaderFault(fmt.Appendf(nil, schema, rawjson.String(name), "{}"))
		accepted := alone == ""
		g.Expect(accepted).To(Equal(httpguts.ValidHeaderFieldName(name)), alone)
		if alone != "" {
			g.Expect(conform.HeaderFault(fmt.Appendf(nil, schema, rawjson.String(name), other))).To(Equal(alone))
		}
	})
}
