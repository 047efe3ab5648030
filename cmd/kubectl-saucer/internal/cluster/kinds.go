package cluster

import (
	"context"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
)

var errNoKinds = errors.New(
	"this cluster has none of Saucer's kinds: install Saucer, or choose another cluster with --context")

// newClient knows where its kinds are served. To discover that would cost each command two requests, whose
// replies list every kind of the cluster.
func newClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(
		corev1.AddToScheme, authenticationv1.AddToScheme, authorizationv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind(v1alpha1.ComputerProfileKind), meta.RESTScopeNamespace)
	mapper.Add(v1alpha1.GroupVersion.WithKind(v1alpha1.MCPServerKind), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(authenticationv1.SchemeGroupVersion.WithKind("SelfSubjectReview"), meta.RESTScopeRoot)
	mapper.Add(authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"), meta.RESTScopeRoot)
	return client.New(config, client.Options{Scheme: scheme, Mapper: mapper})
}

// lacksKinds reports whether a request for one of Saucer's kinds has failed because the cluster has none. RBAC
// may refuse it before that shows.
func (c *Cluster) lacksKinds(ctx context.Context, err error) bool {
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return false
	}
	finder, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err == nil {
		_, err = finder.ServerResourcesForGroupVersionWithContext(ctx, v1alpha1.GroupVersion.String())
	}
	return apierrors.IsNotFound(err)
}

// explainList is explain for a listing of one of Saucer's kinds.
func (c *Cluster) explainList(ctx context.Context, err error, resource string) error {
	if c.lacksKinds(ctx, err) {
		return errNoKinds
	}
	return c.explain(err, "list", resource)
}
