package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
)

const (
	operatorNamespace = "saucer-system"
	operatorUser      = "system:serviceaccount:" + operatorNamespace + ":saucer-operator"

	// auditPolicy logs each request of the operator to change something, whether or not it does.
	// Left out are its lease and the event by which a leader announces itself.
	auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    namespaces: [` + operatorNamespace + `]
    resources: [{group: coordination.k8s.io, resources: [leases]}, {group: "", resources: [events]}]
  - level: Metadata
    users: ["` + operatorUser + `"]
    verbs: [create, update, patch, delete, deletecollection]
`
)

// cluster is an API server with the chart installed.
type cluster struct {
	client.Client
	ctx      context.Context
	raw      rest.Interface
	dir      string
	auditEnd int64
}

func startCluster(b *testing.B) *cluster {
	log.SetLogger(logr.Discard())
	c := &cluster{ctx: b.Context(), dir: b.TempDir()}
	Expect(os.WriteFile(c.file("policy"), []byte(auditPolicy), 0o600)).To(Succeed())
	env := &envtest.Environment{ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute}
	env.ControlPlane.GetAPIServer().Configure().
		Set("service-cluster-ip-range", "10.96.0.0/16").
		Set("audit-policy-file", c.file("policy")).
		Set("audit-log-maxsize", "10000"). // In megabytes. A rotation would lose newWrites its place.
		Set("audit-log-path", c.file("audit"))
	config := must(env.Start())
	b.Cleanup(func() { Expect(env.Stop()).To(Succeed()) })
	for name, user := range map[string]envtest.User{"admin": {Name: "admin", Groups: []string{"system:masters"}}, "operator": {Name: operatorUser}} {
		Expect(os.WriteFile(c.file(name), must(must(env.AddUser(user, nil)).KubeConfig()), 0o600)).To(Succeed())
	}

	out, err := exec.CommandContext(c.ctx, "helm", "install", "saucer", "../../charts/saucer",
		"--kubeconfig="+c.file("admin"), "--namespace="+operatorNamespace, "--create-namespace").CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", out)
	Expect(v1alpha1.AddToScheme(scheme.Scheme)).To(Succeed())
	c.Client = must(client.New(config, client.Options{}))
	c.raw = must(discovery.NewDiscoveryClientForConfig(config)).RESTClient()
	Eventually(c.List).WithArguments(c.ctx, &v1alpha1.MCPServerList{}).Should(Succeed())
	Eventually(c.List).WithArguments(c.ctx, &v1alpha1.ComputerProfileList{}).Should(Succeed())
	return c
}

func (c *cluster) file(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) addNamespace(name string) {
	Expect(c.Create(c.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(Succeed())
}

func (c *cluster) addUnrelated(n int) {
	c.addNamespace("others")
	secret := map[string][]byte{"key": bytes.Repeat([]byte("x"), 2048)}
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "localhost/app:1"}}}
	each(n, func(i int) error {
		meta := metav1.ObjectMeta{Namespace: "others", Name: fmt.Sprint("unrelated-application-", i), Labels: map[string]string{"app": "unrelated"}}
		if err := c.Create(c.ctx, &corev1.Secret{ObjectMeta: *meta.DeepCopy(), Data: secret}); err != nil {
			return err
		}
		return c.Create(c.ctx, &corev1.Pod{ObjectMeta: meta, Spec: *pod.DeepCopy()})
	})
}

// each does n things, a few at a time.
func each(n int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	ExpectWithOffset(1, group.Wait()).To(Succeed())
}

// newWrites returns what the API server has logged of the operator since the last call.
func (c *cluster) newWrites() (writes []string) {
	audit := must(os.Open(c.file("audit")))
	defer audit.Close()
	must(audit.Seek(c.auditEnd, io.SeekStart))
	logged := must(io.ReadAll(audit))
	end := bytes.LastIndexByte(logged, '\n') + 1
	for line := range bytes.Lines(logged[:end]) {
		var event struct{ Verb, RequestURI string }
		Expect(json.Unmarshal(line, &event)).To(Succeed())
		writes = append(writes, event.Verb+" "+event.RequestURI)
	}
	c.auditEnd += int64(end)
	return writes
}

func (c *cluster) cpu() time.Duration {
	return cpuIn(string(must(c.raw.Get().AbsPath("/metrics").DoRaw(c.ctx))))
}

func cpuIn(metrics string) time.Duration {
	return time.Duration(must(sample(metrics, "process_cpu_seconds_total")) * float64(time.Second))
}

// sample reads the number that follows a name at the start of a line.
func sample(text, name string) (float64, error) {
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + `\s+(\S+)`).FindStringSubmatch(text)
	if found == nil {
		return 0, fmt.Errorf("no %s in %d lines", name, strings.Count(text, "\n"))
	}
	return strconv.ParseFloat(found[1], 64)
}
