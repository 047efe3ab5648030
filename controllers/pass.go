package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/controllers/render"
)

// cluster is how a reconciler reads and writes.
type cluster struct {
	client client.Client // reads from the cache
	stubs  client.Reader // reads from the cache too, and does not unpack
	live   client.Reader // reads from the API server
	pods   client.Reader // reads the pods that we run, from a cache of their own
	events events.EventRecorder
	images render.Images
	// policies reads users' NetworkPolicies, from a cache too.
	policies client.Reader
	// routerEnv goes to the routers of every profile.
	routerEnv []corev1.EnvVar
	proxy     render.Proxy
	network   render.Network
	prober    *prober
	memories  *memories
	keys      *clusterKeys
	brokers   *brokers
	inherited *inheritedPods
}

// pass is one reconciliation of one resource. Whatever it does not ask for again is given up at its end.
type pass struct {
	cluster
	owner client.Object

	kept   map[objectID]bool
	probes []probe
	// issuer is the namespace's authority, once this pass has needed it.
	issuer *render.Authority
	// again is when the resource needs another look by itself, or zero.
	again time.Duration
	// undecided is true while status depends on a probe that has yet to return, as after a restart.
	undecided bool
}

// reconcile reads a resource, lets converge bring its objects up to date, removes the others, and
// reports in its status how that went.
func reconcile[T any, P interface {
	*T
	reporter
}](ctx context.Context, c cluster, request ctrl.Request, converge func(*pass, context.Context, P) (*verdict, error),
) (ctrl.Result, error) {
	resource := P(new(T))
	if err := c.client.Get(ctx, request.NamespacedName, resource); err != nil || resource.GetDeletionTimestamp() != nil {
		c.prober.follow(request, nil)
		c.memories.forget(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before, _ := resource.DeepCopyObject().(P)
	p := &pass{cluster: c, owner: resource, kept: map[objectID]bool{}}
	outcome, err := converge(p, ctx, resource)
	if err == nil {
		err = p.prune(ctx)
	}
	c.prober.follow(request, p.probes)
	return p.report(ctx, before, resource, outcome, err)
}

func (p *pass) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.owner.GetNamespace(), Name: name}
}

func (p *pass) lookAgainIn(d time.Duration) {
	if d > 0 && (p.again == 0 || d < p.again) {
		p.again = d
	}
}
