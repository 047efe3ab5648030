package main

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/approving"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/watching"
	"github.com/saucer-mcp/saucer/internal/console"
)

var _ = Describe("console", func() {
	const withAlice = "callers: [{name: alice, tokenSecretRef: {name: alice}}], console: {watch: [alice]}, "
	var k *kubelet
	confined := &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
	asAlice := approving.Options{Credential: approving.Credential{Caller: "alice"}}

	BeforeEach(func() {
		k = startKubelet()
		secret("alice", map[string]string{"token": alicesToken})
	})
	applyLab := func(entries, fields string) {
		mustApply(strings.Replace(profileWith(entries), "spec: {", "spec: {"+fields, 1))
	}
	watcher := func(profile string, opts approving.Options, more ...string) *watching.Watcher {
		GinkgoHelper()
		var flags cluster.Flags
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.Add(set)
		Expect(set.Parse(append(more, "--kubeconfig", k.kubeconfig))).To(Succeed())
		c, err := flags.Open()
		Expect(err).NotTo(HaveOccurred())
		var w *watching.Watcher
		Eventually(func() (err error) {
			w, err = watching.New(ctx, c, profile, opts)
			return err
		}).Should(Succeed())
		DeferCleanup(w.Close)
		return w
	}
	type view struct {
		Sources []console.Source
		Notes   []string
	}
	look := func(w *watching.Watcher) view {
		GinkgoHelper()
		sources, notes, err := w.Sources(ctx)
		Expect(err).NotTo(HaveOccurred())
		return view{sources, notes}
	}
	inPod := func(name string) OmegaMatcher { return HaveField("Pod", name) }

	It("follows routers and sidecars with a caller's token, which no pod gets that could steal it", func() {
		applyLab("{name: Own, local: {}}", withAlice+"router: {}, ")
		w := watcher("", asAlice)
		Expect(look(w).Notes).To(ConsistOf(ContainSubstring("No router of profile lab")))

		address, _ := heldCall(false)
		runPod(replica(address))
		runPod(injected(agentPod("agent", confined), address))
		runPod(injected(agentPod("root", nil), address))
		seen := look(w)
		Expect(seen.Sources).To(HaveExactElements(inPod("lab-router-0"), inPod("agent")))
		Expect(seen.Notes).To(ConsistOf(ContainSubstring("--trust-pod root")))
		sidecar := seen.Sources[1].Client.Client
		Expect(sidecar.Status(ctx)).To(HaveField("Agents", HaveLen(1)))

		By("keeping a pod's client, and so its port-forwards, from one look to the next")
		Expect(look(w).Sources[1].Client).To(BeIdenticalTo(seen.Sources[1].Client))

		By("not connecting again while any container could have the router's port")
		pod := get[corev1.Pod]("agent")
		pod.Status.InitContainerStatuses[0].Started = new(false)
		Expect(admin.Status().Update(ctx, pod)).To(Succeed())
		Eventually(func() error {
			sidecar.HTTP.CloseIdleConnections()
			_, err := sidecar.Status(ctx)
			return err
		}).Should(MatchError(ContainSubstring("its router is starting")))
		Expect(look(w).Sources).To(HaveExactElements(inPod("lab-router-0")))
		Expect(k.pods()).To(HaveEach("agent"))
	})

	It("gives the routers' token to routers alone, and says how to see the rest", func() {
		applyLab("{name: Own, local: {}}", withAlice+"router: {}, ")
		secret("lab-router-token", map[string]string{"token": "t"})
		runPod(replica("127.0.0.1:1"))
		runPod(injected(agentPod("agent", confined), "127.0.0.1:1"))
		seen := look(watcher("lab", approving.Options{}))
		Expect(seen.Sources).To(ConsistOf(And(inPod("lab-router-0"), HaveField("Client.Client.Token", "t"))))
		Expect(seen.Notes).To(ConsistOf(
			ContainSubstring("shows no caller's commands"),
			MatchRegexp("as in pod agent, are not shown: .*console.watch.*--caller")))
	})

	It("follows no more than 32 sidecars, and any one by its name", func() {
		applyLab("{name: Own, local: {}}", withAlice)
		for i := range 33 {
			runPod(injected(agentPod(fmt.Sprintf("agent-%02d", i), confined), "127.0.0.1:1"))
		}
		seen := look(watcher("lab", asAlice))
		Expect(seen.Sources).To(HaveLen(32))
		Expect(seen.Notes).To(ContainElement(ContainSubstring("Only 32 of 33 sidecars")))
		last := asAlice
		last.Pod = "agent-32"
		Expect(look(watcher("lab", last)).Sources).To(ConsistOf(inPod("agent-32")))
	})

	It("runs a router for a profile that has none, and keeps it from one look to the next", func() {
		applyLab("{name: Own, local: {}}", "")
		Expect(admin.Create(ctx, compile("lab"))).To(Succeed())
		w := watcher("", approving.Options{})
		first := look(w)
		Expect(first.Notes).To(BeEmpty())
		Expect(first.Sources).To(ConsistOf(HaveField("Profile", "lab")))
		Expect(first.Sources[0].Client.Status(ctx)).To(HaveField("Agents", ConsistOf(HaveField("Name", "A"))))
		Expect(look(w).Sources[0].ID).To(Equal(first.Sources[0].ID))
	})

	It("shows a user with few rights what those allow, and names the missing ones", func() {
		mustApply(
			resource("MCPServer", "mine", "spec: {linux: {}}, "+status("Ready", "False", "no room", "")),
			resource("MCPServer", "theirs", "spec: {linux: {}}"))
		applyLab("{name: Mine, serverRef: {name: mine}}, {name: Theirs, serverRef: {name: theirs}}", "")
		grantFor("get", "saucer.dev", "mcpservers", "mine")
		grantFor("get", "saucer.dev", "computerprofiles", "lab")
		w := watcher("lab", approving.Options{}, "--as", "dev")
		servers := HaveExactElements(
			HaveField("Cause", "Not ready: no room"),
			HaveField("Cause", ContainSubstring("you may not get mcpservers.saucer.dev/theirs")))
		Eventually(w.Cluster).WithArguments(ctx).Should(HaveField("Profiles", ConsistOf(HaveField("Servers", servers))))
		Expect(look(w)).To(And(HaveField("Sources", BeEmpty()), HaveField("Notes", ConsistOf(
			ContainSubstring("you may not get secrets/lab-profile"), ContainSubstring("you may not list pods")))))
	})

	It("refuses a caller that no profile has, and one token for several profiles", func() {
		applyLab("{name: Own, local: {}}", withAlice)
		Expect(k.plugin("console", "--no-browser", "--caller", "eve")).To(exitWith(2, `has no caller "eve"`))
		mustApply(strings.Replace(profileWith("{name: Own, local: {}}"), "lab", "other", 1))
		Expect(k.plugin("console", "--no-browser", "--token-file", write("token", alicesToken))).
			To(exitWith(2, "name a profile"))
	})

	It("has its rights exported under their plain key", func() {
		applyLab("{name: Own, local: {}}", withAlice)
		Expect(admin.Create(ctx, compile("lab"))).To(Succeed())
		Expect(plugin("export", "lab", "--policy").Out).To(And(HavePrefix("console:\n"), ContainSubstring("alice")))
	})
})
