package controllers

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/controllers/render"
)

const (
	// pageSize is the number of objects of one kind that are held whole while a cache fills.
	pageSize = 100
	// anyNamespace starts the keys under which controller-runtime indexes each object a second time.
	anyNamespace = "__all_namespaces/"
)

// slimmed makes a cache hold only what the operator reads, also while it fills.
func slimmed(opts cache.Options) cache.Options {
	opts.DefaultTransform = func(item any) (any, error) {
		slim(item)
		return item, nil
	}
	opts.NewInformer = func(
		from toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
	) toolscache.SharedIndexInformer {
		paged := inPages(toolscache.ToListerWatcherWithContext(from))
		return namespacedIndexes{toolscache.NewSharedIndexInformer(paged, kind, resync, indexers)}
	}
	return opts
}

// namespacedIndexes is an informer whose indexes take half the memory, and find nothing unless a list names
// its namespace. The exception is keysInterest, since the cluster's keys concern all namespaces.
type namespacedIndexes struct{ toolscache.SharedIndexInformer }

// AddIndexers leaves out the keys for lists across namespaces.
func (n namespacedIndexes) AddIndexers(indexers toolscache.Indexers) error {
	narrowed := toolscache.Indexers{}
	for name, keysOf := range indexers {
		narrowed[name] = func(item any) ([]string, error) {
			keys, err := keysOf(item)
			return slices.DeleteFunc(keys, isNeedless), err
		}
	}
	return n.SharedIndexInformer.AddIndexers(narrowed)
}

func isNeedless(indexKey string) bool {
	value, acrossNamespaces := strings.CutPrefix(indexKey, anyNamespace)
	return acrossNamespaces && value != keysInterest
}

// inPages slims a list page by page. Where the API server cannot stream a list, an informer would
// decode all of it first. It asks for the newest version, since "any version" comes in one piece.
func inPages(from toolscache.ListerWatcherWithContext) *toolscache.ListWatch {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		page, err := from.ListWithContext(ctx, opts)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			slim(item)
			return nil
		})
	})
	return &toolscache.ListWatch{
		WatchFuncWithContext: from.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, _, err := pages.List(ctx, metav1.ListOptions{Limit: pageSize})
			return list, err
		},
	}
}

// slim changes an object in place, and may see it twice.
func slim(item any) {
	if o, ok := item.(client.Object); !ok || isStub(o) {
		return
	}
	switch o := item.(type) {
	case *metav1.PartialObjectMetadata:
		o.ObjectMeta = metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, ResourceVersion: o.ResourceVersion}
	case *corev1.Pod:
		slimPod(o)
	case reporter:
		o.SetManagedFields(nil)
		o.SetAnnotations(nil) // kubectl keeps a copy of the spec there.
	case *corev1.PersistentVolumeClaim:
		slimFields(o) // It has no owner, so its events are routed by its labels, which a stub lacks.
	case *networkingv1.NetworkPolicy:
		if o.Labels[render.ManagedByLabel] != render.ManagedBy {
			o.Annotations, o.ManagedFields, o.Spec.Ingress = nil, nil, nil
			return
		}
		slimFields(o)
		pack(o)
	case packable:
		slimFields(o)
		pack(o)
	}
}

func slimPod(pod *corev1.Pod) {
	volumes := slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Secret == nil })
	for _, volume := range volumes {
		volume.Secret.Items = nil
	}
	spec := corev1.PodSpec{Volumes: slices.Clone(volumes)}
	if enforcesPolicy(pod) {
		spec.InitContainers = enforcingSidecar
	}
	pod.Spec, pod.ManagedFields = spec, nil
	pod.Status.Conditions = slices.Clone(slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type != corev1.PodReady && c.Type != corev1.PodScheduled
	}))
	for _, containers := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i, c := range containers {
			containers[i] = corev1.ContainerStatus{
				Name: c.Name, Ready: c.Ready, Started: c.Started, RestartCount: c.RestartCount, State: c.State, LastTerminationState: c.LastTerminationState,
			}
		}
	}
}

// slimFields forgets which fields others manage. It keeps when they wrote, which tells whether a Secret
// has changed since a pod started.
func slimFields(o client.Object) {
	entries := o.GetManagedFields()
	for i := range entries {
		if entries[i].Manager != fieldManager {
			entries[i].FieldsV1 = nil
		}
	}
}
