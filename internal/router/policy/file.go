// Package policy is the file that says who may call a router, and what they may do.
package policy

import "time"

// DefaultApprovalTimeout is how long a command waits for an approver, where the file does not say.
const DefaultApprovalTimeout = 10 * time.Minute

// File is a policy as it is written.
type File struct {
	Callers []Caller
	Rules   []Rule
	// Cluster is needed by callers that have ServiceAccounts.
	Cluster *Cluster
	// FullAudit puts arguments, results and errors into the audit lines.
	FullAudit bool
	// ApprovalTimeout is zero for the default.
	ApprovalTimeout time.Duration
	Console         Console
}

// Caller is a name for the bearers of some tokens. It has exactly one of the other fields.
type Caller struct {
	Name            string
	ServiceAccounts []ServiceAccount
	OIDC            *OIDC
	// TokenSHA256 is the digest of a named token, in hex. The file may give the token itself.
	TokenSHA256 string
	// MissingVariable names the variable that should have held the token, and is unset or empty. Such a
	// caller admits nobody.
	MissingVariable string
	// Suspended refuses the caller's bearers, even those whom a later caller covers.
	Suspended bool
}

// ServiceAccount is one of a cluster's, or without a Name all of a namespace's.
type ServiceAccount struct{ Namespace, Name string }

// OIDC is an identity provider, and those of its users who are meant.
type OIDC struct {
	Issuer, Audience string
	// Groups and Subjects, if either is set, keep only the users who are in one of the two.
	Groups, Subjects []string
	// Scopes are what MCP clients are told to ask the provider for.
	Scopes []string
	// CA holds PEM certificates, for an issuer with a private CA.
	CA string
}

// Cluster is what verifies a Kubernetes cluster's ServiceAccount tokens without asking it.
type Cluster struct {
	Issuer, Audience string
	// Keys is a JSON Web Key Set.
	Keys string
}

// Action is what a rule decides.
type Action string

// The actions.
const (
	Allow Action = "Allow"
	Deny  Action = "Deny"
	Ask   Action = "Ask"
)

// Rule decides the calls for which When is true, unless an earlier rule has.
type Rule struct {
	// Name, if set, stands for the rule in errors and audit lines.
	Name    string
	When    string
	Action  Action
	Message string
	// Approvers are names of callers, for Ask.
	Approvers []string
}
