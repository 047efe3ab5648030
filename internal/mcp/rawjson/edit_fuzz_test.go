package rawjson_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

func FuzzPrunedAgreesWithEncodingJSON(f *testing.F) {
	f.Add([]byte(` { "\u0061" : { "x" : [1], "y" : "x" } , "b" : { "x" : 1 } } `))
	f.Add([]byte(`{"a":["x",1,"\u0078",["x"]],"c":[]}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		var want, got map[string]any
		document = bytes.TrimSpace(document)
		if json.Unmarshal(document, &want) != nil || want == nil {
			return
		}
		switch value := want["a"].(type) {
		case map[string]any:
			delete(value, "x")
		case []any:
			want["a"] = slices.DeleteFunc(value, func(item any) bool { return item == "x" })
		}
		g := NewWithT(t)
		pruned := rawjson.Pruned(document, []string{"a"}, func(text string) bool { return text == "x" })
		g.Expect(json.Unmarshal(pruned, &got)).To(Succeed())
		g.Expect(got).To(Equal(want))
	})
}

func FuzzDeferredTextComesBack(f *testing.F) {
	f.Add("a\"\\\n\x00é😀\u2028", uint16(8183))
	f.Fuzz(func(t *testing.T, text string, lead uint16) {
		text = strings.Repeat("a", int(lead%9000)) + strings.ToValidUTF8(text, "?")
		g, deferred := NewWithT(t), new(rawjson.Deferred)
		encoded, err := json.Marshal([]string{deferred.Mark(text, 1), `"` + deferred.Mark(text, 2) + `"`})
		g.Expect(err).NotTo(HaveOccurred())
		var whole bytes.Buffer
		g.Expect(deferred.Expand(&whole, encoded)).To(Succeed())
		var outer [2]string
		var inner string
		g.Expect(json.Unmarshal(whole.Bytes(), &outer)).To(Succeed())
		g.Expect(json.Unmarshal([]byte(outer[1]), &inner)).To(Succeed())
		g.Expect([]string{outer[0], inner}).To(HaveEach(text))
	})
}
