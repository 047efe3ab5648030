package controllers

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

const (
	fieldManager = "saucer-operator"

	// digestAnnotation sums up what was last applied. It reveals a field that the spec has dropped,
	// which comparing the remaining fields would not.
	digestAnnotation = "saucer.dev/applied-digest"

	// absentVersion is a resource version that no object of ours has. An apply ignores it where it
	// creates the object, and conflicts where someone else has created it in the meantime.
	absentVersion = "1"
)

// object is a pointer to the Kubernetes type T.
type object[T any] interface {
	*T
	client.Object
}

// get returns nil for an object that does not exist.
func get[T any, P object[T]](ctx context.Context, from client.Reader, key client.ObjectKey) (P, error) {
	found := P(new(T))
	if err := from.Get(ctx, key, found); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return found, nil
}

// ensure makes the cluster hold desired, and returns the object as it then is.
func ensure[T any, P object[T]](ctx context.Context, p *pass, desired P) (P, error) {
	return ensureFrom(ctx, p, desired.GetName(), func(P) P { return desired.DeepCopyObject().(P) })
}

// ensureFrom is ensure for an object that depends on what is there, which may be nil.
func ensureFrom[T any, P object[T]](ctx context.Context, p *pass, name string, build func(current P) P) (applied P, err error) {
	// The cache lags, and never holds the objects of others. A conflict shows that it missed one.
	for _, reader := range []client.Reader{p.client, p.live} {
		var current P
		if current, err = get[T, P](ctx, reader, p.key(name)); err != nil {
			return nil, fmt.Errorf("read %s %s: %w", kindName(P(new(T))), name, err)
		}
		if applied, err = apply(ctx, p, current, build(current)); current != nil || !apierrors.IsConflict(err) {
			break
		}
	}
	return applied, err
}

func checkOurs(kind string, current, desired client.Object) error {
	have, want := metav1.GetControllerOf(current), metav1.GetControllerOf(desired)
	owned := have != nil && want != nil
	switch {
	case current.GetDeletionTimestamp() != nil:
		return waiting(v1alpha1.ReasonProgressing, "%s %s is being deleted, and will then be created again", kind, current.GetName())
	case owned && have.UID == want.UID:
		return nil
	case owned && have.APIVersion == want.APIVersion && have.Kind == want.Kind && have.Name == want.Name:
		return waiting(v1alpha1.ReasonProgressing, "%s %s belongs to a deleted %s of this name, and has yet to be removed",
			kind, current.GetName(), have.Kind)
	case have == nil && want == nil && keptForSameServer(current, desired):
		return nil
	}
	if desired.GetName() == v1alpha1.BrokerName {
		return stalled(v1alpha1.ReasonNameTaken,
			"%s %s exists and is not the operator's, so it is left alone: remove or rename it", kind, current.GetName())
	}
	return stalled(v1alpha1.ReasonNameTaken,
		"%s %s exists and does not belong to this resource, so it is left alone: remove it, or give this resource another name",
		kind, current.GetName())
}

// keptForSameServer recognises a kept claim or a broker's Secret, which have no controller, by their labels.
func keptForSameServer(current, desired client.Object) bool {
	have, want := current.GetLabels(), desired.GetLabels()
	return have[render.ManagedByLabel] == render.ManagedBy && have[v1alpha1.ServerLabel] == want[v1alpha1.ServerLabel] &&
		have[v1alpha1.BrokerLabel] == want[v1alpha1.BrokerLabel]
}

// apply writes desired unless current already matches it, or is not ours. The write holds only if the
// object is still as it was read, so a stale read never overwrites anything. Where Kubernetes refuses
// the change, it returns current with the error.
func apply[T any, P object[T]](ctx context.Context, p *pass, current, desired P) (P, error) {
	p.kept[idOf(desired)] = true
	kind, err := p.client.GroupVersionKindFor(desired)
	if err != nil {
		return nil, err
	}
	desired.GetObjectKind().SetGroupVersionKind(kind)
	version := absentVersion
	var existing client.Object
	if current != nil {
		if err := checkOurs(kind.Kind, current, desired); err != nil {
			return nil, err
		}
		existing, version = current, current.GetResourceVersion()
	}
	if err := p.fitWorkload(ctx, existing, desired); err != nil {
		return nil, err
	}
	if err := stampDigest(desired); err != nil {
		return nil, err
	}
	if current != nil && matches(current, desired) {
		return current, nil
	}

	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(desired)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	patch := &unstructured.Unstructured{Object: fields}
	patch.SetResourceVersion(version)
	err = p.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(patch), client.FieldOwner(fieldManager), client.ForceOwnership)
	switch {
	case apierrors.IsInvalid(err):
		return current, stalled(v1alpha1.ReasonInvalid, "correct the spec, since Kubernetes refuses what it leads to: %v", err)
	case apierrors.IsForbidden(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return current, waiting(v1alpha1.ReasonAPIError, "%v", err)
	case err != nil:
		return nil, fmt.Errorf("apply %s %s: %w", kind.Kind, desired.GetName(), err)
	}

	applied := P(new(T))
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(patch.Object, applied); err != nil {
		return nil, err
	}
	if current != nil && applied.GetResourceVersion() != version {
		p.events.Eventf(p.owner, applied, corev1.EventTypeNormal, "Updated", "Update", "Updated %s %s", kind.Kind, desired.GetName())
	}
	return applied, nil
}

func stampDigest(desired client.Object) error {
	digest, err := digestOf(desired)
	desired.SetAnnotations(labels.Merge(desired.GetAnnotations(), labels.Set{digestAnnotation: digest}))
	return err
}

func digestOf[T any](value T) (string, error) {
	data, err := json.Marshal(value)
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:16]), err
}

// matches reports whether every field of desired is in place and still ours. Whoever changes a
// field takes it over, so this sees any drift, and ignores defaults and the additions of others.
// When in doubt it says no, which costs an apply that changes nothing.
func matches[T any, P object[T]](current, desired P) bool {
	i := slices.IndexFunc(allKinds, func(k kind) bool { return kindName(k.object) == kindName(current) })
	configuration, err := allKinds[i].ours(current)
	if err != nil {
		return false
	}
	data, err := json.Marshal(configuration)
	if err != nil {
		return false
	}
	ours := P(new(T))
	return json.Unmarshal(data, ours) == nil && equality.Semantic.DeepDerivative(desired, ours)
}
