package cluster

import (
	"cmp"
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
)

// User returns the name by which the API server knows the user, as "kubectl auth whoami" does.
func (c *Cluster) User(ctx context.Context) string {
	review := &authenticationv1.SelfSubjectReview{}
	_ = c.client.Create(ctx, review) // A cluster may withhold the answer, and the kubeconfig may then have it.
	return cmp.Or(review.Status.UserInfo.Username, c.Config.Impersonate.UserName, c.Config.Username, "a user of kubectl")
}
