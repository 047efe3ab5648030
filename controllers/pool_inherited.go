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
	mu         sync.Mutex
	namespaces map[string]*inheritance
}

// inheritance is one namespace's. Its lock is held while that is listed.
type inheritance struct {
	mu sync.Mutex
	// unclaimed has the pods by their server. It is nil before the list.
	unclaimed map[types.UID][]stock.Pod
}

func newInheritedPods() *inheritedPods { return &inheritedPods{namespaces: map[string]*inheritance{}} }

func (i *inheritedPods) in(namespace string) *inheritance {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.namespaces[namespace] == nil {
		i.namespaces[namespace] = &inheritance{}
	}
	return i.namespaces[namespace]
}

// claim returns a server's pods, once.
func (i *inheritedPods) claim(ctx context.Context, live client.Reader, server client.Object) ([]stock.Pod, error) {
	found := i.in(server.GetNamespace())
	found.mu.Lock()
	defer found.mu.Unlock()
	if found.unclaimed == nil {
		listed, err := listPoolPods(ctx, live, server.GetNamespace())
		if err != nil {
			return nil, err
		}
		found.unclaimed = listed
	}
	pods := found.unclaimed[server.GetUID()]
	delete(found.unclaimed, server.GetUID())
	return pods, nil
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
