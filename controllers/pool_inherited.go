package controllers

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/stock"
)

// inheritedPods are the pools' pods that existed before this operator created any. It lists them once for each
// namespace. The API server reads all of a namespace's pods for a list, so one for each pool would take quadratic time.
type inheritedPods struct {
	mu sync.Mutex
	// unclaimed has those of each listed namespace, by their server.
	unclaimed map[string]map[types.UID][]stock.Pod
}

// claim returns a server's, once.
func (i *inheritedPods) claim(ctx context.Context, live client.Reader, server client.Object) ([]stock.Pod, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	namespace := server.GetNamespace()
	if i.unclaimed[namespace] == nil {
		listed, err := listPoolPods(ctx, live, namespace)
		if err != nil {
			return nil, err
		}
		i.unclaimed[namespace] = listed
	}
	pods := i.unclaimed[namespace][server.GetUID()]
	delete(i.unclaimed[namespace], server.GetUID())
	return pods, nil
}

func newInheritedPods() *inheritedPods {
	return &inheritedPods{unclaimed: map[string]map[types.UID][]stock.Pod{}}
}

func listPoolPods(ctx context.Context, live client.Reader, namespace string) (map[types.UID][]stock.Pod, error) {
	found, ofPools := map[types.UID][]stock.Pod{}, client.HasLabels{v1alpha1.ServerLabel, v1alpha1.RevisionLabel}
	for next := ""; ; {
		var page corev1.PodList
		err := live.List(ctx, &page, client.InNamespace(namespace), ofPools, client.Limit(pageSize), client.Continue(next))
		for i := range page.Items {
			if server := metav1.GetControllerOf(&page.Items[i]); server != nil {
				found[server.UID] = append(found[server.UID], describePoolPod(&page.Items[i]))
			}
		}
		next = page.Continue
		if err != nil || next == "" {
			return found, err
		}
	}
}
