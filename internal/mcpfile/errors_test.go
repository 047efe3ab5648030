package mcpfile_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

func aliasBomb() string {
	var text strings.Builder
	text.WriteString("a0: &a0 [x]\n")
	for i := range 40 {
		fmt.Fprintf(&text, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text.String()
}

var _ = DescribeTable("A faulty file is refused with the line and the cause, and no credential", func(text string, line int, cause string) {
	_, err := mcpfile.Parse("mcp.yaml", []byte(text))
	Expect(err).To(And(HaveField("Line", line), MatchError(And(HavePrefix("mcp.yaml:"), ContainSubstring(cause), Not(ContainSubstring("hunter2"))))))
},
	Entry("empty", "# nothing\n", 0, "empty"),
	Entry("too large", strings.Repeat("#", mcpfile.MaxBytes+1), 0, "4 MiB"),
	Entry("not a mapping", "hunter2", 1, "agents"),
	Entry("two documents", "A:\n---\nB:\n", 2, "second"),
	Entry("Latin-1", "A:\n  caf\xe9:\n", 2, "UTF-8"),
	Entry("a tab", "A:\n\tdefault:\n", 2, "tab"),
	Entry("a tab after a value", entry("type: http")+"\n\tport: 1\n", 7, "tab"),
	Entry("a code fence", "```yaml\nA:\n```\n", 1, "fence"),
	Entry("a no-break space after a key", entry("type:\u00a0local", "reset: no"), 5, "no-break"),
	Entry("no-break spaces as indentation", "A:\n\u00a0\u00a0default:\n", 2, "no-break"),
	Entry("a bare variable in braces", entry("type: http", "headers: {A: b, Key: ${KEY}}"), 6, "quotes around"),
	Entry("a bare variable in brackets", entry("type: stdio", "start_args: [--key=${KEY}]"), 6, "quotes around"),
	Entry("a Windows path", entry("type: stdio", `command: "C:\Users\x"`), 6, "single quotes"),
	Entry("a duplicate key", entry("type: http", "auth: hunter2", "auth: hunter2"), 7, "line 6"),
	Entry("an alias bomb", aliasBomb(), 7, "aliases"),
	Entry("an alias loop", "A: &a\n  <<: *a\n", 2, "own anchor"),
	Entry("a merge of text", entry("<<: hunter2"), 5, "merge"),
	Entry("no root", "A:\n  action:\n    - &s {type: local}\n", 2, "default:"),
	Entry("a mistyped category beside an anchor", "A:\n  default:\n    actions:\n      - &s {type: local}\n", 3, `did you mean "action"?`),
	Entry("no dash", "A:\n  default:\n    action:\n      type: local\n", 3, `"- "`),
	Entry("a mistyped key", entry("type: http", "auth_token: hunter2"), 6, `did you mean "auth"?`),
	Entry("a foreign key", entry("type: http", "password: hunter2"), 6, "the keys here are"),
	Entry("a mistyped type", entry("type: htp"), 5, `did you mean "http"?`),
	Entry("no type", entry("port: 1"), 4, `no "type"`),
	Entry("no command", entry("type: stdio"), 4, `no "command"`),
	Entry("a key of another type", entry("type: local", "auth: hunter2"), 6, "http or sse"),
	Entry("two addresses", entry("type: http", "url: http://a/", "port: 1"), 7, "remove one"),
	Entry("a port out of range", entry("type: http", "port: 65536"), 6, "65535"),
	Entry("a URL as host", entry("type: http", "host: http://a"), 6, `"url"`),
	Entry("a port in the host", entry("type: http", "host: a:80"), 6, `"port"`),
	Entry("a password in the URL", entry("type: http", "url: https://me:hunter2@a/"), 6, `"auth"`),
	Entry("a line break in a header", entry("type: http", `headers: {X-A: "hunter2\r\nX-B: 1"}`), 6, "line break"),
	Entry("a line break from a variable", entry("type: http", "auth: hunter2$WORKSHOP_ODD"), 6, "line break"),
	Entry("a header twice", entry("type: http", "auth: hunter2", "headers: {authorization: hunter2}"), 7, "already sets"),
	Entry("a header without its space", entry("type: http", "headers: {X-Key:hunter2}"), 6, "NAME: value"),
	Entry("a key without its space", "A: {r: {action: [{auth:hunter2}]}}", 1, "key: value"),
	Entry("a token cut at a comma", "A: {r: {action: [{auth: a,hunter2}]}}", 1, "comma"),
	Entry("a token like an alias", entry("type: http", "auth: *hunter2"), 6, "quote"),
	Entry("a token like a tag", entry("type: http", "auth: !hunter2"), 6, "quote"),
	Entry("a token like an anchor", entry("type: http", "auth: &hunter2"), 6, "quote"),
	Entry("env as a list", entry("type: stdio", "env: [KEY=hunter2]"), 6, "mapping"),
	Entry("arguments as one text", entry("type: local", "start_args: --key hunter2"), 6, "list"),
	Entry("no time", entry("type: local", "timeout: 0"), 6, "above zero"),
	Entry("too much time", entry("type: local", "timeout: 99999999999999"), 6, "90s"),
	Entry("an unset setting", entry("type: local", "timeout: $WORKSHOP_UNSET"), 6, "WORKSHOP_UNSET"),
	Entry("no boolean", entry("type: local", "reset: maybe"), 6, "true or false"),
	Entry("an empty allow list", entry("type: local", "tools: {allow: []}"), 6, "all tools or none"),
	Entry("a malformed pattern", entry("type: local", `tools: {deny: ["a*["]}`), 6, "malformed"),
)
