package main

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("import of a client's list", func() {
	It("asks nothing about the usual commands, and gives resources that apply, without their credentials", func() {
		imported := importFile(write("mcp.json", `{"mcpServers": {
			"files": {"command": "cmd", "args": ["/c", "npx", "-y", "@team/files", "${workspaceFolder}"], "disabledTools": ["write"]},
			"my time": {"command": "/opt/bin/uvx", "args": ["mcp-server-time"], "env": {"API_KEY": "hunter2", "PATH": "/opt/bin"}},
			"github": {"command": "docker", "env": {"TOKEN": "${input:pat}"},
				"args": ["run", "-i", "--rm", "-e", "TOKEN", "ghcr.io/github/github-mcp-server"]},
			"wiki": {"command": "npx", "env": {"AUTH": "Bearer ${WIKI}"},
				"args": ["-y", "mcp-remote@1", "https://wiki.example/mcp", "--header", "Authorization:${AUTH}"]},
			"off": {"command": "python", "disabled": true},
		}}`))
		Expect(imported).To(exitWith(0, `"off": it is left out`, `TOKEN="${SAUCER_INPUT_PAT:?}"`, `'Bearer '"${WIKI:?}"`))
		for _, want := range []string{
			"image: node:22-slim", "- npx\n", "- /tmp\n", "image: ghcr.io/astral-sh/uv:", "- uvx\n", "- /server/github-mcp-server",
			"- stdio\n", "url: https://wiki.example/mcp", "prefix: my_time-7eb2b87a__", "- write\n",
		} {
			Expect(imported.Out).To(ContainSubstring(want))
		}
		Expect(imported.Out + imported.Err).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring("/opt/bin"), ContainSubstring("suspend")))
		Expect(apply(imported.Out)).To(Succeed())
		Expect(createSecrets(imported, "SAUCER_INPUT_PAT=a", "WIKI=b", "SAUCER_LAB_MY_TIME_API_KEY=c")).To(exitWith(0))
	})

	DescribeTable("says where a browser login does not carry over", func(entry string, says bool) {
		imported := importFile(write("mcp.json", `{"mcpServers": {"wiki": {`+entry+`}}}`))
		Expect(imported).To(exitWith(0))
		Expect(strings.Contains(imported.Err, "browser login")).To(Equal(says), imported.Err)
	},
		Entry(nil, `"url": "https://wiki.example/mcp"`, true),
		Entry(nil, `"command": "npx", "args": ["mcp-remote", "https://wiki.example/mcp"]`, true),
		Entry(nil, `"url": "https://wiki.example/mcp", "headers": {"Authorization": "Bearer ${T}"}`, false),
	)

	It("suspends an image whose program it does not know, until it is told", func() {
		path := write("mcp.json", `{"servers": {"db": {"command": "docker", "args": ["run", "-i", "-v", "a:/a", "team/db:1", "ro"]}}}`)
		Expect(importFile(path)).To(And(exitWith(0, "--entrypoint db=COMMAND", "--volume is left out"),
			HaveField("Out", ContainSubstring("suspend: true"))))
		told := importFile(path, "--entrypoint", "db=node /app/db.js")
		Expect(told.Out).To(And(MatchRegexp(`- /app/db.js\s+- ro\s+command:\s+- node`), Not(ContainSubstring("suspend"))))
		Expect(apply(told.Out)).To(Succeed())
	})
})

var _ = Describe("import of an entry", func() {
	It("keeps its resources, prompts, instructions and oauth", func() {
		imported := importFile(actions(`{namespace: S, type: http, url: "https://s.example/mcp", instructions: false, prompts: {},
          resources: {deny: ["file:///etc/*"]}, oauth: {client_id: me, client_secret: "${SECRET}", scopes: [read]}}`))
		Expect(imported).To(exitWith(0, `client-secret="${SECRET:?}"`))
		for _, want := range []string{"instructions: false", "prompts: {}", "- file:///etc/*", "clientID: me", "- read\n"} {
			Expect(imported.Out).To(ContainSubstring(want))
		}
		Expect(apply(imported.Out)).To(Succeed())
	})
})
