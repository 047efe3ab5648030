package mcpfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

func listOf(keys string) string { return "{\"mcpServers\": {\n\"s\": {\n" + keys + "}}}" }

func listAt(path, text string) []mcpfile.Server {
	GinkgoHelper()
	file, err := mcpfile.Parse(path, []byte(text))
	Expect(err).NotTo(HaveOccurred())
	Expect(file.Agents).To(HaveLen(1))
	return file.Agents[0].Roots[0].Action
}

func listed(keys string) mcpfile.Server {
	GinkgoHelper()
	return listAt("mcp.json", listOf(keys))[0]
}

const commented = `// Ours.
{
	"inputs": [{"id": "api-key", "password": true}, {"id": "zone", "default": "eu"}],
	"servers": {
		/* Local. */ "my files": {"command": "npx", "args": ["a//b", 1.10, "\ud83d\ude00\/",], "env": {"N": 1, "X": null}},
		"off": {"command": "x", "disabled": true},
		"web": {"type": "http", "url": "https://a.example/${input:zone}", "headers": {"X-Key": "${input:api-key}"},},
	},
} // The end.`

var _ = Describe("A client's list of servers", func() {
	It("is read with its comments and commas, however it was saved", func() {
		GinkgoT().Setenv("SAUCER_INPUT_API_KEY", "k")
		servers := listAt("mcp.json", commented)
		Expect(servers).To(HaveExactElements(
			And(HaveField("Line", 5), HaveField("Prefix", HavePrefix("my_files-")), HaveField("Env", map[string]string{"N": "1"}),
				HaveField("StartArgs", []string{"a//b", "1.10", "😀/"})),
			And(HaveField("Line", 7), HaveField("URL", "https://a.example/eu"), HaveField("Headers", HaveKeyWithValue("X-Key", "k"))),
		))
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(commented)
		Expect(err).NotTo(HaveOccurred())
		for _, saved := range []string{wide, "\ufeff" + commented, strings.ReplaceAll(commented, "\n", "\r\n")} {
			Expect(listAt("mcp.json", saved)).To(Equal(servers))
		}
	})

	DescribeTable("is found", func(text string) {
		Expect(listAt("settings.json", text)).To(HaveExactElements(HaveField("Command", "c")))
	},
		Entry("in VS Code's settings", `{"a": 1, "a": 2, "mcp": {"servers": {"s": {"command": "c"}}}}`),
		Entry("in a plugin's file", `{"s": {"command": "c"}}`),
		Entry("in YAML", "mcpServers:\n  s:\n    command: c\n"),
		Entry("without what Gemini CLI excludes", `{"mcp": {"excluded": ["t"]}, "mcpServers": {"s": {"command": "c"}, "t": {"command": "d"}}}`),
	)

	It("leaves an mcp.yaml its agent named servers, and its errors", func() {
		file := parse(`{"servers": {"command": {"action": [{"type": "local"}]}}}`)
		Expect(file.Agents[0].Roots[0].Name).To(Equal("command"))
		_, err := mcpfile.Parse("f", []byte(`{"servers": {"default": {"action": [{"tpye": "local"}]}}}`))
		Expect(err).To(MatchError(ContainSubstring(`unknown key "tpye"`)))
	})

	It("adds the servers that Claude Code has for the working directory", func() {
		here, err := os.Getwd()
		Expect(err).NotTo(HaveOccurred())
		text := `{"mcpServers": {"a": {"command": "user"}, "b": {"command": "b"}}, "projects": {
			"/elsewhere": {"mcpServers": {"c": {"command": "c"}}},
			"` + filepath.ToSlash(here) + `": {"mcpServers": {"a": {"command": "own"}}, "disabledMcpServers": ["b"]}}}`
		Expect(listAt(".claude.json", text)).To(HaveExactElements(HaveField("Command", "own")))
	})

	It("gives each name a prefix of its own, whatever else the file has", func() {
		entry := func(name string) string { return `"` + name + `": {"command": "c"},` }
		alone := func(name string) string { return listAt("f", `{"servers": {`+entry(name)+`}}`)[0].Prefix }
		Expect(alone("files")).To(Equal("files__"))
		Expect(alone("com.acme/mcp")).To(Equal("mcp-dfdf5cee__"))
		names := []string{
			"com.acme/mcp", "com.other/mcp", "mcp", "mcp-dfdf5cee", "team/files", "files_", "files", "a b", "a__b", "a_b",
			"検索", "server", strings.Repeat("x", 30), strings.Repeat("x", 31), strings.Repeat("x", 32),
		}
		var all strings.Builder
		for _, name := range names {
			all.WriteString(entry(name))
		}
		seen := map[string]bool{}
		for _, server := range listAt("f", `{"servers": {`+all.String()+`}}`) {
			Expect(server.Prefix).To(And(Equal(alone(server.Namespace)), MatchRegexp(`^[\w-]{1,30}__$`)))
			seen[server.Prefix] = true
		}
		Expect(seen).To(HaveLen(len(names)))
	})

	It("is refused where two names have the same sum", func() {
		_, err := mcpfile.Parse("f", []byte(`{"servers": {"t64887/mcp": {"command": "c"}, "t77373/mcp": {"command": "c"}}}`))
		Expect(err).To(MatchError(ContainSubstring(`give it a "prefix"`)))
	})

	DescribeTable("may be empty", func(path, text string) {
		Expect(listAt(path, text)).To(BeEmpty())
	},
		Entry(nil, "f", `{"mcpServers": {}}`),
		Entry(nil, "f", `{"servers": {}, "inputs": []}`),
		Entry(nil, "f", `{"servers": {}}`),
		Entry(nil, "f", `{"mcpServers": null}`),
		Entry(nil, "f", "mcpServers: {}\n"),
		Entry(nil, "f", `{"preferences": {}}`),
		Entry(nil, "f", `{"preferences": {"menuBarEnabled": false}}`),
		Entry(nil, "claude_desktop_config.json", `{}`),
	)

	It("is not empty for having its servers under a misspelt key", func() {
		_, err := mcpfile.Parse("f", []byte(`{"preferences": {}, "mcpServer": {"s": {"command": "c"}}}`))
		Expect(err).To(HaveOccurred())
	})

	It("starts a project's server in the project, with its envFile under its env", func() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, ".env"), []byte("\ufeffA=file\r\nexport B='b c' # why\r\n"), 0o600)).To(Succeed())
		text := listOf(`"command": "c", "args": ["${workspaceFolder}${/}x"], "env": {"A": "own"}, "envFile": ".env"`)
		Expect(listAt(filepath.Join(dir, ".vscode", "mcp.json"), text)[0]).To(And(HaveField("Cwd", dir),
			HaveField("StartArgs", []string{filepath.Join(dir, "x")}), HaveField("Env", map[string]string{"A": "own", "B": "b c"})))

		foreign, err := mcpfile.ParseWithoutVariables(filepath.Join(dir, "mcp.json"), []byte(text))
		Expect(err).NotTo(HaveOccurred())
		Expect(foreign.Agents[0].Roots[0].Action[0].Env).NotTo(HaveKey("B"))
	})

	DescribeTable("has entries that mean what they do to their client", func(keys, name string, want any) {
		Expect(listed(keys)).To(And(HaveField(name, want), HaveField("Unavailable", "")))
	},
		Entry(nil, `"serverUrl": "http://a/sse"`, "Type", mcpfile.HTTP),
		Entry(nil, `"url": "http://a", "transportType": "sse"`, "Type", mcpfile.SSE),
		Entry(nil, `"url": "http://a", "type": "streamableHttp", "autoApprove": ["x"], "color": 1`, "Type", mcpfile.HTTP),
		Entry(nil, `"command": " npx "`, "Command", "npx"),
		Entry(nil, `"command": "npx -y p"`, "StartArgs", []string{"-y", "p"}),
		Entry(nil, `"command": "c", "timeout": 1800`, "Timeout", 30*time.Minute),
		Entry(nil, `"command": "c", "timeout": 1800, "trust": true`, "Timeout", 1800*time.Millisecond),
		Entry(nil, `"command": "c", "timeout": 60000`, "Timeout", time.Minute),
		Entry(nil, `"command": "c", "args": ["${WORKSHOP_KEY}", "${env:WORKSHOP_KEY}", "${NOT_SET:-d}", "$WORKSHOP_KEY", "${1}"]`,
			"StartArgs", []string{"k3y", "k3y", "d", "$WORKSHOP_KEY", "${1}"}),
		Entry(nil, `"httpUrl": "http://a/$WORKSHOP_KEY"`, "URL", "http://a/k3y"),
		Entry(nil, `"command": "c", "args": ["A:${OWN}"], "env": {"OWN": "v"}`, "StartArgs", []string{"A:${OWN}"}),
		Entry(nil, `"command": "c", "includeTools": ["a(x)", "b"], "enabledTools": ["a"], "disabledTools": ["c["]`,
			"Tools", mcpfile.Filter{Allow: []string{"a"}, Deny: []string{`c\[`}}),
		Entry(nil, `"command": "c", "includeTools": []`, "Tools", mcpfile.Filter{Deny: []string{"*"}}),
		Entry(nil, `"command": "c", "tools": ["*"], "disabledTools": []`, "Tools", mcpfile.Filter{}),
		Entry(nil, `"url": "https://a", "auth": {"CLIENT_ID": "i", "CLIENT_SECRET": "s"}`,
			"OAuth", &mcpfile.OAuth{ClientID: "i", ClientSecret: "s", Login: true}),
	)

	DescribeTable("loses only the server that cannot run as it is written", func(keys, reason string) {
		Expect(listed(keys).Unavailable).To(ContainSubstring(reason))
	},
		Entry(nil, `"command": "c", "args": ["${env:NOT_SET}"]`, `"args" needs the variable NOT_SET`),
		Entry(nil, `"command": "c", "env": {"K": "${input:my-key}"}`, "SAUCER_INPUT_MY_KEY"),
		Entry(nil, `"httpUrl": "http://a", "headers": {"K": "$NOT_SET"}`, "NOT_SET"),
		Entry(nil, `"url": "http://a", "headers": {"K": "${{ secrets.K }}"}`, "only its client"),
		Entry(nil, `"url": "http://a", "headers": {"Authorization": "Bearer <YOUR_TOKEN>"}`, "placeholder on line 3"),
		Entry(nil, `"url": "unix:///s"`, `"url" must be like`),
		Entry(nil, `"command": "c", "envFile": "absent.env"`, "absent.env"),
		Entry(nil, `"command": "c", "sandboxEnabled": true`, "sandbox"),
		Entry(nil, `"command": "c", "forbiddenOperationsDenyList": ["x"]`, "may restrict"),
	)

	DescribeTable("is refused by its own lines and keys, without its values", func(keys, message string) {
		_, err := mcpfile.Parse("mcp.json", []byte(listOf(keys)))
		Expect(err).To(MatchError(And(HavePrefix("mcp.json:"), ContainSubstring(message), Not(ContainSubstring("hunter2")))))
	},
		Entry(nil, `"comand": "c"`, `:3: unknown key "comand"; did you mean "command"?`),
		Entry(nil, `"command": "c", "disabeldTools": []`, `did you mean "disabledTools"?`),
		Entry(nil, `"command": "c", "args": "hunter2"`, `:3: "args" must be a list`),
		Entry(nil, `"command": hunter2`, `:3:12: invalid JSON`),
		Entry(nil, `"command": "C:\hunter2"`, `each backslash twice`),
		Entry(nil, `"command": "c"}, "s": {"command": "d"`, `"s" is already on line 2`),
		Entry(nil, `"args": []`, `:2: server "s" has neither`),
	)
})

func FuzzListGivesServersThatARouterCanKeepApart(f *testing.F) {
	f.Add([]byte(commented))
	f.Add([]byte(listOf(`"httpUrl": "http://a/$B", "includeTools": ["a["], "timeout": 5, "oauth": {"clientId": "i"}`)))
	f.Add([]byte(`{"mcp": {"allowed": ["a"]}, "mcpServers": {"a": {"command": "x y", "envFile": "e", "cwd": "${A:-~}"}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		g := NewWithT(t)
		file, err := mcpfile.ParseWithoutVariables("mcp.json", data)
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("mcp.json:")))
			return
		}
		prefixes := map[string]bool{}
		for server := range file.Entries() {
			if server.Listed && !strings.Contains(strings.ToLower(string(data)), "prefix") {
				g.Expect(prefixes).NotTo(HaveKey(server.Prefix))
				g.Expect(server.URL + server.Command + server.Unavailable).NotTo(BeEmpty())
				prefixes[server.Prefix] = true
			}
		}
	})
}
