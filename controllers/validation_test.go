package controllers

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
)

var _ = Describe("kubectl apply", func() {
	DescribeTable("refuses a wrong MCPServer in plain words", func(spec, words string) {
		Expect(applyResource("MCPServer", "wrong", spec)).To(MatchError(ContainSubstring(words)))
	},
		Entry("no type", ``, "say which server to run"),
		Entry("two types", `linux: {}, container: {image: a}`, "exactly one of"),
		Entry("stdio with no command", `container: {image: a, transport: stdio}`, "it needs command"),
		Entry("stdio with a port", `container: {image: a, transport: stdio, command: [a], port: 80}`, "has no port or path"),
		Entry("a shared HTTP server", `container: {image: a, shared: true}`, "are for transport: stdio"),
		Entry("a remote server with pods", `remote: {url: "https://a.test"}, replicas: 2`, "has no pods"),
		Entry("a password in a URL", `remote: {url: "https://me:pw@a.test"}`, "secrets do not belong in a spec"),
		Entry("a token in a header", `remote: {url: "https://a.test", headers: [{name: authorization, value: a}]}`, "secrets do not belong in a spec"),
		Entry("OAuth beside a token", `remote: {url: "https://a.test", tokenSecretRef: {name: a},
			oauth: {clientID: a, clientSecretRef: {name: a}}}`, "remove oauth or tokenSecretRef"),
		Entry("OAuth beside its header", `remote: {url: "https://a.test", oauth: {clientID: a, clientSecretRef: {name: a}},
			headers: [{name: AUTHORIZATION, secretRef: {name: a}}]}`, "remove oauth or that header"),
		Entry("OAuth to a server without TLS",
			`remote: {url: "http://a.test", oauth: {clientID: a, clientSecretRef: {name: a}}}`, "starts with https://"),
		Entry("a token endpoint without TLS", `remote: {url: "https://a.test",
			oauth: {clientID: a, clientSecretRef: {name: a}, tokenURL: "http://b.test"}}`, "not sent in the clear"),
		Entry("a password in a token endpoint", `remote: {url: "https://a.test",
			oauth: {clientID: a, clientSecretRef: {name: a}, tokenURL: "https://me:pw@b.test"}}`, "do not belong in a spec"),
		Entry("two scopes in one", `remote: {url: "https://a.test",
			oauth: {clientID: a, clientSecretRef: {name: a}, scopes: ["read write"]}}`, "oauth.scopes[0]"),
		Entry("an unknown access", `linux: {access: shell}`, `supported values: "ReadOnly", "Shell"`),
		Entry("a Shell with no workspace", `linux: {access: Shell}`, "a Shell needs a workspace"),
		Entry("an empty workspace", `linux: {workspace: {}}`, "set exactly one of claimName"),
		Entry("two workspaces", `linux: {workspace: {claimName: a, ephemeral: {}}}`, "set exactly one of claimName"),
		Entry("a size with no unit", `linux: {workspace: {persistent: {size: 10}}}`, "write a size with its unit"),
		Entry("a size in thousandths", `linux: {workspace: {ephemeral: {sizeLimit: 500m}}}`, "write a size with its unit"),
		Entry("two Shell pods", `replicas: 2, linux: {access: Shell, workspace: {ephemeral: {}}}`, "at most one pod"),
		Entry("an allow-list for a Shell", `linux: {access: Shell, allow: [jq], workspace: {ephemeral: {}}}`, "allow does not restrict a Shell"),
		Entry("a path as a program", `linux: {allow: [/bin/jq]}`, "write a program's name alone"),
		Entry("a flag as a program", `linux: {allow: [--access]}`, "write a program's name alone"),
		Entry("an image with a space", `linux: {image: "python "}`, "no spaces"),
		Entry("root", `linux: {runAsUser: 0}`, "never run as root"),
		Entry("an amount that the operator could not read", `linux: {}, resources: {limits: {cpu: "1e1.5"}}`, "write amounts such as"),
		Entry("a variable with two values", `linux: {}, env: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: a}}}]`, "not both"),
		Entry("egress to nowhere", `linux: {}, egress: [{ports: [{port: 80}]}]`, "name one destination"),
		Entry("an address as a range", `linux: {}, egress: [{cidr: 10.0.0.5}]`, "10.20.0.5/32"),
		Entry("a range with host bits", `linux: {}, egress: [{cidr: 10.0.0.5/8}]`, "10.20.0.5/32"),
		Entry("a pool that sleeps", `container: {image: a}, pool: {}, sleepAfter: 1m`, "remove one of them"),
		Entry("a pool with replicas", `container: {image: a}, pool: {}, replicas: 2`, "remove replicas"),
		Entry("a sleeper with replicas", `linux: {}, sleepAfter: 1m, replicas: 2`, "remove replicas"),
		Entry("more warm pods than max", `container: {image: a}, pool: {warm: 11}`, "raise max"),
		Entry("a pool without room", `container: {image: a}, pool: {warm: 0, max: 0}`, "pool.max"),
		Entry("an idle time with no unit", `container: {image: a}, pool: {idleTimeout: "5"}`, "with its unit"),
		Entry("a remote pool", `remote: {url: "https://a.test"}, pool: {}`, "remove pool and sleepAfter"),
		Entry("a sleeping phone", `mobile: {address: a.test}, sleepAfter: 1m`, "with serverSelector"),
		Entry("a ReadOnly pool", `linux: {}, pool: {}`, "replace pool with sleepAfter"),
		Entry("a pool on a claim", `linux: {access: Shell, workspace: {claimName: a}}, pool: {}`, "to ephemeral"),
		Entry("a pool of desktops on the default claim", `desktop: {}, pool: {}`, "to ephemeral"),
		Entry("a sleeper that would lose its files", `linux: {access: Shell, workspace: {ephemeral: {}}}, sleepAfter: 1m`,
			"to persistent"),
		Entry("a sleeping desktop", `desktop: {}, sleepAfter: 1m`, "pool: {warm: 0}"),
	)

	DescribeTable("refuses a wrong ComputerProfile in plain words", func(entries, words string) {
		Expect(applyResource("ComputerProfile", "wrong", withActions(entries))).To(MatchError(ContainSubstring(words)))
	},
		Entry("no server", `{name: A}`, "set exactly one of serverRef"),
		Entry("two servers", `{name: A, local: {}, serverRef: {name: a}}`, "set exactly one of serverRef"),
		Entry("a name and a selector", `{name: A, serverSelector: {}, serverRef: {name: a}}`, "set exactly one of serverRef"),
		Entry("a dedicated selector", `{name: A, serverSelector: {}, dedicated: false}`, "a device of its own already"),
		Entry("a local shell", `{name: BashExecutor, local: {}}`, "beside the router's credentials"),
		Entry("a local launcher, in any case", `{name: commandLineExecutor, local: {}}`, "beside the router's credentials"),
		Entry("one name twice", `{name: A, local: {}}, {name: A, local: {}}`, "duplicate"),
		Entry("a timeout with no unit", `{name: A, local: {}, timeout: "30"}`, "with its unit"),
		Entry("a timeout of zero", `{name: A, local: {}, connectTimeout: 0s}`, "above zero"),
		Entry("a timeout that overflows", `{name: A, local: {}, timeout: 99999999999h}`, "write a duration"),
		Entry("an empty allow", `{name: A, local: {}, tools: {allow: []}}`, "an empty allow is ambiguous"),
		Entry("an open bracket in allow", `{name: A, local: {}, tools: {allow: ["[a"]}}`, `tools.allow[0]: Invalid value: "[a"`),
		Entry("an open bracket in deny", `{name: A, local: {}, tools: {deny: ["*", "[a"]}}`, `tools.deny[1]: Invalid value: "[a"`),
		Entry("a prefix with a space", `{name: A, local: {}, prefix: "a b"}`, "part of a tool's name"),
	)

	It("refuses exactly the glob patterns that a router would", func() {
		crd, err := os.ReadFile("../config/crd/bases/saucer.dev_computerprofiles.yaml")
		Expect(err).NotTo(HaveOccurred())
		rules := regexp.MustCompile(`(?s)\n +(?:allow|deny):\n.*?pattern: (\S+)`).FindAllSubmatch(crd, -1)
		Expect(rules).To(HaveLen(12))
		for _, rule := range rules {
			Expect(rule[1]).To(Equal(rules[0][1]))
		}
		accepted := regexp.MustCompile(string(rules[0][1]))
		var try func(glob string)
		try = func(glob string) {
			if _, err := path.Match(glob, ""); accepted.MatchString(glob) != (err == nil) {
				Fail("the CRD and path.Match disagree on " + glob)
			}
			if len(glob) < 6 {
				for _, next := range `a*[]^-\` {
					try(glob + string(next))
				}
			}
		}
		try("")
	})

	It("refuses a profile whose name no pod could put in a label", func() {
		Expect(applyResource("ComputerProfile", strings.Repeat("a", 64), withActions(""))).To(MatchError(ContainSubstring("at most 63")))
	})

	It("takes each CRD, which is under 128 KiB", func() {
		paths, err := filepath.Glob("../config/crd/bases/*.yaml")
		Expect(paths, err).To(HaveLen(2))
		for _, file := range paths {
			Expect(os.Stat(file)).To(HaveField("Size()", BeNumerically("<", 128<<10)))
		}
	})

	It("accepts the samples of anyone's and of a remote server", func() {
		for _, name := range []string{"container", "remote"} {
			createSample(name)
		}
		finishRollout("everything")
		Eventually(read[v1alpha1.MCPServer]("everything")).Should(beReady())
		Eventually(read[v1alpha1.MCPServer]("tickets")).Should(haveCondition("Ready", "False", "SecretMissing", "Secret tickets does not exist"))
	})

	It("accepts the samples, which become ready", func() {
		for _, name := range []string{"linux-readonly", "linux-shell", "profile"} {
			sample := fromFile("../config/samples/" + name + ".yaml")
			sample.SetNamespace(namespace)
			Expect(admin.Create(ctx, sample)).To(Succeed())
			if sample.GetKind() == v1alpha1.MCPServerKind {
				finishRollout(sample.GetName())
			}
		}
		Eventually(read[v1alpha1.ComputerProfile]("lab")).Should(beReady())
	})
})
