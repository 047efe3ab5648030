package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

const (
	// routersKey holds the file of spec.router's pods, which differs in its dedicated entries.
	routersKey = "routers.yaml"
	// sourceKey holds the agents that the files were compiled from.
	sourceKey = "agents.json"
)

// ProfileSecret is ProfileSecretWith the profile's own rules, and no callers.
func ProfileSecret(profile *v1alpha1.ComputerProfile, targets map[string]Target) (*corev1.Secret, error) {
	return ProfileSecretWith(profile, targets, RulesOf(profile))
}

// ProfileSecretWith holds a policy and the profile's mcp.yaml, given a target for each of its ServerNames and
// FarmsOf. It fails where a router would refuse a file.
func ProfileSecretWith(
	profile *v1alpha1.ComputerProfile, targets map[string]Target, rules policy.File,
) (*corev1.Secret, error) {
	text, err := policy.MarshalForAllRouters(rules)
	if err != nil {
		return nil, fmt.Errorf("correct the spec, since routers would refuse it: %w", err)
	}
	data := map[string][]byte{v1alpha1.PolicySecretKey: text}
	for _, target := range targets {
		target.addAuthorities(data)
	}
	keys := []string{v1alpha1.ProfileSecretKey}
	if profile.Spec.Router != nil {
		keys = append(keys, routersKey)
	}
	for _, key := range keys {
		file := compiler{profile, targets, key == routersKey}.file()
		if len(rules.Rules) > 0 {
			file.RequirePolicy()
		}
		if data[key], err = mcpfile.MarshalForAllRouters(file); err != nil {
			return nil, fmt.Errorf("correct the spec, since routers would refuse it: %w", err)
		}
	}
	if err := makeFit(data); err != nil {
		return nil, err
	}
	// Routers work without the rest, so it takes only the room that is left.
	source, err := json.Marshal(profile.Spec.Agents)
	if err == nil && len(source) <= roomIn(data) {
		data[sourceKey] = source
	}
	if known := knownToolsFile(knownServers(profile, targets), roomIn(data)); known != nil {
		data[mcpfile.KnownToolsFile] = known
	}
	return profileSecret(profile, data), nil
}

// StoredSecretWith is a profile's Secret as it is stored, with another policy. That must have the stored one's rules.
func StoredSecretWith(
	profile *v1alpha1.ComputerProfile, stored *corev1.Secret, rules policy.File,
) (*corev1.Secret, error) {
	text, err := policy.MarshalForAllRouters(rules)
	if err != nil {
		return nil, fmt.Errorf("write the last good policy: %w", err)
	}
	data := map[string][]byte{}
	maps.Copy(data, stored.Data)
	data[v1alpha1.PolicySecretKey] = text
	if err := makeFit(data); err != nil {
		return nil, err
	}
	return profileSecret(profile, data), nil
}

func roomIn(data map[string][]byte) int {
	room := corev1.MaxSecretSize
	for _, value := range data {
		room -= len(value)
	}
	return room
}

// makeFit gives up as little as it must of what routers can do without. So a profile that filled its Secret
// under an older operator has room for a policy.
func makeFit(data map[string][]byte) error {
	for _, key := range []string{mcpfile.KnownToolsFile, sourceKey} {
		if roomIn(data) < 0 {
			delete(data, key)
		}
	}
	for _, key := range []string{routersKey, v1alpha1.ProfileSecretKey} {
		if roomIn(data) < 0 && data[key] != nil {
			data[key] = mcpfile.Shorten(data[key])
		}
	}
	if room := roomIn(data); room < 0 {
		return fmt.Errorf("split the profile: its files take %d bytes more than the 1 MiB that a Secret holds", -room)
	}
	return nil
}

func profileSecret(profile *v1alpha1.ComputerProfile, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:            v1alpha1.ProfileSecretName(profile.Name),
			Namespace:       profile.Namespace,
			Labels:          map[string]string{ManagedByLabel: ManagedBy},
			OwnerReferences: controlledBy(v1alpha1.ComputerProfileKind, profile),
		},
		Type: corev1.SecretTypeOpaque,
		Data: data,
	}
}

// IsSecretOf reports whether a Secret, which may be nil, was written for the profile.
func IsSecretOf(profile *v1alpha1.ComputerProfile, secret *corev1.Secret) bool {
	return secret != nil && metav1.IsControlledBy(secret, profile)
}

// LastGood returns the profile with the agents that its Secret was compiled from, or nil if that does not say.
func LastGood(profile *v1alpha1.ComputerProfile, secret *corev1.Secret) *v1alpha1.ComputerProfile {
	var agents []v1alpha1.Agent
	if !IsSecretOf(profile, secret) || json.Unmarshal(secret.Data[sourceKey], &agents) != nil {
		return nil
	}
	for _, agent := range agents {
		for _, root := range agent.Roots {
			// No schema has checked what is in a Secret.
			if slices.ContainsFunc(slices.Concat(root.DataCollection, root.Action), lacksServer) {
				return nil
			}
		}
	}
	good := profile.DeepCopy()
	good.Spec.Agents = agents
	return good
}

func lacksServer(entry v1alpha1.Entry) bool { return entry.Local == nil && TargetName(entry) == "" }
