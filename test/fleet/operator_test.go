package fleet

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// operator is a process with the arguments, environment and rights of the chart's pod.
type operator struct {
	cmd     *exec.Cmd
	metrics string
}

// startOperator returns once the operator leads.
func startOperator(c *cluster) *operator {
	var deployment appsv1.Deployment
	Expect(c.Get(c.ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "saucer-operator"}, &deployment)).To(Succeed())
	container := deployment.Spec.Template.Spec.Containers[0]

	env, args := []string{"TMPDIR=" + c.dir}, container.Args
	for _, variable := range container.Env {
		value := valueOf(variable, container)
		env = append(env, variable.Name+"="+value)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "$("+variable.Name+")", value)
		}
	}
	op := &operator{metrics: freeAddress()}
	op.cmd = exec.CommandContext(c.ctx, "../../bin/saucer-operator", append(args, "--kubeconfig="+c.file("operator"),
		"--metrics-bind-address="+op.metrics, "--webhook-bind-address="+freeAddress(), "--health-probe-bind-address=0",
		"--pprof-bind-address="+*pprof, "--log-level=error")...)
	op.cmd.Env, op.cmd.Stderr = env, os.Stderr
	Expect(op.cmd.Start()).To(Succeed())
	Eventually(op.metric).WithArguments(`controller_runtime_max_concurrent_reconciles{controller="mcpserver"}`).Should(BeNumerically(">", 0))
	return op
}

// valueOf does the kubelet's part.
func valueOf(variable corev1.EnvVar, container corev1.Container) string {
	switch from := variable.ValueFrom; {
	case from == nil:
		return variable.Value
	case from.FieldRef != nil:
		Expect(from.FieldRef.FieldPath).To(Equal("metadata.namespace"))
		return operatorNamespace
	default:
		Expect(from.ResourceFieldRef.Resource).To(Equal("limits.memory"))
		return strconv.FormatInt(container.Resources.Limits.Memory().Value(), 10)
	}
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func (o *operator) stop() {
	Expect(o.cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
	Expect(o.cmd.Wait()).To(Succeed())
}

func (o *operator) scrape() (string, error) {
	response, err := http.Get("http://" + o.metrics + "/metrics")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (o *operator) metric(name string) (float64, error) {
	metrics, err := o.scrape()
	if err != nil {
		return 0, err
	}
	return sample(metrics, name)
}

// busyQueues returns the metrics of the controllers that have work waiting.
func (o *operator) busyQueues() []string { return busyQueue.FindAllString(must(o.scrape()), -1) }

var busyQueue = regexp.MustCompile(`(?m)^workqueue_depth\{.*\} [1-9].*`)

func (o *operator) cpu() time.Duration { return cpuIn(must(o.scrape())) }

// peakMiB is the kernel's high-water mark of resident memory, the binary's own pages included.
func (o *operator) peakMiB() int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", o.cmd.Process.Pid)))
	return int(must(sample(string(status), "VmHWM:"))) >> 10
}
