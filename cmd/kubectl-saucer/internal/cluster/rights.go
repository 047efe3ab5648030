package cluster

import (
	"context"
	"errors"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// RightError is a request that the user's Roles do not allow.
type RightError struct{ verb, resource, namespace string }

func (e *RightError) Error() string {
	return fmt.Sprintf("you may not %s %s in namespace %s: ask for a Role with that right", e.verb, e.resource, e.namespace)
}

// LacksRight reports whether err is of a request that the user's Roles do not allow.
func LacksRight(err error) bool {
	_, lacks := errors.AsType[*RightError](err)
	return lacks
}

func (c *Cluster) lacks(verb, resource string) error { return &RightError{verb, resource, c.Namespace} }

// CheckForward fails if the user may not forward a port of a pod, or with the empty name, of every pod. Without
// it, a missing right would look like a server that is down, for which commands wait.
func (c *Cluster) CheckForward(ctx context.Context, pod string) error {
	if _, seen := c.forwardable.Load(pod); seen {
		return nil
	}
	// A forward over SPDY takes "create". One over WebSockets takes "get", which older API servers accept alone.
	for _, verb := range []string{"create", "get"} {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: c.Namespace, Verb: verb, Resource: "pods", Subresource: "portforward", Name: pod,
		}
		err := c.client.Create(ctx, review)
		// Where the user may not even ask, the forward itself gives the answer.
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || review.Status.Allowed {
			c.forwardable.Store(pod, true)
			return nil
		}
		if err != nil {
			return c.explain(err, "create", "selfsubjectaccessreviews")
		}
	}
	if pod == "" {
		return c.lacks("create", "pods/portforward")
	}
	return c.lacks("create", "pods/portforward for pod "+pod)
}

// ReachesAllPods reports whether the user is known to have the rights for a forward to any Service's pods.
func (c *Cluster) ReachesAllPods(ctx context.Context) bool {
	return c.listsPods.Load() && c.CheckForward(ctx, "") == nil
}
