package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/saucer-mcp/saucer/internal/router/policy"
)

var tests = []string{
	`true`, `false`, `tool == "a"`, `tool != "b"`, `caller.name == "a"`, `"a" in caller.groups`, `int(tool) > 0`,
	`has(arguments.x)`, `has(arguments.x.y)`, `"y" in arguments`, `size(arguments) == 1`, `arguments.x == tool`,
	`arguments.x > 1`, `arguments.y.contains("a")`, `arguments.y.matches("^" + tool)`, `arguments.x in caller.groups`,
	`arguments.x.exists(item, item == tool)`, `caller.groups.all(group, group == arguments.x)`,
	`caller.groups.exists_one(group, group == arguments.y)`, `caller.groups.filter(group, group in arguments) == []`,
	`caller.groups.map(group, arguments.x).size() == 1`, `{"a": true, "b": false}[arguments.x]`,
	`[arguments.x, tool][1] == "a"`, `arguments[tool] == 1`, `sets.intersects(arguments.x, caller.groups)`,
}

// strictly spells the tests that compare an argument so that plain CEL fails on a value of another type too.
var strictly = strings.NewReplacer(
	`arguments.x == tool`, `arguments.x + "" == tool`,
	`item == tool`, `item + "" == tool`,
	`group == arguments.x`, `group == arguments.x + ""`,
	`group == arguments.y`, `group == arguments.y + ""`,
	`arguments[tool] == 1`, `(arguments[tool] >= 1 && arguments[tool] <= 1)`,
	`arguments.x in caller.groups`, `[arguments.x].all(x, caller.groups.exists(group, group == x + ""))`,
	`sets.intersects(arguments.x, caller.groups)`, `(arguments.x + []).exists(x, caller.groups.exists(g, g == x + ""))`,
)

func drawExpression(t *rapid.T, depth int) string {
	shape := rapid.SampledFrom([]string{"", "", "(_ && _)", "(_ || _)", "!(_)", "(_ ? _ : _)", "((_) == (_))"}).Draw(t, "shape")
	if shape == "" || depth == 0 {
		return rapid.SampledFrom(tests).Draw(t, "test")
	}
	parts := strings.Split(shape, "_")
	for i := range len(parts) - 1 {
		parts[i] += drawExpression(t, depth-1)
	}
	return strings.Join(parts, "")
}

func drawCall(t *rapid.T) (policy.Call, map[string]any) {
	name := rapid.SampledFrom([]string{"a", "b", "1"})
	values := []any{"a", "b", 1, 2.5, nil, []any{"a", 1}, map[string]any{"y": 1}}
	arguments := rapid.MapOf(rapid.SampledFrom([]string{"x", "y", "a"}), rapid.SampledFrom(values)).Draw(t, "arguments")
	raw, err := json.Marshal(arguments)
	if err != nil {
		t.Fatal(err)
	}
	id := policy.Identity{Name: name.Draw(t, "caller"), Groups: rapid.SliceOfN(name, 0, 2).Draw(t, "groups")}
	call := policy.Call{Caller: id, Tool: name.Draw(t, "tool"), Arguments: raw}
	caller := map[string]any{"name": id.Name, "groups": id.Groups}
	return call, map[string]any{"caller": caller, "tool": call.Tool, "arguments": arguments}
}

var _ = It("Rules decide as plain CEL does, and never allow or ask where MayCall is false", func() {
	env, err := cel.NewEnv(cel.CrossTypeNumericComparisons(true),
		cel.Variable("caller", cel.DynType), cel.Variable("tool", cel.StringType), cel.Variable("arguments", cel.DynType))
	Expect(err).NotTo(HaveOccurred())
	hidden := 0
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		g := NewWithT(t)
		var rules []policy.Rule
		var programs []cel.Program
		for range rapid.IntRange(1, 4).Draw(t, "rules") {
			when := drawExpression(t, 3)
			rules = append(rules, rapid.SampledFrom([]policy.Rule{deny(when), allow(when), ask(when)}).Draw(t, "rule"))
			checked, issues := env.Compile(strictly.Replace(when))
			g.Expect(issues.Err()).NotTo(HaveOccurred())
			program, err := env.Program(checked)
			g.Expect(err).NotTo(HaveOccurred())
			programs = append(programs, program)
		}
		p, err := policy.Compile(policy.File{Rules: rules})
		g.Expect(err).NotTo(HaveOccurred())
		for range 50 {
			call, variables := drawCall(t)
			action, rule := policy.Allow, ""
			for i, program := range programs {
				if value, _, _ := program.Eval(variables); value != types.False {
					action, rule = rules[i].Action, fmt.Sprintf("rules[%d]", i)
					if value != types.True {
						action = policy.Deny
					}
					break
				}
			}
			g.Expect(p.Decide(call)).To(And(HaveField("Action", action), HaveField("Rule", rule)))
			g.Expect(p.MayCallAt(call)(call.Tool)).To(Equal(p.MayCall(call)))
			if !p.MayCall(call) {
				hidden++
				g.Expect(action).To(Equal(policy.Deny))
			}
		}
	})
	Expect(hidden).To(BeNumerically(">", 100))
})
