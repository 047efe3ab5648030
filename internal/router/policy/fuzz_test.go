package policy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router/policy"
)

func FuzzPolicyComesBackFromMarshal(f *testing.F) {
	f.Add([]byte("callers:\n- {name: ci, token: 0123456789abcdef0123456789abcdef, suspended: true}\n" +
		"rules:\n- {name: r, when: 'tool == \"a\"', action: ask, message: \"a: #b\", approvers: [ci]}\n" +
		"audit: full\napprovalTimeout: 90s\nconsole: {watch: [ci], takeOver: [ci]}\n"))
	f.Add([]byte("callers:\n- name: staff\n  oidc: {issuer: 'https://a.example', audience: s, groups: ['no', '1']}\n"))
	f.Add([]byte("rules:\n- when: |\n    arguments.a.within('/b') // c\n    || has(arguments.d)\n  action: Deny\n"))
	f.Add([]byte("rules:\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		g := NewWithT(t)
		first, err := policy.Parse("policy.yaml", text)
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("policy.yaml")))
			return
		}
		if slices.ContainsFunc(first.Callers, func(c policy.Caller) bool { return c.MissingVariable != "" }) {
			return // Marshal writes no reference to a variable.
		}
		written, err := policy.Marshal(first.File)
		g.Expect(err).NotTo(HaveOccurred())
		second, err := policy.Parse("policy.yaml", written)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(second.File).To(Equal(first.File))
	})
}

func allowingOnly(f *testing.F, when string) *policy.Policy {
	rules := []policy.Rule{{When: when, Action: policy.Allow}, {When: "true", Action: policy.Deny}}
	compiled, err := policy.Compile(policy.File{Rules: rules})
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	return compiled
}

func FuzzWithinAgreesWithRel(f *testing.F) {
	f.Add("/work/a/../b", "/work/")
	f.Add("/workshop", "/work")
	f.Add("a/../../b", ".")
	f.Add("./~/a", ".")
	rules := allowingOnly(f, "arguments.path.within(arguments.directory)")
	f.Fuzz(func(t *testing.T, name, directory string) {
		if !utf8.ValidString(name) || !utf8.ValidString(directory) {
			return
		}
		g := NewWithT(t)
		arguments, err := json.Marshal(map[string]string{"path": name, "directory": directory})
		g.Expect(err).NotTo(HaveOccurred())
		decision := rules.Decide(policy.Call{Tool: "read", Arguments: arguments})
		way, err := filepath.Rel(directory, name)
		inside := err == nil && filepath.IsLocal(way) && !decision.Failed
		allowed := decision.Action == policy.Allow
		g.Expect(allowed).To(Equal(inside))
	})
}

func FuzzRulesReadArgumentsAsEncodingJSONDoes(f *testing.F) {
	for _, seed := range []string{`"\u0072m\ud800"`, `[1, -0, 1e3, "]", null]`, `{"a\"": {"b": [true]}}`, `0.1`} {
		f.Add([]byte(seed))
	}
	rules := allowingOnly(f, "arguments.given == arguments.plain")
	f.Fuzz(func(t *testing.T, given []byte) {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(given))
		decoder.UseNumber()
		if !json.Valid(given) || !utf8.Valid(given) || decoder.Decode(&value) != nil {
			return
		}
		g := NewWithT(t)
		plain, err := json.Marshal(value)
		g.Expect(err).NotTo(HaveOccurred())
		if bytes.Count(given, []byte(":")) > bytes.Count(plain, []byte(":")) || bytes.Contains(given, []byte(`\u003`)) {
			return // It may repeat a key, which a router refuses before it asks the rules.
		}
		arguments := fmt.Appendf(nil, `{"given":%s,"plain":%s}`, given, plain)
		decision := rules.Decide(policy.Call{Tool: "run", Arguments: arguments})
		g.Expect(decision.Action == policy.Allow || decision.Failed).To(BeTrue(), "it differs from %s", plain)
	})
}
