package controllers

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

// interestIndex finds resources by what they depend on without owning it: a group's pods and claims,
// a server, a user's Secret.
const interestIndex = "interest"

func interestIn(kind, name string) string { return kind + "/" + name }

func serverInterests(o client.Object) []string {
	server, _ := o.(*v1alpha1.MCPServer)
	interests := interestsIn(render.ServerReferences(&server.Spec))
	interests = append(interests, groupKey(v1alpha1.ServerLabel, v1alpha1.ServerID(server.Name)))
	if server.Spec.IsPooled() {
		interests = append(interests, brokerInterest)
	}
	return interests
}

func interestsIn(references []render.Reference) []string {
	interests := make([]string, len(references))
	for i, ref := range references {
		interests[i] = interestIn(ref.Kind, ref.Name)
	}
	return interests
}

func profileInterests(o client.Object) []string {
	profile, _ := o.(*v1alpha1.ComputerProfile)
	interests := []string{groupKey(v1alpha1.RouterLabel, v1alpha1.RouterID(profile.Name))}
	for _, name := range render.ServerNames(profile) {
		interests = append(interests, interestIn(v1alpha1.MCPServerKind, name))
		if profile.Spec.Router != nil {
			interests = append(interests, groupKey(v1alpha1.ServerLabel, v1alpha1.ServerID(v1alpha1.Dedicated(profile.Name, name))))
		}
	}
	if hasFarms(profile) {
		interests = append(interests, brokerInterest)
	}
	if profile.Spec.Network == nil {
		interests = append(interests, policiesInterest)
	}
	if render.NeedsClusterKeys(profile) {
		interests = append(interests, keysInterest)
	}
	interests = append(interests, interestsIn(render.CallerReferences(profile.Spec.Callers...))...)
	return append(interests, interestsIn(render.RouterReferences(profile))...)
}

// watches is what the controllers are built from.
type watches struct {
	mgr     ctrl.Manager
	cluster cluster
	// pods holds the pods that we run, and names the names of all Secrets and ConfigMaps, and users' NetworkPolicies.
	pods, names  cache.Cache
	backlog      *backlog
	profileInbox *inbox
	probeTimeout time.Duration
}

// interested reconciles the resources in list that have one of the interests that a changed object meets.
func (w watches) interested(list client.ObjectList, meets func(context.Context, client.Object) []string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		var requests []ctrl.Request
		for _, interest := range meets(ctx, changed) {
			requests = append(requests, w.find(ctx, list, changed.GetNamespace(), interest)...)
		}
		return requests
	})
}

func (w watches) find(ctx context.Context, kind client.ObjectList, namespace, interest string) []ctrl.Request {
	return w.findWhere(ctx, kind, namespace, interest, func(client.Object) bool { return true })
}

func (w watches) findWhere(
	ctx context.Context, kind client.ObjectList, namespace, interest string, wanted func(client.Object) bool,
) (requests []ctrl.Request) {
	list, _ := kind.DeepCopyObject().(client.ObjectList)
	err := w.cluster.client.List(ctx, list, client.InNamespace(namespace), client.MatchingFields{interestIndex: interest}, client.UnsafeDisableDeepCopy)
	err = errors.Join(err, meta.EachListItem(list, func(item runtime.Object) error {
		if resource, _ := item.(client.Object); wanted(resource) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(resource)})
		}
		return nil
	}))
	if err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot find the resources that depend on an object", "object", interest)
	}
	return requests
}

func named(kind string) func(context.Context, client.Object) []string {
	return func(_ context.Context, o client.Object) []string { return []string{interestIn(kind, o.GetName())} }
}

// withItsServers also meets the interest in each server that reads a user's object.
func (w watches) withItsServers(kind string) func(context.Context, client.Object) []string {
	return func(ctx context.Context, o client.Object) []string {
		interests := named(kind)(ctx, o)
		for _, server := range w.find(ctx, &v1alpha1.MCPServerList{}, o.GetNamespace(), interests[0]) {
			interests = append(interests, interestIn(v1alpha1.MCPServerKind, server.Name))
		}
		return interests
	}
}

// common watches what a resource of either kind depends on.
func (w watches) common(resource client.Object, list client.ObjectList, prober *prober) *builder.Builder {
	byGroup := w.interested(list, func(_ context.Context, o client.Object) []string { return groupOf(o) })
	b := ctrl.NewControllerManagedBy(w.mgr).
		For(resource).
		Watches(&corev1.PersistentVolumeClaim{}, byGroup).
		WatchesRawSource(source.Kind[client.Object](w.pods, &corev1.Pod{}, byGroup)).
		WatchesRawSource(prober).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers})
	for _, kind := range ownedKinds {
		b = b.Owns(kind.object)
	}
	for _, kind := range []string{render.Secret, render.ConfigMap} {
		b = b.WatchesRawSource(source.Kind[client.Object](w.names, metadataOf(kind), w.interested(list, w.withItsServers(kind))))
	}
	return b
}

func (w watches) servers() error {
	c := w.cluster
	c.prober, c.memories = newProber(w.probeTimeout), newMemories()
	return w.common(&v1alpha1.MCPServer{}, &v1alpha1.MCPServerList{}, c.prober).
		WatchesRawSource(w.backlog).
		Complete(ctrlreconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			return reconcile(ctx, c, request, (*pass).convergeServer)
		}))
}

func (w watches) profiles() error {
	c, list := w.cluster, &v1alpha1.ComputerProfileList{}
	c.prober, c.memories = newProber(w.probeTimeout), newMemories()
	byPolicy := w.interested(list, func(context.Context, client.Object) []string { return []string{policiesInterest} })
	byOwningServer := w.interested(list, func(ctx context.Context, o client.Object) []string {
		if owner := metav1.GetControllerOf(o); owner != nil && owner.Kind == v1alpha1.MCPServerKind {
			return []string{interestIn(owner.Kind, owner.Name)}
		}
		return w.behindBroker(ctx, o)
	})
	return w.common(&v1alpha1.ComputerProfile{}, list, c.prober).
		WatchesRawSource(w.profileInbox).
		WatchesRawSource(source.Kind[client.Object](w.names, &networkingv1.NetworkPolicy{}, byPolicy)).
		Watches(&v1alpha1.MCPServer{}, w.backlog.behind(handler.EnqueueRequestsFromMapFunc(w.profilesSelecting))).
		Watches(&v1alpha1.MCPServer{}, w.backlog.behind(w.interested(list, named(v1alpha1.MCPServerKind)))).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []ctrl.Request {
			return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: pod.GetLabels()[v1alpha1.ProfileLabel]}}}
		}), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&corev1.Secret{}, w.backlog.behind(byOwningServer),
			builder.WithPredicates(predicate.Funcs{UpdateFunc: mayChangeProfiles})).
		Watches(&corev1.Service{}, w.backlog.behind(byOwningServer)).
		Complete(ctrlreconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			return reconcile(ctx, c, request, (*pass).convergeProfile)
		}))
}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
}
