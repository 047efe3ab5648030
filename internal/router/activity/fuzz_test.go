package activity_test

import (
	"encoding/json"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router/activity"
)

func FuzzResultWithoutItsPicturesIsStillJSON(f *testing.F) {
	const picture = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"
	f.Add([]byte(`{"data":"` + picture + `\n\/w==","` + picture + `":1}`))
	f.Add([]byte(`["![a](data:image/png;base64,` + picture + `) and data:;base64,` + picture + `\u003d"]`))
	f.Add([]byte(`"\u00data:;base64,` + picture + `"`))
	f.Fuzz(func(t *testing.T, result []byte) {
		if !json.Valid(result) || len(result) > activity.MaxResultBytes/2 {
			return
		}
		g, kept := NewWithT(t), activity.Contents{}.WithResult(result, nil, "")
		g.Expect(json.Valid(kept.Result)).To(BeTrue(), "it became %s", kept.Result)
		if len(kept.Pictures) == 0 && !kept.Cut {
			g.Expect(string(kept.Result)).To(Equal(string(result)))
		}
		for i, p := range kept.Pictures {
			g.Expect(p.Type).To(And(HavePrefix("image/"), Equal(http.DetectContentType(p.Data))))
			g.Expect(string(kept.Result)).To(ContainSubstring("[picture %d: %s, %d bytes]", i+1, p.Type, len(p.Data)))
		}
	})
}
