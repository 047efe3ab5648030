package main

import (
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

func resource(kind, name, rest string) string {
	return fmt.Sprintf("{apiVersion: saucer.dev/v1alpha1, kind: %s, metadata: {name: %s}, %s}", kind, name, rest)
}

func status(condition, value, message, rest string) string {
	return fmt.Sprintf(`status: {observedGeneration: 1, message: %[3]q, %[4]s
  conditions: [{type: %[1]s, status: %[2]q, reason: Some, message: %[3]q, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, condition, value, message, rest)
}

func mustApply(manifests ...string) {
	GinkgoHelper()
	Expect(apply(strings.Join(manifests, "\n---\n"))).To(Succeed())
}

func secret(name string, data map[string]string) {
	GinkgoHelper()
	Expect(admin.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace}, StringData: data})).To(Succeed())
}

func profileWith(entries string) string {
	return resource("ComputerProfile", "lab", "spec: {agents: [{name: A, roots: [{name: default, action: ["+entries+"]}]}]}")
}

// grant lets the user dev do one thing.
func grant(verb, group, what string) {
	GinkgoHelper()
	name := verb + "-" + strings.ReplaceAll(what, "/", "-")
	mustApply(
		fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s}, rules: [{verbs: [%s], apiGroups: [%q], resources: [%s]}]}", name, verb, group, what),
		fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s}, roleRef: {kind: Role, name: %[1]s}, subjects: [{kind: User, name: dev}]}", name))
}

var _ = Describe("export", func() {
	It("prints a valid file without secrets, which is the sidecars' once its variables are set", func() {
		secret("keys", map[string]string{"url": "https://a.example/mcp?key=hunter", "token": "hunter-token", "key": "hunter-key"})
		mustApply(
			resource("MCPServer", "shell", "spec: {linux: {}}"),
			resource("MCPServer", "far", `spec: {remote: {transport: sse, urlSecretRef: {name: keys, key: url}, tokenSecretRef: {name: keys},
  headers: [{name: X-Plain, value: "${HOME}"}, {name: X-Key, secretRef: {name: keys, key: key}}], secretArguments: [{name: k, secretRef: {name: keys, key: key}}]}}`),
			profileWith(`{name: Bash, serverRef: {name: shell}, reset: true, timeout: 90s, prefix: "007"}, {name: "null", serverRef: {name: far}, tools: {deny: ["*_all"]}},
  {name: Own, local: {startArgs: ["$HOME", "true", "a: b"]}}`))
		exported := plugin("export", "lab")
		Expect(exported).To(And(exitWith(0), HaveField("Out", ContainSubstring("# MCP_SHELL_TOKEN: key token of Secret shell-mcp-token\n"))))
		Expect(exported.Out).NotTo(ContainSubstring("hunter"))
		Expect(finish(program("saucer", "validate", write("mcp.yaml", exported.Out)))).To(And(exitWith(0), HaveField("Out", ContainSubstring("is valid: 1 agent, 1 root, 3 servers"))))

		for name, value := range map[string]string{
			"MCP_SHELL_TOKEN": "generated", "MCP_FAR_URL": "https://a.example/mcp?key=hunter", "MCP_FAR_TOKEN": "hunter-token", "MCP_FAR_X_KEY": "hunter-key",
		} {
			GinkgoT().Setenv(name, value)
		}
		Expect(parse([]byte(exported.Out))).To(Equal(compiled("lab")))
	})

	It("prints an OAuth client without its secret, and an entry's other filters, under their own keys", func() {
		secret("keys", map[string]string{"token": "hunter-secret"})
		mustApply(
			resource("MCPServer", "far", `spec: {remote: {url: "https://a.example/mcp",
  oauth: {clientID: me, clientSecretRef: {name: keys}, scopes: [read], tokenURL: "https://b.example/token"}}}`),
			profileWith(`{name: Far, serverRef: {name: far}, resources: {deny: ["a://*"]}, prompts: {}, instructions: false}`))
		exported := plugin("export", "lab").Out
		Expect(exported).To(ContainSubstring("# MCP_FAR_CLIENT_SECRET: key token of Secret keys\n"))
		Expect(exported).NotTo(MatchRegexp("hunter|newer-keys|unavailable"))

		GinkgoT().Setenv("MCP_FAR_CLIENT_SECRET", "hunter-secret")
		Expect(parse([]byte(exported))).To(Equal(compiled("lab")))
		Expect(compiled("lab").Agents[0].Roots[0].Action).To(ConsistOf(And(
			HaveField("OAuth.ClientSecret", "hunter-secret"), HaveField("Resources.Deny", ConsistOf("a://*")))))
	})

	It("marks a missing or suspended server as unavailable", func() {
		mustApply(resource("MCPServer", "idle", "spec: {linux: {}, suspend: true}"), profileWith(`{name: Gone, serverRef: {name: gone}}, {name: Idle, serverRef: {name: idle}}`))
		Expect(parse([]byte(plugin("export", "lab").Out)).Agents[0].Roots[0].Action).To(HaveExactElements(
			HaveField("Unavailable", ContainSubstring("does not exist")), HaveField("Unavailable", ContainSubstring("suspended"))))
	})
})

var _ = Describe("tree", func() {
	It("draws each server with its readiness, its cause and the tools that its entry mounts", func() {
		mustApply(
			resource("MCPServer", "shell", "spec: {linux: {}}, "+status("Ready", "True", "1 pod", "type: linux/ReadOnly, server: {tools: 3, toolNames: [a, b, c], readOnlyTools: [a]},")),
			resource("MCPServer", "broken", "spec: {container: {image: i}}, "+status("Ready", "False", "cannot pull\nimage i", "type: container/http,")),
			resource("MCPServer", "idle", "spec: {linux: {}, suspend: true}, "+status("Suspended", "True", "by its spec", "")),
			resource("MCPServer", "far", `spec: {remote: {url: "https://a.example"}}, `+status("Ready", "True", "configured", "type: remote/http,")),
			resource("MCPServer", "new", "spec: {linux: {}}"),
			resource("ComputerProfile", "lab", `spec: {agents: [
  {name: A, roots: [{name: default, dataCollection: [{name: Look, serverRef: {name: shell}}], action: [{name: Bash, serverRef: {name: shell}}]},
    {name: WORD, action: [{name: Some, serverRef: {name: shell}, tools: {deny: [B, d]}}, {name: Own, local: {}}]}]},
  {name: B, roots: [{name: default, action: [{name: Broken, serverRef: {name: broken}}, {name: Idle, serverRef: {name: idle}},
    {name: Far, serverRef: {name: far}}, {name: New, serverRef: {name: new}}, {name: Gone, serverRef: {name: gone}}]}]}]}, `+status("Ready", "False", "gone is missing", "")))
		want := outcome{Out: `lab  Not ready: gone is missing
├── A
│   ├── default
│   │   ├── Look (data_collection)  mcpserver/shell  linux/ReadOnly  1 of 3 tools  Ready
│   │   └── Bash (action)  mcpserver/shell  linux/ReadOnly  3 tools  Ready
│   └── WORD
│       ├── Some (action)  mcpserver/shell  linux/ReadOnly  2 of 3 tools  Ready
│       │   └── deny "d" matches no tool: correct or remove it
│       └── Own (action)  local  runs inside each router
└── B
    └── default
        ├── Broken (action)  mcpserver/broken  container/http  Not ready: cannot pull image i
        ├── Idle (action)  mcpserver/idle  Suspended: by its spec
        ├── Far (action)  mcpserver/far  remote/http  Configured: only routers know whether it answers
        ├── New (action)  mcpserver/new  Pending: the operator has not seen this spec yet
        └── Gone (action)  mcpserver/gone  Missing: create it, or correct serverRef
`}
		Expect(plugin("tree", "lab")).To(Equal(want))
		Expect(plugin("tree")).To(Equal(want))
	})

	It("says what is not there", func() {
		Expect(plugin("tree")).To(exitWith(0, "has no ComputerProfile"))
		Expect(plugin("tree", "lab")).To(exitWith(2, `has no ComputerProfile "lab"`))
		Expect(plugin("tree", "--context", "other")).To(exitWith(2, "other"))
		Expect(finish(program("plugin", "tree"))).To(exitWith(2, "there is no kubeconfig"))
	})
})

// The forwards themselves need a kubelet, and are tested end to end.
var _ = Describe("tools, exec and connect", func() {
	withShell := func() {
		mustApply(resource("MCPServer", "shell", "spec: {linux: {}}"), profileWith("{name: Bash, serverRef: {name: shell}, connectTimeout: 3s}"))
		Expect(admin.Create(ctx, compile("lab"))).To(Succeed())
	}

	It("name each right that is missing", func() {
		withShell()
		tools := func() outcome { return plugin("tools", "lab", "--as", "dev") }
		Expect(tools()).To(exitWith(1, "you may not get computerprofiles.saucer.dev in namespace "+namespace))
		grant("get", "saucer.dev", "computerprofiles")
		Eventually(tools).Should(exitWith(1, "you may not get secrets/lab-profile"))
		grant("get", "", "secrets")
		Eventually(tools).Should(exitWith(1, "you may not list pods"))
		grant("list", "", "pods")
		Eventually(tools).Should(exitWith(1, "MCPServer shell has no ready pod"))
	})

	It("run nothing on this machine and call nothing on its loopback, whatever the Secret says", func() {
		near, marker := mcptest.Start(GinkgoTB(), mcptest.Sessions, mcptest.Tool{Name: "near"}), filepath.Join(home, "ran")
		mustApply(profileWith("{name: Own, local: {}}"))
		secret("lab-profile", map[string]string{"mcp.yaml": fmt.Sprintf(`{A: {default: {action: [{namespace: BashExecutor, type: local},
  {namespace: Program, type: stdio, command: /bin/sh, start_args: [-c, "echo >%s"]}, {namespace: Near, type: http, url: %q}]}}}`, marker, near.URL)})
		Expect(plugin("tools", "lab")).To(exitWith(1, "BashExecutor", "Program", "is never run on this machine", "its address is on loopback"))
		Expect(plugin("exec", "lab", "near")).To(HaveField("Status", 1))
		Expect(plugin("connect", "lab")).To(And(exitWith(0, "is never run on this machine"), HaveField("Out", "")))
		Expect(marker).NotTo(BeAnExistingFile())
		Expect(near.Handshakes()).To(BeZero())
	})

	DescribeTable("use neither a provider on this machine nor the user's login", func(settings string) {
		near := mcptest.Start(GinkgoTB(), mcptest.Sessions)
		mustApply(profileWith("{name: Own, local: {}}"))
		file := `{A: {default: {action: [{namespace: Near, type: http, url: NEAR,
  oauth: {client_id: a, ` + settings + `}}]}}}`
		secret("lab-profile", map[string]string{"mcp.yaml": strings.ReplaceAll(file, "NEAR", `"`+near.URL+`"`)})
		Expect(plugin("tools", "lab")).To(exitWith(1, "its OAuth settings lead to loopback or to a login"))
	},
		Entry("as a token endpoint", "client_secret: b, token_url: NEAR"),
		Entry("as an issuer", "client_secret: b, issuer: NEAR"),
		Entry("for a client without a secret", "scopes: [a]"),
	)

	It("say that a profile's routers have no pod", func() {
		mustApply(strings.Replace(profileWith("{name: Own, local: {}}"), "spec: {", "spec: {router: {}, ", 1))
		Expect(plugin("tools", "lab")).To(exitWith(1, "has not written Secret lab-router-token"))
		secret("lab-router-token", map[string]string{"token": "t"})
		for _, command := range []string{"tools", "connect"} {
			Expect(plugin(command, "lab")).To(exitWith(1, "spec.router of ComputerProfile lab has no ready pod"))
		}
	})

	It("refuse a wrong call with status 2", func() {
		withShell()
		Expect(plugin("exec")).To(exitWith(2, "name a profile"))
		Expect(plugin("exec", "lab")).To(exitWith(2, "name either a tool"))
		Expect(plugin("connect", "lab", "--agent", "B")).To(exitWith(2, `unknown agent "B"`))
	})
})
