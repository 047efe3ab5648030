package controllers

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// revokeDelay is the time that a profile's own pass gets to put a whole edit in force, in one write.
const revokeDelay = time.Second

// revocations takes callers and their rights out of a profile's policy where its pass is late. That pass may wait for
// a broker, for someone's webhook or behind a thousand others, so this has its own queue and asks only for Secrets.
func (w watches) revocations() error {
	later := func(h handler.EventHandler) handler.EventHandler {
		return delaying(h, func() time.Duration { return revokeDelay })
	}
	bySecret := w.interested(&v1alpha1.ComputerProfileList{}, named(render.Secret))
	return ctrl.NewControllerManagedBy(w.mgr).
		Named("revoke").
		Watches(&v1alpha1.ComputerProfile{}, later(&handler.EnqueueRequestForObject{}),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Kind[client.Object](w.names, metadataOf(render.Secret), later(bySecret))).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(ctrlreconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			err := w.cluster.revoke(ctx, request.NamespacedName)
			if apierrors.IsConflict(err) {
				return ctrl.Result{RequeueAfter: staleRetry}, nil
			}
			if asVerdict(err) != nil {
				return ctrl.Result{}, nil // The profile's pass meets the same, reports it and tries again.
			}
			return ctrl.Result{}, err
		}))
}

// revoke only ever narrows the policy in force.
func (c cluster) revoke(ctx context.Context, key client.ObjectKey) error {
	// The Secret is read first, so that it is never newer than the spec that it is held against.
	secretKey := client.ObjectKey{Namespace: key.Namespace, Name: v1alpha1.ProfileSecretName(key.Name)}
	stored, err := get[corev1.Secret](ctx, c.client, secretKey)
	if stored == nil {
		return err
	}
	profile, err := get[v1alpha1.ComputerProfile](ctx, c.client, key)
	if profile == nil {
		return err
	}
	last := render.PolicyIn(profile, stored)
	if len(last.Callers) == 0 {
		return nil
	}

	var found findings
	p := &pass{cluster: c, owner: profile, kept: map[objectID]bool{}}
	wanted := p.policyOf(ctx, profile, func() policy.File { return last }, &found)
	// A caller that only gains can wait for the pass, and its commands go on.
	for i, caller := range wanted.Callers {
		if j := slices.IndexFunc(last.Callers, func(old policy.Caller) bool { return includes(caller, old) }); j >= 0 {
			wanted.Callers[i] = last.Callers[j]
		}
	}
	narrowed := last.Narrowed(wanted)
	if reflect.DeepEqual(narrowed.Callers, last.Callers) && reflect.DeepEqual(narrowed.Console, last.Console) {
		return found.failed
	}
	secret, err := storedSecretWith(profile, stored, narrowed)
	if err == nil {
		_, err = apply(ctx, p, stored, secret)
	}
	return cmp.Or(err, found.failed)
}

// includes reports whether a caller still admits all whom its earlier version did.
func includes(now, before policy.Caller) bool {
	if now.Name != before.Name || now.TokenSHA256 != before.TokenSHA256 || now.Suspended {
		return false
	}
	a, b := now.OIDC, before.OIDC
	if a == nil || b == nil {
		return a == b && containsAll(now.ServiceAccounts, before.ServiceAccounts)
	}
	forAll := func(o *policy.OIDC) bool { return len(o.Groups)+len(o.Subjects) == 0 }
	sameUsers := forAll(a) || !forAll(b) && containsAll(a.Groups, b.Groups) && containsAll(a.Subjects, b.Subjects)
	return a.Issuer == b.Issuer && a.Audience == b.Audience && sameUsers
}

func containsAll[T comparable](list, items []T) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !slices.Contains(list, item) })
}
