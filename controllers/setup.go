// Package controllers keeps the objects of every MCPServer and ComputerProfile as package render
// describes them, and reports in their status how far that got.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

// workers is the number of resources of one kind that are reconciled at once.
const workers = 4

// Options say which images the servers' pods run, and where.
type Options struct {
	Images render.Images
	// RouterEnv goes to the routers of every profile.
	RouterEnv []corev1.EnvVar
	// Proxy is the way out of the cluster for the routers of every profile.
	Proxy render.Proxy
	// Network is what NetworkPolicies need to know of the cluster.
	Network render.Network
	// Namespaces are those given to CacheOptions. None stands for all.
	Namespaces []string

	// probeTimeout replaces the default, if set.
	probeTimeout time.Duration
}

// Setup adds the reconcilers to a manager that was made with CacheOptions, and whose scheme
// holds Kubernetes' own kinds and those of v1alpha1.
func Setup(mgr ctrl.Manager, opts Options) error {
	if opts.Images.Saucer == "" {
		return errors.New("the operator needs the name of the saucer image")
	}
	// The first call parses Kubernetes' schema, which briefly takes much memory: better now than on top of full caches.
	if _, err := allKinds[0].ours(allKinds[0].object); err != nil {
		return fmt.Errorf("load Kubernetes' schema: %w", err)
	}
	ctx := context.Background()
	pods, err := newPodCache(ctx, mgr, opts.Namespaces)
	if err != nil {
		return fmt.Errorf("set up the cache of pods: %w", err)
	}
	// This one learns when a user's object changes, and holds nothing of it but its name and version,
	// or of a NetworkPolicy its egress.
	names, err := addCache(mgr, cache.Options{
		DefaultNamespaces: cacheScope(opts.Namespaces),
		ByObject:          map[client.Object]cache.ByObject{&networkingv1.NetworkPolicy{}: {Label: notManagedByUs()}},
	})
	if err != nil {
		return fmt.Errorf("set up the cache of names: %w", err)
	}
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return fmt.Errorf("index the cache: %w", err)
	}
	w := watches{
		mgr: mgr, pods: pods, names: names, backlog: &backlog{}, profileInbox: &inbox{},
		probeTimeout: cmp.Or(opts.probeTimeout, probeTimeout),
		cluster: cluster{
			client: unpacking{mgr.GetClient()}, stubs: mgr.GetClient(), live: mgr.GetAPIReader(), pods: pods,
			events:    mgr.GetEventRecorder(fieldManager),
			policies:  names,
			images:    opts.Images,
			routerEnv: opts.RouterEnv,
			network:   opts.Network,
			proxy:     opts.Proxy,
			inherited: newInheritedPods(),
		},
	}
	w.cluster.brokers = newBrokers(w.probeTimeout)
	w.cluster.brokers.wake = w.wake
	if w.cluster.keys, err = w.newClusterKeys(); err != nil {
		return err
	}
	return errors.Join(w.servers(), w.profiles(), w.revocations(), w.brokers(), w.authorities(), w.nudges(), w.turns())
}

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	err := errors.Join(
		indexer.IndexField(ctx, &v1alpha1.MCPServer{}, interestIndex, serverInterests),
		indexer.IndexField(ctx, &v1alpha1.MCPServer{}, labelIndex, labelKeys),
		indexer.IndexField(ctx, &v1alpha1.ComputerProfile{}, interestIndex, profileInterests),
		indexer.IndexField(ctx, &corev1.Pod{}, secretIndex, secretsOf),
		indexer.IndexField(ctx, &corev1.Pod{}, profileIndex, func(pod client.Object) []string { return []string{pod.GetLabels()[v1alpha1.ProfileLabel]} }),
	)
	for _, kind := range ownedKinds {
		err = errors.Join(err, indexer.IndexField(ctx, kind.object, ownerIndex, ownerUID))
	}
	return err
}

// CacheOptions limits the manager's cache to the objects that the operator made and to unfinished
// pods that name a profile, so that its memory does not grow with the rest of the cluster.
func CacheOptions(namespaces ...string) cache.Options {
	byObject := map[client.Object]cache.ByObject{
		&corev1.Pod{}: {Label: hasLabel(v1alpha1.ProfileLabel), Field: unfinishedPods()},
	}
	for _, kind := range allKinds {
		byObject[kind.object] = cache.ByObject{Label: managedByUs()}
	}
	return slimmed(cache.Options{ByObject: byObject, DefaultNamespaces: cacheScope(namespaces)})
}

// addCache gives the manager a further cache, beside its own.
func addCache(mgr ctrl.Manager, opts cache.Options) (cache.Cache, error) {
	opts.HTTPClient, opts.Scheme, opts.Mapper = mgr.GetHTTPClient(), mgr.GetScheme(), mgr.GetRESTMapper()
	added, err := cache.New(mgr.GetConfig(), slimmed(opts))
	if err != nil {
		return nil, err
	}
	return added, mgr.Add(added)
}

func cacheScope(namespaces []string) map[string]cache.Config {
	if len(namespaces) == 0 {
		return nil
	}
	scope := map[string]cache.Config{}
	for _, namespace := range namespaces {
		scope[namespace] = cache.Config{}
	}
	return scope
}

func managedByUs() labels.Selector {
	return labels.SelectorFromSet(labels.Set{render.ManagedByLabel: render.ManagedBy})
}

func hasLabel(key string) labels.Selector {
	requirement, err := labels.NewRequirement(key, selection.Exists, nil)
	utilruntime.Must(err)
	return labels.NewSelector().Add(*requirement)
}

func unfinishedPods() fields.Selector {
	return fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)),
	)
}
