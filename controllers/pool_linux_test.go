package controllers

import (
	"bytes"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

// fileOfLab is the profile's mcp.yaml, with the broker's address in place of its name.
func (n *node) fileOfLab() *mcpfile.File {
	GinkgoHelper()
	data := await[corev1.Secret]("lab-profile").Data
	text := bytes.ReplaceAll(data["mcp.yaml"], []byte("saucer-broker."+namespace+".svc"), []byte(n.brokerIP()))
	caFile := filepath.Join(n.dir, render.TrustedKey)
	Expect(os.WriteFile(caFile+".new", data[render.TrustedKey], 0o600)).To(Succeed())
	Expect(os.Rename(caFile+".new", caFile)).To(Succeed())
	file, err := mcpfile.Parse(filepath.Join(n.dir, "mcp.yaml"), text)
	Expect(err).NotTo(HaveOccurred())
	for entry := range file.Entries() {
		if entry.CAFile != "" {
			entry.Headers["Host"] = render.BrokerOf(namespace).TLSName()
		}
	}
	return file
}

// startRouter runs a router for the profile lab once that is ready: the sidecar of a pod, if one is given.
func (n *node) startRouter(pod string) *router.Router {
	GinkgoHelper()
	Eventually(read[v1alpha1.ComputerProfile]("lab")).Should(beReady())
	started := router.New(n.fileOfLab(), router.Options{
		Pod: pod, Sidecar: pod != "", Log: slog.New(slog.NewTextHandler(GinkgoWriter, nil)),
	})
	DeferCleanup(started.Close)
	return started
}

func work(through *router.Router, holder string) router.Result {
	GinkgoHelper()
	results, err := through.Execute(ctx, router.Batch{
		Computer: router.Computer{Agent: "LinuxAgent", Lease: holder},
		Commands: []router.Command{{ToolName: "work", ToolType: mcpfile.Action}},
	})
	Expect(err).NotTo(HaveOccurred())
	return results[0]
}

// podFor runs a command, and names the pod that its holder then has.
func podFor(through *router.Router, holder string) string {
	GinkgoHelper()
	Expect(work(through, holder)).To(HaveField("Status", router.Success))
	leases, err := through.Leases(ctx)
	Expect(err).NotTo(HaveOccurred())
	for _, held := range leases {
		if held.Name == holder || holder == "" {
			return held.Pod
		}
	}
	Fail("no lease is listed for " + holder)
	return ""
}

func podsOfBox() ([]string, error) {
	var pods corev1.PodList
	err := admin.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{v1alpha1.ServerLabel: "box"})
	names := []string{}
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	return names, err
}

func replaceBroker() {
	GinkgoHelper()
	Expect(admin.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace),
		client.HasLabels{v1alpha1.BrokerLabel})).To(Succeed())
}

func haveCounts(counts v1alpha1.PoolStatus) types.GomegaMatcher {
	return HaveField("Status.Pool", &counts)
}

func expectGone[T any, P object[T]](name string) {
	GinkgoHelper()
	Eventually(func() error { _, err := read[T, P](name)(); return err }).Should(MatchError(ContainSubstring("not found")))
}

var _ = Describe("a pooled server", func() {
	var cluster *node
	box, lab := read[v1alpha1.MCPServer]("box"), read[v1alpha1.ComputerProfile]("lab")
	beAsleep := And(haveCondition("Ready", "True", "Asleep", ""), HaveField("Status.Server.ToolNames", []string{"work"}))

	BeforeEach(func() {
		cluster = startNode()
		applyProfile("lab", usesBox)
	})

	It("gives each holder a pod, queues them at max, and replaces a released pod", func() {
		applyServer("box", shell+", pool: {warm: 1, max: 2}")
		Eventually(box).Should(And(beReady(), haveCounts(v1alpha1.PoolStatus{Free: 1}), HaveField("Status.URL", "")))
		agent := cluster.startRouter("")
		first, second := podFor(agent, "a"), podFor(agent, "b")
		Expect(podsOfBox()).To(ConsistOf(first, second))

		third := make(chan string, 1)
		go func() {
			defer GinkgoRecover()
			third <- podFor(agent, "c")
		}()
		Eventually(box).Should(And(beReady(), haveCounts(v1alpha1.PoolStatus{Held: 2, Waiting: 1})))
		Expect(agent.EndLease(ctx, "a")).To(Succeed())
		Eventually(third).Should(Receive(Not(BeElementOf(first, second))))
		Expect(podsOfBox()).To(And(HaveLen(2), Not(ContainElement(first))))
		Expect(cluster.startedPods()).To(HaveLen(3))
	})

	It("replaces only its spares for a new spec, and causes no write at rest", func() {
		applyServer("box", shell+", pool: {}")
		agent := cluster.startRouter("")
		held := podFor(agent, "a")
		Eventually(box).Should(haveCounts(v1alpha1.PoolStatus{Free: 1, Held: 1}))
		spare := cluster.startedPods()[1]

		applyServer("box", shell+", pool: {}, env: [{name: A, value: b}]")
		Eventually(podsOfBox).Should(And(HaveLen(2), ContainElement(held), Not(ContainElement(spare))))
		Eventually(box).Should(beReady())
		expectRest()
		Expect(podFor(agent, "a")).To(Equal(held))
	})

	It("writes its counts at most once a second, however fast leases come", func() {
		applyServer("box", shell+", pool: {warm: 10, max: 10}")
		Eventually(box).Should(haveCounts(v1alpha1.PoolStatus{Free: 10}))
		agent := cluster.startRouter("")
		writes.take()
		start := time.Now()
		for i := range 10 {
			podFor(agent, strconv.Itoa(i))
			time.Sleep(50 * time.Millisecond)
		}
		Eventually(box).Should(haveCounts(v1alpha1.PoolStatus{Held: 10}))
		counted := slices.DeleteFunc(writes.take(), func(write string) bool {
			return !strings.HasSuffix(write, "/box/status")
		})
		Expect(len(counted)).To(BeNumerically("<=", 2+time.Since(start).Seconds()))
	})

	It("deletes the pod of a holder whose own pod has finished", func() {
		applyServer("box", shell+", pool: {warm: 0}")
		startAgent("job", "lab")
		job := await[corev1.Pod]("job")
		held := podFor(cluster.startRouter(holderOf(job)), "")
		Consistently(podsOfBox).Should(ConsistOf(held))

		before := job.DeepCopy()
		job.Status.Phase = corev1.PodSucceeded
		Expect(admin.Status().Patch(ctx, job, client.MergeFrom(before))).To(Succeed())
		Eventually(podsOfBox).Should(BeEmpty())
		Eventually(box).Should(And(beReady(), haveCounts(v1alpha1.PoolStatus{})))
	})

	It("removes an evicted pod, whose holder learns of its loss", func() {
		applyServer("box", shell+", pool: {warm: 0}")
		agent := cluster.startRouter("")
		evicted := await[corev1.Pod](podFor(agent, "a"))
		before := evicted.DeepCopy()
		evicted.Status.Phase = corev1.PodFailed
		Expect(admin.Status().Patch(ctx, evicted, client.MergeFrom(before))).To(Succeed())
		Eventually(podsOfBox).Should(BeEmpty())
		Eventually(cluster.runningPods).Should(Equal(1))
		Expect(work(agent, "a")).To(HaveField("Error", ContainSubstring("lost")))
	})

	It("removes the pods that ended while no operator ran, from one list for all pools", func() {
		var ended []string
		for _, name := range []string{"box", "crate"} {
			applyServer(name, shell+", pool: {warm: 1}")
			Eventually(read[v1alpha1.MCPServer](name)).Should(haveCounts(v1alpha1.PoolStatus{Free: 1}))
		}
		stopOperator()
		var pods corev1.PodList
		Expect(admin.List(ctx, &pods, client.InNamespace(namespace), client.HasLabels{v1alpha1.RevisionLabel})).To(Succeed())
		for _, pod := range pods.Items {
			before := pod.DeepCopy()
			pod.Status.Phase = corev1.PodFailed
			Expect(admin.Status().Patch(ctx, &pod, client.MergeFrom(before))).To(Succeed())
			ended = append(ended, pod.Name)
		}
		var lists atomic.Int32
		plain, podsPath := operatorConfig, "/api/v1/namespaces/"+namespace+"/pods"
		operatorConfig = rest.CopyConfig(plain)
		operatorConfig.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodGet && r.URL.Path == podsPath {
					lists.Add(1)
				}
				return next.RoundTrip(r)
			})
		})
		startOperator()
		operatorConfig = plain

		Expect(ended).To(HaveLen(2))
		for _, name := range ended {
			expectGone[corev1.Pod](name)
		}
		Expect(lists.Load()).To(BeEquivalentTo(1))
	})

	It("sleeps, keeps its tools through a new broker without waking, and wakes for a command", func() {
		applyServer("box", "linux: {}, sleepAfter: 1s")
		Eventually(box).Should(beAsleep)
		Eventually(podsOfBox).Should(BeEmpty())
		Eventually(read[corev1.Secret]("lab-profile")).Should(
			HaveField("Data", HaveKeyWithValue(mcpfile.KnownToolsFile, ContainSubstring(`"tools":["`))))

		replaceBroker()
		expectRest()
		Expect(box()).To(beAsleep)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(await[v1alpha1.MCPServer]("box"))
		Expect(err).NotTo(HaveOccurred())
		Expect(kstatus.Compute(&unstructured.Unstructured{Object: fields})).To(HaveField("Status", kstatus.CurrentStatus))
		agent := cluster.startRouter("")
		Eventually(agent.Answering).Should(BeTrue())
		Expect(cluster.startedPods()).To(HaveLen(1))

		Expect(work(agent, "")).To(HaveField("Status", router.Success))
		Eventually(podsOfBox).Should(BeEmpty())
		Expect(cluster.startedPods()).To(HaveLen(2))
	})

	It("is not ready while its pods cannot start, and heals with its spec", func() {
		applyServer("box", "container: {image: "+brokenImage+"}, pool: {warm: 0}")
		Eventually(box).Should(haveCondition("Ready", "False", "PodFailing", "ErrImagePull"))
		Eventually(lab).Should(haveCondition("Ready", "False", "ServerNotReady", "ErrImagePull"))
		applyServer("box", theirImage+", pool: {warm: 0}")
		Eventually(box).Should(beReady())
		Eventually(podsOfBox).Should(BeEmpty())
	})

	It("says so where a quota refuses its pods", func() {
		applyServer("box", shell+", pool: {warm: 0}")
		Eventually(box).Should(And(beReady(), haveCounts(v1alpha1.PoolStatus{})))
		// The counts lag, and the pod that told the tools would be a free one.
		Eventually(podsOfBox).Should(BeEmpty())
		one := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}
		quota := &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Name: "few", Namespace: namespace}, Spec: corev1.ResourceQuotaSpec{Hard: one},
		}
		Expect(admin.Create(ctx, quota)).To(Succeed())
		quota.Status = corev1.ResourceQuotaStatus{Hard: one, Used: one}
		Expect(admin.Status().Update(ctx, quota)).To(Succeed())
		// The API server enforces a quota from a cache of its own.
		Eventually(func() error {
			trial := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "trial", Namespace: namespace}}
			trial.Spec.Containers = []corev1.Container{{Name: "trial", Image: "trial", SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot:             new(true),
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			}}}
			return admin.Create(ctx, trial, client.DryRunAll)
		}).Should(MatchError(ContainSubstring("exceeded quota")))

		applyServer("box", shell+", pool: {warm: 2}")
		Eventually(box).Should(haveCondition("Ready", "False", "PodFailing", "exceeded quota"))
		Expect(admin.Delete(ctx, quota)).To(Succeed())
		Eventually(box).Should(And(beReady(), haveCounts(v1alpha1.PoolStatus{Free: 2})))
	})

	It("gives routers a new token only once the broker and the gates take it", func() {
		applyServer("box", shell+", pool: {}")
		agent := cluster.startRouter("")
		held := podFor(agent, "a")
		const chosen = "a-token-of-the-users-own-choosing"
		edit("box-mcp-token", func(secret *corev1.Secret) { secret.Data["token"] = []byte(chosen) })
		Eventually(actionsOf("lab")).WithPolling(5 * time.Millisecond).Should(ConsistOf(HaveField("Auth", chosen)))
		agent.Apply(cluster.fileOfLab())
		Expect(podFor(agent, "a")).To(Equal(held))
		Expect(podFor(agent, "b")).NotTo(Equal(held))
	})

	It("has no pod while it is suspended", func() {
		applyServer("box", shell+", pool: {}")
		podFor(cluster.startRouter(""), "a")
		applyServer("box", shell+", pool: {}, suspend: true")
		Eventually(podsOfBox).Should(BeEmpty())
		Eventually(box).Should(And(haveCondition("Suspended", "True", "Suspended", ""), haveCounts(v1alpha1.PoolStatus{})))
		Eventually(actionsOf("lab")).Should(ConsistOf(HaveField("Unavailable", ContainSubstring("suspended"))))

		applyServer("box", shell+", pool: {}")
		Eventually(box).Should(And(beReady(), haveCounts(v1alpha1.PoolStatus{Free: 1})))
	})

	It("can be made of a running server, and become one again", func() {
		applyServer("box", shell)
		finishRollout("box")
		token := tokenOf("box")

		applyServer("box", shell+", pool: {}")
		expectGone[appsv1.Deployment]("box-mcp")
		expectGone[corev1.Service]("box-mcp")
		Eventually(actionsOf("lab")).Should(ConsistOf(And(
			HaveField("URL", ContainSubstring("saucer-broker")), HaveField("Auth", token))))
		podFor(cluster.startRouter(""), "a")

		applyServer("box", shell)
		finishRollout("box")
		Eventually(box).Should(And(beReady(), HaveField("Status.Pool", BeNil()),
			HaveField("Status.URL", ContainSubstring("box-mcp"))))
		Expect(podsOfBox()).To(BeEmpty())
		expectGone[corev1.Secret]("box-mcp-catalog")
		expectGone[appsv1.Deployment]("saucer-broker")
	})

	It("is refused as a dedicated server", func() {
		applyServer("box", shell+", pool: {}")
		applyRouters("replicas: 1", usesOwnBox)
		Eventually(lab).Should(haveCondition("Stalled", "True", "Invalid", "remove dedicated"))
	})

	It("works as the samples have it, also where the broker ran before", func() {
		createSample("pool")
		Eventually(read[v1alpha1.ComputerProfile]("ci")).Should(beReady())
		createSample("sleeping")
		Eventually(read[v1alpha1.MCPServer]("seldom")).Should(beAsleep)
	})
})
