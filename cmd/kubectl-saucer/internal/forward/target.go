package forward

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/controllers/render"
)

// Target is the pods that a Service selects, at its first port. The Service itself is not read.
type Target struct {
	Cluster *cluster.Cluster
	Service *corev1.Service
	// Only, if set, takes the place of Service.
	Only *Pod
	// Names, if set, are those that the pods can have, for a user who may get them but not list them.
	Names []string
	// Title names the pods in messages, such as "MCPServer shell".
	Title string
	// Stay is how long connections still go to a pod that is no longer ready, and may be restarting.
	Stay time.Duration

	prepared atomic.Pointer[sighting]

	mu sync.Mutex
	// chosen holds the caller's MCP sessions and keys, so it is kept for as long as it is ready.
	chosen string
	// lapse is when it last stopped being ready, by the cluster's clock. noticed is when that was seen, by ours.
	lapse, noticed time.Time
}

// Pod is a port of one pod. That need not be ready: a gate takes a lease before the kubelet has probed it.
type Pod struct {
	Name string
	Port int32
}

// Key is equal for targets that lead to the same pods.
func (t *Target) Key() string {
	if t.Only != nil {
		return "pod/" + t.Only.Name
	}
	return "service/" + t.Service.Name
}

// Pod returns the pod that the next connection goes to.
func (t *Target) Pod(ctx context.Context) (*corev1.Pod, error) {
	if t.Only != nil {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: t.Only.Name, Namespace: t.Cluster.Namespace}}
		return pod, t.Cluster.CheckForward(ctx, pod.Name)
	}
	everyPod := make(chan error, 1)
	go func() { everyPod <- t.Cluster.CheckForward(ctx, "") }()
	pods, err := t.pods(ctx)
	if refusal := <-everyPod; err == nil && refusal != nil {
		pods, err = t.forwardable(ctx, pods)
	}
	if err != nil {
		return nil, err
	}
	return t.choose(pods)
}

// sighting is a pod as it was at a time.
type sighting struct {
	pod *corev1.Pod
	at  time.Time
}

// Prepare fails as Pod does, and spares a connection that follows at once the same requests.
func (t *Target) Prepare(ctx context.Context) error {
	pod, err := t.Pod(ctx)
	if err == nil {
		t.prepared.Store(&sighting{pod, time.Now()})
	}
	return err
}

// nextPod takes the pod that Prepare has just found, or else looks.
func (t *Target) nextPod(ctx context.Context) (*corev1.Pod, error) {
	if seen := t.prepared.Swap(nil); seen != nil && time.Since(seen.at) < lookEvery {
		return seen.pod, nil
	}
	return t.Pod(ctx)
}

// isStopping reports whether the chosen pod is known to be going, or gone. It waits little for the API server.
func (t *Target) isStopping(ctx context.Context) bool {
	t.mu.Lock()
	chosen := t.chosen
	t.mu.Unlock()
	if chosen == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	pods, err := t.pods(ctx)
	stays := func(pod corev1.Pod) bool { return pod.Name == chosen && pod.DeletionTimestamp == nil }
	return err == nil && !slices.ContainsFunc(pods, stays)
}

// Check fails only where the user lacks a right that the target needs. Its pods may yet become ready.
func (t *Target) Check(ctx context.Context) error {
	if t.Cluster.ReachesAllPods(ctx) {
		return nil
	}
	if err := t.Prepare(ctx); cluster.LacksRight(err) {
		return err
	}
	return nil
}

func (t *Target) pods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := t.Cluster.Pods(ctx, t.Service.Spec.Selector)
	if !cluster.LacksRight(err) {
		return pods, err
	}
	pods, err = t.Cluster.PodsNamed(ctx, t.Names)
	// A pod that merely has the name must not get the token.
	selector := labels.SelectorFromSet(t.Service.Spec.Selector)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) }), err
}

// forwardable leaves out the pods that a Role's resourceNames do, and fails if that is all of them.
func (t *Target) forwardable(ctx context.Context, pods []corev1.Pod) ([]corev1.Pod, error) {
	var allowed []corev1.Pod
	var refusal error
	for _, pod := range pods {
		switch err := t.Cluster.CheckForward(ctx, pod.Name); {
		case err == nil:
			allowed = append(allowed, pod)
		case !cluster.LacksRight(err):
			return nil, err
		case refusal == nil:
			refusal = err
		}
	}
	if allowed == nil {
		return nil, refusal
	}
	return allowed, nil
}

func (t *Target) choose(pods []corev1.Pod) (*corev1.Pod, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Name == t.chosen })
	if i >= 0 && (render.IsReady(&pods[i]) || t.awaits(&pods[i])) {
		return &pods[i], nil
	}
	i = slices.IndexFunc(pods, func(pod corev1.Pod) bool { return render.IsReady(&pod) })
	if i < 0 {
		return nil, fmt.Errorf("%s has no ready pod: kubectl saucer tree says why", t.Title)
	}
	t.chosen, t.noticed = pods[i].Name, time.Time{}
	return &pods[i], nil
}

// awaits reports whether the chosen pod, which is not ready, may yet come back in time.
func (t *Target) awaits(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
		return false
	}
	var lapse time.Time
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			lapse = condition.LastTransitionTime.Time
		}
	}
	if t.noticed.IsZero() || !lapse.Equal(t.lapse) {
		t.lapse, t.noticed = lapse, time.Now()
	}
	return time.Since(t.noticed) < t.Stay
}
