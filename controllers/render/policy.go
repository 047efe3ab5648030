package render

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// RulesOf is a profile's policy without its callers, who need Secrets and the cluster's keys.
func RulesOf(profile *v1alpha1.ComputerProfile) policy.File {
	file := policy.File{FullAudit: profile.Spec.Audit == v1alpha1.AuditFull}
	if timeout := profile.Spec.ApprovalTimeout; timeout != nil {
		file.ApprovalTimeout = timeout.Duration
	}
	if console := profile.Spec.Console; console != nil {
		file.Console = policy.Console(*console)
	}
	for _, rule := range profile.Spec.Rules {
		file.Rules = append(file.Rules, policy.Rule{
			Name: rule.Name, When: rule.When, Action: policy.Action(rule.Action),
			Message: rule.Message, Approvers: rule.Approvers,
		})
	}
	return file
}

// CheckRules returns the first fault of a profile's rules, with its place in the spec.
func CheckRules(profile *v1alpha1.ComputerProfile) error {
	_, err := policy.Compile(RulesOf(profile))
	fault, ok := errors.AsType[*policy.FieldError](err)
	if !ok || fault.List != policy.RulesList {
		return err
	}
	return errors.New(describeFault(fault))
}

func describeFault(fault *policy.FieldError) string {
	if fault.Key == policy.ConsoleKey {
		return "spec." + fault.Message
	}
	place := fmt.Sprintf("spec.%s[%d]", fault.List, fault.Index)
	if fault.Key != "" {
		place += "." + fault.Key
	}
	if fault.Line > 0 {
		place += fmt.Sprintf(", %d:%d", fault.Line, fault.Column)
	}
	return place + ": " + fault.Message
}

// PolicyWarnings says what is valid in a profile's callers and rules, but probably not meant. It leaves out UnknownApprovers.
func PolicyWarnings(profile *v1alpha1.ComputerProfile, targets map[string]Target) (warnings []string) {
	file := RulesOf(profile)
	for _, declared := range profile.Spec.Callers {
		file.Callers = append(file.Callers, CallerOf(declared))
	}
	if len(file.Rules)+len(file.Callers) == 0 && profile.Spec.Console == nil {
		return nil
	}
	for _, warning := range policy.Review(file, compiler{profile, targets, false}.file(), allTools(profile, targets)) {
		if warning.Key != "approvers" {
			warnings = append(warnings, describeFault(warning))
		}
	}
	return warnings
}

// allTools returns the tools of all of a profile's servers, or nil unless their statuses name every one.
func allTools(profile *v1alpha1.ComputerProfile, targets map[string]Target) (tools []string) {
	for _, agent := range profile.Spec.Agents {
		for _, root := range agent.Roots {
			for entry := range Offers(root) {
				if entry.ServerRef == nil || !wholeList(targets[TargetName(entry)].Server) {
					return nil
				}
			}
		}
	}
	for _, name := range ServerNames(profile) {
		tools = append(tools, targets[name].Server.Status.Server.ToolNames...)
	}
	return tools
}

// CallerOf is a caller as a policy has it, but for what is in its CallerSecret.
func CallerOf(declared v1alpha1.Caller) policy.Caller {
	caller := policy.Caller{Name: declared.Name}
	for _, account := range declared.ServiceAccounts {
		caller.ServiceAccounts = append(caller.ServiceAccounts, policy.ServiceAccount(account))
	}
	if oidc := declared.OIDC; oidc != nil {
		caller.OIDC = &policy.OIDC{
			Issuer: oidc.Issuer, Audience: oidc.Audience,
			Groups: oidc.Groups, Subjects: oidc.Subjects, Scopes: oidc.Scopes,
		}
	}
	return caller
}

// CallerSecret holds a caller's token, or its provider's CA. It is nil for a caller that needs neither.
func CallerSecret(caller v1alpha1.Caller) *v1alpha1.SecretKey {
	if caller.OIDC != nil {
		return caller.OIDC.CASecretRef
	}
	return caller.TokenSecretRef
}

// NeedsClusterKeys reports whether any of a profile's callers are ServiceAccounts.
func NeedsClusterKeys(profile *v1alpha1.ComputerProfile) bool {
	return slices.ContainsFunc(profile.Spec.Callers, func(c v1alpha1.Caller) bool { return len(c.ServiceAccounts) > 0 })
}

// PolicyIn returns the policy that a profile's Secret, which may be nil, has put in force. Where there is
// no good one to go back to, it returns one that denies everything.
func PolicyIn(profile *v1alpha1.ComputerProfile, secret *corev1.Secret) policy.File {
	if IsSecretOf(profile, secret) {
		if stored, err := ReadPolicy(secret.Data); err == nil && stored != nil {
			return stored.File
		}
		hadRules := bytes.Contains(secret.Data[v1alpha1.ProfileSecretKey], []byte(mcpfile.NeedsPolicy))
		if _, found := secret.Data[v1alpha1.PolicySecretKey]; !found && !hadRules {
			return policy.File{}
		}
	}
	return policy.File{Rules: []policy.Rule{{
		Name: "no-valid-rules", When: "true", Action: policy.Deny,
		Message: "the profile has no valid rules yet: see the status of ComputerProfile " + profile.Name,
	}}}
}

// ReadPolicy returns the policy among the files of a profile's Secret, or nil if an older operator wrote them.
func ReadPolicy(files map[string][]byte) (*policy.Policy, error) {
	text, found := files[v1alpha1.PolicySecretKey]
	if !found {
		return nil, nil
	}
	return policy.Parse(v1alpha1.PolicySecretKey, text)
}

// UnknownApprovers says which approvers of a profile's rules are not among its callers.
func UnknownApprovers(profile *v1alpha1.ComputerProfile) (unknown []string) {
	for i, rule := range profile.Spec.Rules {
		for _, approver := range rule.Approvers {
			if !slices.ContainsFunc(profile.Spec.Callers, func(c v1alpha1.Caller) bool { return c.Name == approver }) {
				unknown = append(unknown, fmt.Sprintf("%s in spec.rules[%d]", approver, i))
			}
		}
	}
	return unknown
}
