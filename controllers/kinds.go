package controllers

import (
	"context"
	"fmt"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	coordinationv1ac "k8s.io/client-go/applyconfigurations/coordination/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	networkingv1ac "k8s.io/client-go/applyconfigurations/networking/v1"
	policyv1ac "k8s.io/client-go/applyconfigurations/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=services;secrets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;create;patch

// ownerIndex finds objects by the UID of their controller.
const ownerIndex = "owner"

// kind is one that the operator applies.
type kind struct {
	object client.Object
	list   client.ObjectList
	// ours returns the fields of an object that the operator manages.
	ours func(client.Object) (runtime.ApplyConfiguration, error)
}

func kindOf[T any, P object[T], C runtime.ApplyConfiguration](list client.ObjectList, extract func(P, string) (C, error)) kind {
	return kind{P(new(T)), list, func(o client.Object) (runtime.ApplyConfiguration, error) { return extract(o.(P), fieldManager) }}
}

var (
	// ownedKinds are in the order of removal: pods go before the policies that confine them.
	ownedKinds = []kind{
		kindOf(&appsv1.DeploymentList{}, appsv1ac.ExtractDeployment),
		kindOf(&appsv1.StatefulSetList{}, appsv1ac.ExtractStatefulSet),
		kindOf(&policyv1.PodDisruptionBudgetList{}, policyv1ac.ExtractPodDisruptionBudget),
		kindOf(&corev1.ServiceList{}, corev1ac.ExtractService),
		kindOf(&networkingv1.NetworkPolicyList{}, networkingv1ac.ExtractNetworkPolicy),
		kindOf(&coordinationv1.LeaseList{}, coordinationv1ac.ExtractLease),
		kindOf(&corev1.SecretList{}, corev1ac.ExtractSecret),
	}
	// Claims have no owner, and the operator has no right to delete one.
	allKinds = append(ownedKinds, kindOf(&corev1.PersistentVolumeClaimList{}, corev1ac.ExtractPersistentVolumeClaim))
)

type objectID struct{ kind, name string }

func kindName(o client.Object) string { return reflect.TypeOf(o).Elem().Name() }

func idOf(o client.Object) objectID { return objectID{kindName(o), o.GetName()} }

func ownerUID(o client.Object) []string {
	if owner := metav1.GetControllerOf(o); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}

// prune removes the resource's objects that this pass had no use for.
func (p *pass) prune(ctx context.Context) error {
	for _, kind := range ownedKinds {
		list, _ := kind.list.DeepCopyObject().(client.ObjectList)
		err := p.stubs.List(ctx, list, client.InNamespace(p.owner.GetNamespace()),
			client.MatchingFields{ownerIndex: string(p.owner.GetUID())}, client.UnsafeDisableDeepCopy)
		if err != nil {
			return err
		}
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if o, _ := item.(client.Object); !p.kept[idOf(o)] {
				return p.remove(ctx, o, metav1.DeletePropagationBackground)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) remove(ctx context.Context, o client.Object, policy metav1.DeletionPropagation) error {
	if o.GetDeletionTimestamp() != nil {
		return nil
	}
	doomed, _ := o.DeepCopyObject().(client.Object)
	err := p.client.Delete(ctx, doomed, client.PropagationPolicy(policy), client.Preconditions{ResourceVersion: new(o.GetResourceVersion())})
	if err == nil {
		p.events.Eventf(p.owner, doomed, corev1.EventTypeNormal, "Deleted", "Delete", "Deleted %s %s", kindName(o), o.GetName())
	} else if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s %s: %w", kindName(o), o.GetName(), err)
	}
	return nil
}
