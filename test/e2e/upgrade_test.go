//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The old release stores these resources, so they may use no field that it lacks.
const (
	// The entry Tuned can be edited, and the agent "shell" takes the load.
	upgradeLab = `{apiVersion: saucer.dev/v1alpha1, kind: ComputerProfile, metadata: {name: lab}, spec: {agents: [
		{name: shell, roots: [{name: default, action: [{name: BashExecutor, serverRef: {name: shell}}]}]},
		{name: stdio, roots: [{name: default, action: [{name: Tasks, serverRef: {name: stdio}}]}]},
		{name: reader, roots: [{name: default,
			dataCollection: [{name: PDFReaderExecutor, local: {}}],
			action: [{name: Tuned, serverRef: {name: reader}, prefix: %s, reset: true, timeout: 90s, connectTimeout: 3m,
				maxConcurrency: 2, tools: {allow: ["execute_*", "get_*"], deny: [get_system_info]}}]}]}]}}`
	upgradeCentral = `{apiVersion: saucer.dev/v1alpha1, kind: ComputerProfile, metadata: {name: central}, spec: {router: {},
		agents: [{name: shell, roots: [{name: default, action: [{name: BashExecutor, serverRef: {name: shell}}]}]}]}}`
	// A router with --stdio is a stdio server that needs no further image.
	upgradeStdio = `{
		container: {image: %q, transport: stdio, command: [/saucer, router, --stdio, --config, /tasks/mcp.yaml]},
		podTemplate: {spec: {volumes: [{name: tasks, configMap: {name: tasks}}],
			containers: [{name: server, volumeMounts: [{name: tasks, mountPath: /tasks}]}]}}}`
	upgradeStdioFile = `{apiVersion: v1, kind: ConfigMap, metadata: {name: tasks},
		data: {mcp.yaml: "A: {default: {action: [{namespace: ConstellationEditor, type: local}]}}"}}`
)

// `make test-upgrade` installs the old release, and runs these specs alone.
var _ = Describe("An upgrade from the oldest supported commit", Label("upgrade"), Ordered, func() {
	const (
		system  = namespace("saucer-system")
		sidecar = `.spec.initContainers[?(@.name=="saucer-router")].image`
		// A pod's identity, and when each of its containers started.
		life = `.metadata.uid} {..restartCount} {.status.initContainerStatuses[*].state.running.startedAt} ` +
			`{.status.containerStatuses[*].state.running.startedAt`
	)
	var (
		ns namespace
		a  agent
		// These are as they were before the upgrade.
		specs, agentLife, checksum string
	)
	oldTag, newTag := os.Getenv("SAUCER_E2E_OLD_TAG"), os.Getenv("SAUCER_E2E_TAG")
	oldImage := "localhost/saucer:" + oldTag
	servers := []string{"mcpserver/shell", "mcpserver/reader", "mcpserver/stdio"}
	profiles := []string{"computerprofile/lab", "computerprofile/central"}
	resources := slices.Concat(servers, profiles)

	storedSpecs := func() string {
		return ns.must("get", "saucer",
			`--output=jsonpath={range .items[*]}{.metadata.uid} {.metadata.generation} {.spec}{"\n"}{end}`)
	}
	// imagesOf lists the images of one container, also in pods that are on their way out.
	imagesOf := func(ns namespace, container string) []string {
		return strings.Fields(ns.get("pods", fmt.Sprintf(`.items[*].spec.containers[?(@.name==%q)].image`, container)))
	}
	fileError := func() string {
		var status struct {
			FileError string `json:"file_error"`
		}
		reply := a.bash(`curl -sS --fail "$SAUCER_URL/v1/status" -H "Authorization: Bearer $(<"$SAUCER_TOKEN_FILE")"`)
		Expect(json.Unmarshal([]byte(reply), &status)).To(Succeed(), reply)
		return status.FileError
	}
	read := func(prefix string) result {
		call := commandLine("echo read")
		call.Tool = prefix + call.Tool
		return a.execute(batch{Agent: "reader", Commands: []command{call}})[0]
	}
	expectCommandsRun := func(prefix string) {
		GinkgoHelper()
		Expect(fileError()).To(BeEmpty())
		Expect(a.run("shell", "echo on")).To(printed("on\n"))
		Expect(read(prefix)).To(printed("read\n"))
		const noTasks = `{"config": {"tasks": [], "dependencies": []}}`
		Expect(a.call("stdio", "build_constellation", noTasks)).To(returned(ContainSubstring("tasks")))
		central := agent{
			ns: ns, url: ns.get("computerprofile/central", ".status.router.url"), token: ns.secretToken("central-router-token"),
		}
		Expect(central.run("shell", "echo central")).To(printed("central\n"))
	}

	BeforeAll(func() {
		Expect(oldTag).NotTo(Or(BeEmpty(), Equal(newTag)), "use `make test-upgrade`")
		Eventually(imagesOf).WithArguments(system, "operator").Should(HaveEach(HaveSuffix(oldTag)))
		ns = newNamespace()
		ns.apply(
			server("shell", `{linux: {access: Shell, workspace: {persistent: {}}}}`), server("reader", `{linux: {}}`),
			upgradeStdioFile, server("stdio", fmt.Sprintf(upgradeStdio, oldImage)),
			fmt.Sprintf(upgradeLab, "old_"), upgradeCentral, strings.ReplaceAll(agentPod(), newTag, oldTag),
		)
		ns.waitReady(resources...)
		a = ns.agent()
		Expect(ns.get("pod/agent", sidecar)).To(Equal(oldImage))
		Expect(imagesOf(ns, "gate")).To(HaveEach(oldImage))
		expectCommandsRun("old_")

		written := a.run("shell", "head -c 1M /dev/urandom >kept && sha256sum kept")
		Expect(written).To(printed(MatchRegexp(`^[0-9a-f]{64}  kept\n$`)))
		specs, agentLife, checksum = storedSpecs(), ns.get("pod/agent", life), written.Result.Stdout
		Expect(agentLife).To(MatchRegexp(`^\S+( 0)+( \S+Z){2}$`), "the agent and its sidecar run, and never restarted")
	})

	It("runs each command once, or says that it was not sent", func() {
		l := startLoad(a)
		l.awaitSuccesses()
		output, err := exec.Command(os.Getenv("SAUCER_E2E_UPGRADE")).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
		Eventually(imagesOf).WithArguments(system, "operator").Should(HaveEach(HaveSuffix(newTag)))
		Eventually(imagesOf).WithArguments(ns, "gate").Should(And(HaveLen(len(servers)), HaveEach(image("saucer"))))
		Eventually(imagesOf).WithArguments(ns, "router").Should(ConsistOf(image("saucer")))
		l.awaitSuccesses()

		tally := l.finish()
		AddReportEntry("actions", tally.String())
		Expect(tally.Violations).To(BeEmpty())
		Expect(tally.MayHaveRun).To(BeZero())
	})

	It("keeps the stored resources as they were, and ready", func() {
		ns.waitReady(resources...)
		Expect(storedSpecs()).To(Equal(specs))
		expectCommandsRun("old_")
	})

	It("keeps a file in a persistent workspace", func() {
		Expect(a.run("shell", "sha256sum kept")).To(printed(checksum))
	})

	It("brings a rotated token and an edit of the profile to the old sidecar", func() {
		old := ns.serverToken("reader")
		ns.must("delete", "secret", "reader-mcp-token")
		ns.waitFor("secret/reader-mcp-token", "create")
		file := func() string {
			return ns.must("get", "secret", ns.get("computerprofile/lab", ".status.secretName"),
				`--output=go-template={{index .data "mcp.yaml" | base64decode}}`)
		}
		Eventually(file).Should(And(ContainSubstring(ns.serverToken("reader")), Not(ContainSubstring(old))))

		// The gate takes the old token for a while yet. But a sidecar with the new prefix has the new token.
		ns.apply(fmt.Sprintf(upgradeLab, "new_"))
		Eventually(func() result {
			Expect(fileError()).To(BeEmpty())
			return read("new_")
		}).Should(printed("read\n"))
		expectCommandsRun("new_")
	})

	It("takes an update of each stored resource", func() {
		for _, name := range servers {
			ns.must("patch", name, "--type=merge", `--patch={"spec": {"env": [{"name": "EDITED", "value": "yes"}]}}`)
		}
		ns.must("patch", "computerprofile/central", "--type=json",
			`--patch=[{"op": "add", "path": "/spec/agents/0/roots/0/action/0/timeout", "value": "5m"}]`)
		for _, name := range resources {
			ns.waitFor(name, "jsonpath={.status.observedGeneration}=2")
		}
		ns.waitReady(resources...)
		Eventually(imagesOf).WithArguments(ns, "gate").Should(HaveLen(len(servers)))
		expectCommandsRun("new_")
	})

	It("lets the old sidecar go on beside a pool, and tells it the cure for that pool's calls", func() {
		ns.apply(pooledShell("pooled", `{warm: 0}`))
		ns.must("patch", "computerprofile/lab", "--type=json", `--patch=[{"op": "add", "path": "/spec/agents/-", "value":
			{"name": "pooled", "roots": [{"name": "default", "action": [{"name": "Bash", "serverRef": {"name": "pooled"}}]}]}}]`)
		ns.waitReady("mcpserver/pooled")
		body, err := json.Marshal(batch{Agent: "pooled", Commands: []command{commandLine("true")}})
		Expect(err).NotTo(HaveOccurred())
		Eventually(a.post).WithArguments(a.url+"/v1/execute", a.token, string(body)).
			Should(HaveField("Body", MatchRegexp(`this server is pooled, so the command was not run.* restart`)))
		expectCommandsRun("new_")
	})

	It("closes the profile to the old sidecar while it has a rule, and names the pod", func() {
		ns.must("patch", "computerprofile/lab", "--type=merge",
			`--patch={"spec": {"rules": [{"when": "tool == 'workspace_write'", "action": "Deny"}]}}`)
		Eventually(a.run).WithArguments("shell", "true").Should(failedWith("which this router does not enforce"))
		Expect(fileError()).To(BeEmpty())
		Eventually(ns.condition("computerprofile/lab", "SidecarsEnforce")).
			Should(MatchRegexp(`^False SidecarOutdated: .*replace these pods: agent$`))

		ns.must("patch", "computerprofile/lab", "--type=merge", `--patch={"spec": {"rules": null}}`)
		Eventually(a.run).WithArguments("shell", "echo again").Should(printed("again\n"))
		expectCommandsRun("new_")
	})

	It("lets the old sidecar go on with a filter of resources, and tells it the cure for a server with OAuth", func() {
		ns.apply(secret("client", `{token: hush-hush}`),
			server("hosted", `{remote: {url: "https://shell-mcp/mcp", oauth: {clientID: a, clientSecretRef: {name: client}}}}`))
		ns.must("patch", "computerprofile/lab", "--type=json", `--patch=[
			{"op": "add", "path": "/spec/agents/0/roots/0/action/0/resources", "value": {"deny": ["file:///etc/*"]}},
			{"op": "add", "path": "/spec/agents/0", "value":
			{"name": "hosted", "roots": [{"name": "default", "action": [{"name": "H", "serverRef": {"name": "hosted"}}]}]}}]`)
		Eventually(a.post).WithArguments(a.url+"/v1/execute", a.token, oneCall("hosted", "main", "any", `{}`)).
			Should(HaveField("Body", MatchRegexp(`needs OAuth, .* restart the pod`)))
		expectCommandsRun("new_")
		ns.must("patch", "computerprofile/lab", "--type=json", `--patch=[{"op": "remove", "path": "/spec/agents/0"}]`)
	})

	It("has not touched the agent's pod", func() {
		Expect(ns.get("pod/agent", life)).To(Equal(agentLife))
		Expect(ns.get("pod/agent", sidecar)).To(Equal(oldImage))
	})

	It("gives a new pod the new sidecar", func() {
		ns.must("delete", "pod/agent")
		ns.apply(agentPod())
		a = ns.agent()
		Expect(ns.get("pod/agent", sidecar)).To(Equal(image("saucer")))
		expectCommandsRun("new_")
		Expect(a.run("shell", "sha256sum kept")).To(printed(checksum))
		Expect(a.run("pooled", "echo leased")).To(printed("leased\n"))
	})
})
