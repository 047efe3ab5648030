package chaos

import "fmt"

// Kind is the way in which a promise was broken.
type Kind string

// The kinds of violation.
const (
	WrongResults Kind = "a missing, extra or foreign result"
	RanAgain     Kind = "an action that ran more than once"
	Untruthful   Kind = "a result that is wrong about whether its action ran"
	Causeless    Kind = "a failure behind a gate, with no death to explain it"
	WrongServer  Kind = "an action on the wrong server"
	SilentLoss   Kind = "a counter that restarted behind a success"
	NeedlessLoss Kind = "state lost on a server that kept it"
	SharedState  Kind = "a counter that two computers share"
	Forbidden    Kind = "an action that ran against the policy"
	Unapproved   Kind = "an action that ran without an approver's yes"
	Leak         Kind = "a credential in a reply, a log or a file"
	InvalidReply Kind = "a reply that is not UTF-8 JSON"
	Crash        Kind = "a panic"
	Refused      Kind = "a refused request"
)

// Violation is one broken promise.
type Violation struct {
	Kind     Kind
	Evidence string
	// Action is zero where the evidence is a text.
	Action int
}

func (v Violation) String() string { return v.Evidence }

func violation(kind Kind, action int, format string, args ...any) Violation {
	return Violation{kind, fmt.Sprintf("action %d ", action) + fmt.Sprintf(format, args...), action}
}
