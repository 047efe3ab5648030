package approvals_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router/approvals"
)

func FuzzApproverSeesTheSameArgumentsAndNothingHidden(f *testing.F) {
	f.Add([]byte(`{"command":"\u0072m\u001b[2K\\u0041\u005c","b":["\ud83d\ude00\ud800\u0022", 1.10]}`))
	f.Add([]byte("\"\u202e\U000e0041\""))
	f.Add([]byte("not JSON\x1b\xff"))
	f.Fuzz(func(t *testing.T, arguments []byte) {
		g, shown := NewWithT(t), approvals.ShowJSON(arguments, " ")
		hidden := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
		g.Expect(utf8.ValidString(shown) && !strings.ContainsFunc(shown, hidden)).To(BeTrue(), "it shows %q", shown)
		var want, got any
		if utf8.Valid(arguments) && json.Unmarshal(arguments, &want) == nil {
			g.Expect(json.Unmarshal([]byte(shown), &got)).To(Succeed())
			g.Expect([]any{got}).To(Equal([]any{want}))
		}
	})
}
