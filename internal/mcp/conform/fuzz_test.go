package conform_test

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/conform"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

func FuzzMendedResultNeedsNoMending(f *testing.F) {
	f.Add([]byte(`{"isError":"no","content":[{"type":"image","mimeType":"a","data":"data:;base64,-_8="},7,"text"]}`))
	f.Add([]byte(`{"content":{"type":"resource","resource":{"uri":"u","blob":"-w","mimeType":1},"annotations":[]}}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		if !json.Valid(document) || !utf8.Valid(document) {
			return
		}
		g, given := NewWithT(t), rawjson.ParseObject(document)
		blocks := len(slices.Collect(rawjson.Items(given.Get("content"))))
		mended, _ := conform.Result(given)
		g.Expect(json.Valid(mended.JSON())).To(BeTrue())
		g.Expect(len(slices.Collect(rawjson.Items(mended.Get("content"))))).To(BeNumerically(">=", blocks))
		_, changed := conform.Result(rawjson.ParseObject(mended.JSON()))
		g.Expect(changed).To(BeFalse(), "it was mended to %s", mended.JSON())
	})
}

func FuzzMendedToolNeedsNoMending(f *testing.F) {
	f.Add([]byte(`{"annotations":{"title":1},"inputSchema":{"required":["a",1],"properties":{"a":"string"}}}`))
	f.Add([]byte(`{"name":"a","outputSchema":{"$id":"x","type":"object","properties":{"a":{"$ref":"#/$defs/b"}},` +
		`"$defs":{"b":{"pattern":"^(?=a)[\\d-]+$"}}}}`))
	f.Fuzz(func(t *testing.T, definition []byte) {
		if !json.Valid(definition) || !utf8.Valid(definition) {
			return
		}
		g := NewWithT(t)
		mended, _ := conform.Tool(definition)
		g.Expect(json.Valid(mended)).To(BeTrue())
		g.Expect(rawjson.ParseObject(mended).Text("name")).To(Equal(rawjson.ParseObject(definition).Text("name")))
		_, wrong := conform.Tool(mended)
		g.Expect(wrong).To(BeEmpty(), "it was mended to %s", mended)
	})
}
