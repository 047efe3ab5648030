package router

import (
	"bytes"
	"encoding/json"
	"net/url"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

func FuzzLabelComesOffAgain(f *testing.F) {
	f.Add("file:///a#b;server=c", "My docs.é")
	f.Add("a.b\n", "~")
	f.Fuzz(func(t *testing.T, name, namespace string) {
		if namespace == "" {
			return
		}
		var entry mount
		entry.Namespace = namespace
		g, label := NewWithT(t), entry.labelAmong(nil)
		g.Expect(url.PathEscape(label)).To(Equal(label))
		for _, kind := range Kinds {
			own, found := item{kind, item{kind, name}.listedAs(label)}.withoutLabel()
			g.Expect([]string{own.name, found}).To(Equal([]string{name, label}))
		}
	})
}

func FuzzCursorComesBack(f *testing.F) {
	f.Add(`{"docs":{"c":"2\u0000","a":"ab12"},"other":null}`)
	f.Add(`{}`)
	f.Fuzz(func(t *testing.T, cursor string) {
		g := NewWithT(t)
		parsed, err := parseCursor(cursor)
		if err != nil {
			g.Expect(err).To(MatchError(ErrForeignCursor))
			return
		}
		g.Expect(parsed == nil).To(Equal(cursor == ""), "only the empty cursor starts a list")
		g.Expect(parseCursor(parsed.String())).To(Equal(parsed))
	})
}

func FuzzRowIsReadAsEncodingJSONReadsIt(f *testing.F) {
	f.Add("é\"\x00<", []byte(`{"description":"a\nb","title":null,"inputSchema":{"type":"object"},"_meta":{"a":1}}`))
	f.Fuzz(func(t *testing.T, name string, definition []byte) {
		if !json.Valid(definition) || !utf8.Valid(definition) || !utf8.ValidString(name) {
			return
		}
		var entry mount
		list := append(entry.appendRow([]byte("["), name, name, rawjson.ParseObject(definition)), ']')
		var want []Tool
		g := NewWithT(t)
		g.Expect(json.Valid(list)).To(BeTrue(), "the list is %s", list)
		if json.Unmarshal(list, &want) == nil && !bytes.Contains(bytes.ToLower(definition), []byte(`\ud`)) {
			g.Expect(ParseTools(list)).To(And(Equal(want), ConsistOf(HaveField("Name", name))))
		}
	})
}
