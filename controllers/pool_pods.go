package controllers

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/controllers/stock"
	"github.com/saucer-mcp/saucer/internal/listener/secure"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;create;delete

// poolPods is the stock.Pods of one server: the pods that it controls itself, and not through a Deployment.
type poolPods struct {
	*pass
	server  render.Server
	pattern *corev1.Pod
}

func (p *pass) poolPodsOf(server *v1alpha1.MCPServer, pattern *corev1.Pod) poolPods {
	return poolPods{pass: p, server: render.ServerOf(server), pattern: pattern}
}

// Cached reads the cache of the pods that we run.
func (p poolPods) Cached(ctx context.Context) ([]stock.Pod, error) {
	pods, err := p.allPodsOf(ctx, p.server.Group)
	return p.ours(pods), err
}

// Inherited reads the API server, unless another pool in the namespace has.
func (p poolPods) Inherited(ctx context.Context) ([]stock.Pod, error) {
	return p.inherited.claim(ctx, p.live, p.owner)
}

// Get reads the API server. A pod that someone has taken out of the pool counts as gone.
func (p poolPods) Get(ctx context.Context, name string) (*stock.Pod, error) {
	pod, err := get[corev1.Pod](ctx, p.live, p.key(name))
	if pod == nil || !metav1.IsControlledBy(pod, p.owner) {
		return nil, err
	}
	return new(describePoolPod(pod)), nil
}

// Create makes a pod from the pattern.
func (p poolPods) Create(ctx context.Context, name string) error {
	pod := p.pattern.DeepCopy()
	pod.Name = name
	err := p.createFitted(ctx, pod)
	if isRefusal(err) {
		return &stock.RefusedError{Cause: err}
	}
	return err
}

// Delete gives a pod that may be in use its whole grace period.
func (p poolPods) Delete(ctx context.Context, name string, spent bool) error {
	var options []client.DeleteOption
	if spent {
		options = append(options, client.GracePeriodSeconds(p.server.SpentGraceSeconds(p.pattern)))
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.owner.GetNamespace(), Name: name}}
	return client.IgnoreNotFound(p.client.Delete(ctx, pod, options...))
}

func (p poolPods) ours(pods []corev1.Pod) []stock.Pod {
	var described []stock.Pod
	for i := range pods {
		if metav1.IsControlledBy(&pods[i], p.owner) {
			described = append(described, describePoolPod(&pods[i]))
		}
	}
	return described
}

func describePoolPod(pod *corev1.Pod) stock.Pod {
	described := stock.Pod{Deleting: pod.DeletionTimestamp != nil}
	described.Name, described.Revision = pod.Name, pod.Labels[v1alpha1.RevisionLabel]
	described.URL, described.Ready = gateURL(pod, render.GatePortOf(pod)), render.IsReady(pod)
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == render.GateContainer {
			// The kubelet also calls a container terminated that it never started, and then gives no time.
			ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated, &corev1.ContainerStateTerminated{})
			described.Started = c.Ready || c.State.Running != nil || c.RestartCount > 0 || !ended.StartedAt.IsZero()
		}
	}
	described.Started = described.Started || described.Ready
	if hasFinished(pod) {
		described.Finished = cmp.Or(pod.Status.Message, pod.Status.Reason, string(pod.Status.Phase))
	}
	return described
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// gateURL is empty for a pod that has no address yet.
func gateURL(pod *corev1.Pod, port int32) string {
	if pod.Status.PodIP == "" {
		return ""
	}
	return secure.Scheme(render.ServesTLS(pod)) + "://" + net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port)))
}

// holderOf names a pod as the router in it does.
func holderOf(pod client.Object) string { return fmt.Sprintf("%s/%s", pod.GetName(), pod.GetUID()) }

// HolderEnded trusts the caches to say that a pod runs, and only the API server to say that it does not.
func (p *pass) HolderEnded(ctx context.Context, holder string) (bool, error) {
	name, _, _ := strings.Cut(holder, "/")
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return false, nil // A router gave this name to something else than a pod.
	}
	for _, cache := range []client.Reader{p.client, p.pods} {
		if pod, err := get[corev1.Pod](ctx, cache, p.key(name)); err != nil || pod != nil && holderOf(pod) == holder {
			return false, err
		}
	}
	pod, err := get[corev1.Pod](ctx, p.live, p.key(name))
	if err != nil {
		return false, err
	}
	if pod == nil || holderOf(pod) != holder || hasFinished(pod) {
		return true, nil
	}
	// No watch may cover this pod, as when it has lost its label.
	p.lookAgainIn(blockedRetry)
	return false, nil
}
