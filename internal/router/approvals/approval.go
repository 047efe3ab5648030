// Package approvals holds the commands that wait for a person's yes.
package approvals

import (
	"encoding/json"
	"time"
)

// Approval is a command that waits.
type Approval struct {
	// ID is random, and is never used again.
	ID string `json:"id"`
	// Command is the id in the command's audit line.
	Command string `json:"command"`

	Caller    string `json:"caller"`
	Subject   string `json:"subject,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Namespace string `json:"namespace,omitempty"`

	Agent  string `json:"agent"`
	Root   string `json:"root"`
	Lease  string `json:"lease,omitempty"`
	Server string `json:"server"`
	Tool   string `json:"tool"`
	// Arguments are those that the server gets after a yes, without the entry's secret_arguments.
	Arguments json.RawMessage `json:"arguments"`

	Rule      string   `json:"rule"`
	Message   string   `json:"message,omitempty"`
	Approvers []string `json:"approvers"`
	// MayAnswer is false where the one who lists sees the command only because it is their own.
	MayAnswer bool `json:"may_answer"`

	Since   time.Time `json:"since"`
	Expires time.Time `json:"expires"`

	Screen Screen `json:"-"`
}

// Screen is the holder by which an approver finds the screen that a command would act on.
type Screen struct{ Lease, Owner, Computer string }

// Answer is an approver's word.
type Answer struct {
	Approve bool `json:"approve"`
	// Reason is passed on to the caller, with a no.
	Reason string `json:"reason,omitempty"`
}
