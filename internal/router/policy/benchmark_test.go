package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/saucer-mcp/saucer/internal/router/policy"
)

var tenRules = []policy.Rule{
	deny(`tool == "workspace_write" && caller.name == "ci"`),
	deny(`caller.name == "guest" && category == "action"`),
	allow(`"admins" in caller.groups`),
	deny(`server == "Hardware" && agent != "HardwareAgent"`),
	ask(`tool in ["job_start", "job_input"]`),
	deny(`tool.startsWith("workspace_") && arguments.path.within("secrets")`),
	deny(`caller.subject.endsWith("@contractor.example")`),
	ask(`tool == "execute_command" && arguments.command.contains("deploy")`),
	deny(`tool == "execute_command" && arguments.command.matches(r"rm\s+-rf")`),
	deny(`has(arguments.timeout) && arguments.timeout > 600`),
}

func compileFor(b *testing.B, rules ...policy.Rule) *policy.Policy {
	b.Helper()
	p, err := policy.Compile(policy.File{Rules: rules})
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	return p
}

func BenchmarkDecide(b *testing.B) {
	large := strings.Repeat("a", 1<<20)
	for _, c := range []struct {
		name, arguments string
		rules           []policy.Rule
		want            policy.Action
	}{
		{"ten rules, three on arguments", `{"command":"git status","timeout":30}`, tenRules, policy.Allow},
		{"seven rules, none on arguments", `{"command":"git status"}`, tenRules[:7], policy.Allow},
		{"ten rules, 1 MiB read", `{"command":"` + large + `"}`, tenRules, policy.Allow},
		{"ten rules, 30 MiB unread", `{"input":"` + strings.Repeat(large, 30) + `","command":"ls"}`, tenRules, policy.Allow},
		{"runaway loop", `{"l":[` + strings.Repeat("1,", 999) + `1]}`,
			[]policy.Rule{allow(`arguments.l.all(a, arguments.l.all(b, arguments.l.all(c, a + b + c > 0)))`)}, policy.Deny},
		{"runaway pattern", `{"c":"` + large + `"}`, []policy.Rule{allow(`arguments.c.matches("(a?){900}b")`)}, policy.Deny},
		{"widest pattern", `{"c":"` + large + `"}`, []policy.Rule{deny(`arguments.c.matches("[a-z]{60}b")`)}, policy.Allow},
	} {
		b.Run(c.name, func(b *testing.B) {
			p, call := compileFor(b, c.rules...), callWith(c.arguments)
			for b.Loop() {
				if decision := p.Decide(call); decision.Action != c.want {
					b.Fatal(decision)
				}
			}
		})
	}
}

func BenchmarkMayCall10000Tools(b *testing.B) {
	p := compileFor(b, tenRules...)
	calls := make([]policy.Call, 10_000)
	for i := range calls {
		calls[i] = callWith("")
		calls[i].Tool = fmt.Sprint("tool_", i)
	}
	for b.Loop() {
		mayCall := p.MayCallAt(calls[0])
		for _, call := range calls {
			if !mayCall(call.Tool) {
				b.Fatal(call.Tool)
			}
		}
	}
}
