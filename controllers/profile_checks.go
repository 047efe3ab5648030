package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/controllers/sidecar"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// check sets the conditions on what is wrong with a profile without keeping it from working, and
// returns a few words on each.
func (p *pass) check(
	ctx context.Context, profile *v1alpha1.ComputerProfile, targets map[string]render.Target, inForce policy.File,
	found findings,
) (string, error) {
	bare, outdated, err := p.lackingPods(ctx, profile)
	if err != nil {
		return "", err
	}
	words := setCheck(profile, v1alpha1.ConditionToolsUnique, "no two servers are known to have a tool of one name",
		v1alpha1.ReasonToolsCollide, render.Collisions(profile, targets), "hidden tool",
		"the earlier entry gets the commands, so set prefix or tools on one of them")
	words += setCheck(profile, v1alpha1.ConditionPatternsMatch, "no pattern is known to match no tool",
		v1alpha1.ReasonPatternUnmatched, render.UnmatchedPatterns(profile, targets), "unmatched pattern",
		"these match none of their server's tools, so correct or remove them")
	words += setCheck(profile, v1alpha1.ConditionSidecarsInjected, "every labelled pod has its router",
		v1alpha1.ReasonSidecarMissing, bare, "routerless pod",
		"only a pod that is created with the label gets this profile's router, so replace these")
	words += setCheckIf(len(inForce.Rules) > 0 || inForce.FullAudit,
		profile, v1alpha1.ConditionSidecarsEnforce, "every sidecar enforces the policy",
		v1alpha1.ReasonSidecarOutdated, outdated, "outdated sidecar",
		"a sidecar from before the upgrade has no access while there are rules, and ignores audit, so replace these pods")
	words += setCheckIf(len(profile.Spec.Rules) > 0,
		profile, v1alpha1.ConditionApproversKnown, "every approver is a caller",
		v1alpha1.ReasonApproverUnknown, render.UnknownApprovers(profile), "unknown approver",
		"only a caller can approve, so add these to spec.callers or correct them")
	words += setCheckIf(len(profile.Spec.Rules)+len(profile.Spec.Callers) > 0 || profile.Spec.Console != nil,
		profile, v1alpha1.ConditionPolicyPlausible, "no caller or rule is known to miss its aim",
		v1alpha1.ReasonPolicyWarning, append(render.PolicyWarnings(profile, targets), found.weakTokens...),
		"policy warning", "these are valid, but probably not as meant")
	blocked, err := p.checkSidecarEgress(ctx, profile, targets)
	return words + blocked, err
}

// setCheckIf is setCheck for a condition that only some profiles have.
func setCheckIf(
	applies bool, resource reporter, condition, fine, reason string, faults []string, noun, advice string,
) string {
	if !applies {
		meta.RemoveStatusCondition(&resource.Progress().Conditions, condition)
		return ""
	}
	return setCheck(resource, condition, fine, reason, faults, noun, advice)
}

// lackingPods names the labelled pods that have no router, and those whose router reads no policy.
func (p *pass) lackingPods(ctx context.Context, profile *v1alpha1.ComputerProfile) (bare, outdated []string, err error) {
	var pods corev1.PodList
	err = p.client.List(ctx, &pods, client.InNamespace(profile.Namespace),
		client.MatchingFields{profileIndex: profile.Name}, client.UnsafeDisableDeepCopy)
	holdsProfile := func(v corev1.Volume) bool {
		return v.Name == render.ProfileVolume && v.Secret.SecretName == v1alpha1.ProfileSecretName(profile.Name)
	}
	for i := range pods.Items {
		switch pod := &pods.Items[i]; {
		case pod.DeletionTimestamp != nil:
		case !slices.ContainsFunc(pod.Spec.Volumes, holdsProfile):
			bare = append(bare, pod.Name)
		case !enforcesPolicy(pod):
			outdated = append(outdated, pod.Name)
		}
	}
	slices.Sort(bare)
	slices.Sort(outdated)
	return bare, outdated, err
}

// enforcingSidecar is all that the cache keeps of a sidecar that reads a policy.
var enforcingSidecar = []corev1.Container{{Name: sidecar.ContainerName, Args: []string{policyFlag}}}

const policyFlag = "--policy"

func enforcesPolicy(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == sidecar.ContainerName && slices.Contains(c.Args, policyFlag)
	})
}
