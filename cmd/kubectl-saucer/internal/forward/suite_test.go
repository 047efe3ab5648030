package forward_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/forward"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/forward/forwardtest"
)

func TestForward(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	slog.SetDefault(slog.New(slog.NewTextHandler(GinkgoWriter, nil)))
	RunSpecs(t, "Port-forwards")
}

// node stands in for an API server and a kubelet: it lists pods, and forwards to their ports on loopback.
type node struct {
	mu   sync.Mutex
	pods []corev1.Pod
	// listings counts the requests for the pods.
	listings int
}

func newNode() (*node, *forward.Target) {
	n, mux := &node{}, http.NewServeMux()
	mux.HandleFunc("GET /api/v1/namespaces/default/pods", n.list)
	mux.HandleFunc("POST /api/v1/namespaces/default/pods/{name}/portforward", forwardtest.Tunnel)
	server := httptest.NewServer(mux)
	DeferCleanup(server.Close)

	kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(kubeconfig, fmt.Appendf(nil, `{current-context: c, clusters: [{name: c, cluster: {server: %q}}],
  contexts: [{name: c, context: {cluster: c, namespace: default}}]}`, server.URL), 0o600)).To(Succeed())
	var flags cluster.Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Add(set)
	Expect(set.Set("kubeconfig", kubeconfig)).To(Succeed())
	c, err := flags.Open()
	Expect(err).NotTo(HaveOccurred())
	ports := []corev1.ServicePort{{TargetPort: intstr.FromString("mcp")}}
	return n, &forward.Target{Cluster: c, Title: "MCPServer s", Service: &corev1.Service{Spec: corev1.ServiceSpec{Ports: ports}}}
}

func (n *node) list(w http.ResponseWriter, _ *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listings++
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: n.pods})
}

func (n *node) listed() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.listings
}

// add makes a ready pod of what listens at a URL.
func (n *node) add(name, address string) {
	parsed, err := url.Parse(address)
	Expect(err).NotTo(HaveOccurred())
	port, err := strconv.ParseInt(parsed.Port(), 10, 32)
	Expect(err).NotTo(HaveOccurred())
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"}}
	pod.Spec.Containers = []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "mcp", ContainerPort: int32(port)}}}}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pods = append(n.pods, pod)
}

func (n *node) change(name string, edit func(*corev1.Pod)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit(&n.pods[slices.IndexFunc(n.pods, func(pod corev1.Pod) bool { return pod.Name == name })])
}

func unready(pod *corev1.Pod)     { pod.Status.Conditions[0].Status = corev1.ConditionFalse }
func terminating(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) }
func ended(pod *corev1.Pod) {
	unready(pod)
	pod.Status.Phase = corev1.PodFailed
}
