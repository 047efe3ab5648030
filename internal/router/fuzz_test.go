package router

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

func FuzzAnyReplyMakesAResult(f *testing.F) {
	for _, seed := range []string{
		`{"content":[{"type":"image","mimeType":"image\/png","data":"AA=="}]}`, `{"content":[{"type":"text","text":"no"}],"isError":true}`,
		`{"structuredContent":{"result":1.10}}`, `{"resultType":"input_required"}`, `{"content":7}`, `null`,
	} {
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, reply []byte, wraps bool) {
		if !json.Valid(reply) {
			return
		}
		outcome := classify(new(Request), target{tool: &upstream.Tool{WrapsResult: wraps}}, reply, nil)
		outcome.prefix, outcome.Value = plainValue(&outcome)
		outcome.Result = outcome.whole()
		g, result := NewWithT(t), outcome.Result
		var got []struct{ Status, Error string }
		g.Expect(json.Unmarshal(AppendResults(nil, []Result{result}), &got)).To(Succeed())
		succeeded := got[0].Status == "success"
		g.Expect(succeeded).To(Equal(got[0].Error == ""))
	})
}
