package v1alpha1

// Caller is a name for the bearers of some tokens.
//
// +kubebuilder:validation:XValidation:rule="[has(self.serviceAccounts), has(self.oidc), has(self.tokenSecretRef)].exists_one(given, given)",message="set exactly one of serviceAccounts (pods of this cluster), oidc (users of an identity provider) and tokenSecretRef (one token)"
type Caller struct {
	// name is what rules see as caller.name, and what audit lines report.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	// +kubebuilder:validation:XValidation:rule="!(self in ['token', 'current', 'next', 'previous'])",message="token, current, next and previous name a router's own tokens: choose another name"
	Name string `json:"name"`

	// serviceAccounts admits their projected tokens, whose audience must be status.audience.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	ServiceAccounts []ServiceAccount `json:"serviceAccounts,omitempty"`

	// oidc admits the tokens of an OpenID Connect provider.
	// +optional
	OIDC *OIDC `json:"oidc,omitempty"`

	// tokenSecretRef holds the caller's bearer token. Routers are given only its digest.
	// +optional
	TokenSecretRef *SecretKey `json:"tokenSecretRef,omitempty"`
}

// ServiceAccount is one of this cluster's ServiceAccounts, or all those of a namespace.
type ServiceAccount struct {
	// namespace is the ServiceAccount's. It may be any in the cluster.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// name is the ServiceAccount's. Without it, every ServiceAccount of the namespace is meant.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
}

// OIDC is an OpenID Connect provider, and those of its users who are meant. With neither groups nor
// subjects that is all of them, and else those who are in one of the two.
type OIDC struct {
	// issuer is the provider's URL, exactly as its tokens have it in iss.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https://[^/?#@ ]+(/[^?# ]*)?$')",message="write an https URL without credentials or a query, such as https://login.example"
	Issuer string `json:"issuer"`

	// audience must be in a token's aud.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Audience string `json:"audience"`

	// groups admits the users whose token has one of these in its claim groups.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	Groups []string `json:"groups,omitempty"`

	// subjects admits the users whose token has one of these as its sub.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	Subjects []string `json:"subjects,omitempty"`

	// scopes are what MCP clients are told to ask the provider for.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^[!#-\[\]-~]+$`
	Scopes []string `json:"scopes,omitempty"`

	// caSecretRef holds the PEM certificates of the provider's private CA.
	// +optional
	CASecretRef *SecretKey `json:"caSecretRef,omitempty"`
}

// RuleAction is what a rule decides.
//
// +kubebuilder:validation:Enum=Allow;Deny;Ask
type RuleAction string

// Rule decides the calls for which when is true, unless an earlier rule has.
//
// +kubebuilder:validation:XValidation:rule="self.action != 'Ask' || has(self.approvers)",message="Ask needs approvers: name the callers who may answer"
// +kubebuilder:validation:XValidation:rule="self.action == 'Ask' || !has(self.approvers)",message="only Ask has approvers: remove them, or set action: Ask"
type Rule struct {
	// name stands for the rule in errors and audit lines. The default is its position, as in rules[0].
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	Name string `json:"name,omitempty"`

	// when is a CEL expression over caller (name, subject, groups), agent, root, server, category, tool
	// and arguments. A call for which it cannot be evaluated is denied. Put it in single quotes: without
	// them YAML drops a "!" at its start, which turns the rule into its opposite.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	When string `json:"when"`

	// action is Allow, Deny, or Ask, which holds the call until an approver answers.
	// +required
	Action RuleAction `json:"action"`

	// message is shown to the caller who is denied, or to the approver who is asked.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Message string `json:"message,omitempty"`

	// approvers names the callers who may answer an Ask. Nobody may approve a call of their own.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	Approvers []string `json:"approvers,omitempty"`
}

// Audit says how much a router's audit lines hold.
//
// +kubebuilder:validation:Enum=Full
type Audit string

// AuditFull adds a command's arguments, result and error to its audit line.
const AuditFull Audit = "Full"

// Console names the callers who have more in the console than their tools and the rules give them.
// A name that is not in callers gets nothing, and nor does the routers' own token.
type Console struct {
	// watch names the callers who see everybody's commands, screens and jobs.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	Watch []string `json:"watch,omitempty"`

	// takeOver names the callers who also take the mouse and the keyboard of any screen. No rule sees their input.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	TakeOver []string `json:"takeOver,omitempty"`
}
