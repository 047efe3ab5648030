package controllers

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

// brokerInterest is that of each server with pool or sleepAfter, and of each profile with a serverSelector.
const brokerInterest = "broker"

// inbox is a controller's queue, for requests that come from no watch.
type inbox struct{ queue atomic.Pointer[queue] }

// Start is how a source gets hold of its controller's queue.
func (i *inbox) Start(_ context.Context, q queue) error {
	i.queue.Store(&q)
	return nil
}

// add does nothing before the controller starts, which then reconciles every resource anyway.
func (i *inbox) add(requests ...ctrl.Request) {
	if q := i.queue.Load(); q != nil {
		for _, request := range requests {
			(*q).Add(request)
		}
	}
}

// wake reconciles the resources that use a pool or a farm, or for "" all that use the namespace's broker.
func (w watches) wake(ctx context.Context, namespace, pool string) {
	switch {
	case pool == "":
		w.backlog.add(w.find(ctx, &v1alpha1.MCPServerList{}, namespace, brokerInterest)...)
		fallthrough
	case render.IsFarm(pool):
		w.profileInbox.add(w.find(ctx, &v1alpha1.ComputerProfileList{}, namespace, brokerInterest)...)
	default:
		w.backlog.add(ctrl.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: pool}})
	}
}

func (w watches) brokers() error {
	toBroker := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []ctrl.Request {
		if !w.concernsBroker(ctx, o) {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: o.GetNamespace(), Name: v1alpha1.BrokerName}}}
	})
	isBrokers := predicate.NewPredicateFuncs(func(o client.Object) bool {
		return o.GetName() == v1alpha1.BrokerName || o.GetLabels()[v1alpha1.BrokerLabel] != ""
	})
	// A pod leaves the caches when it finishes, as well as when it is deleted.
	holderEnded := handler.Funcs{DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ queue) {
		for _, pool := range w.cluster.brokers.heldBy(e.Object.GetNamespace(), holderOf(e.Object)) {
			w.wake(ctx, e.Object.GetNamespace(), pool)
		}
	}}
	return ctrl.NewControllerManagedBy(w.mgr).
		Named("broker").
		WatchesRawSource(w.cluster.brokers).
		Watches(&v1alpha1.MCPServer{}, w.backlog.behind(toBroker),
			builder.WithPredicates(predicate.Funcs{UpdateFunc: mayChangeBroker})).
		Watches(&v1alpha1.ComputerProfile{}, toBroker).
		// These include the tokens and the addresses of the pools and the devices.
		Watches(&corev1.Secret{}, w.backlog.behind(toBroker)).
		Watches(&corev1.Service{}, w.backlog.behind(toBroker)).
		Watches(&appsv1.Deployment{}, toBroker, builder.WithPredicates(isBrokers)).
		Watches(&networkingv1.NetworkPolicy{}, toBroker, builder.WithPredicates(isBrokers)).
		WatchesRawSource(source.Kind[client.Object](w.pods, &corev1.Pod{}, toBroker, isBrokers)).
		Watches(&corev1.Pod{}, holderEnded).
		WatchesRawSource(source.Kind[client.Object](w.pods, &corev1.Pod{}, holderEnded)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(ctrlreconcile.Func(w.cluster.reconcileBroker))
}

// concernsBroker is false for a resource that has nothing to do with the broker, and for its objects. A broker's
// pass takes time for each pool, so it must not follow every event in its namespace. Where the cache has an owner's
// earlier state, the event for its new one is still to come.
func (w watches) concernsBroker(ctx context.Context, o client.Object) bool {
	switch o := o.(type) {
	case *v1alpha1.MCPServer:
		return o.Spec.IsPooled() || render.IsDevice(o) || len(w.profilesSelecting(ctx, o)) > 0
	case *v1alpha1.ComputerProfile:
		return hasFarms(o)
	}
	var owner client.Object
	controller := metav1.GetControllerOfNoCopy(o)
	switch {
	case controller != nil && controller.Kind == v1alpha1.MCPServerKind:
		owner = &v1alpha1.MCPServer{}
	case controller != nil && controller.Kind == v1alpha1.ComputerProfileKind:
		owner = &v1alpha1.ComputerProfile{}
	default:
		return true
	}
	key := client.ObjectKey{Namespace: o.GetNamespace(), Name: controller.Name}
	return w.cluster.client.Get(ctx, key, owner, client.UnsafeDisableDeepCopy) != nil || w.concernsBroker(ctx, owner)
}

// hasFarms also counts those of the file in force, which status has and a faulty spec does not replace.
func hasFarms(profile *v1alpha1.ComputerProfile) bool {
	return len(render.FarmsOf(profile))+len(profile.Status.Farms) > 0
}

// mayChangeProfiles passes over a change to the pools in a broker's Secret. Otherwise each new pool would
// reconcile the profiles of all the others.
func mayChangeProfiles(e event.UpdateEvent) bool {
	if e.ObjectNew.GetName() != v1alpha1.BrokerName {
		return true
	}
	before, _ := e.ObjectOld.DeepCopyObject().(*corev1.Secret)
	after, _ := e.ObjectNew.DeepCopyObject().(*corev1.Secret)
	return unpack(before) != nil || unpack(after) != nil || before.UID != after.UID ||
		render.BrokerToken(before) != render.BrokerToken(after) ||
		render.CertifiedIn(before).Everywhere != render.CertifiedIn(after).Everywhere
}

// mayChangeBroker passes over a change to the status of a server, unless that can keep a device out of its farms.
func mayChangeBroker(e event.UpdateEvent) bool {
	server, _ := e.ObjectNew.(*v1alpha1.MCPServer)
	return render.IsDevice(server) || server.Generation != e.ObjectOld.GetGeneration() ||
		server.UID != e.ObjectOld.GetUID() || !maps.Equal(server.Labels, e.ObjectOld.GetLabels())
}

// profilesSelecting reconciles the profiles that have a selector for a server. For an update it is called with the
// old labels and with the new ones.
func (w watches) profilesSelecting(ctx context.Context, server client.Object) []ctrl.Request {
	selects := func(o client.Object) bool {
		profile, _ := o.(*v1alpha1.ComputerProfile)
		return slices.ContainsFunc(render.FarmsOf(profile), func(farm render.Farm) bool { return farm.Matches(server) })
	}
	return w.findWhere(ctx, &v1alpha1.ComputerProfileList{}, server.GetNamespace(), brokerInterest, selects)
}

// behindBroker returns, for one of the broker's own objects, the interests of the profiles that lead to the broker.
func (w watches) behindBroker(ctx context.Context, o client.Object) []string {
	if o.GetName() != v1alpha1.BrokerName {
		return nil
	}
	interests := []string{brokerInterest}
	for _, server := range w.find(ctx, &v1alpha1.MCPServerList{}, o.GetNamespace(), brokerInterest) {
		interests = append(interests, interestIn(v1alpha1.MCPServerKind, server.Name))
	}
	return interests
}
