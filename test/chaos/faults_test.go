//go:build chaos

package chaos

// fault is something that goes wrong. Those that an action carries strike exactly at that action.
type fault string

// What a server does.
const (
	dieBefore     fault = "die-before-running"
	dieAfter      fault = "die-after-running"
	stall         fault = "stall-the-reply"
	dawdle        fault = "reply-slowly"
	freeze        fault = "freeze-the-process"
	rateLimit     fault = "rate-limit"
	forgetSession fault = "forget-every-session"
	failListing   fault = "fail-a-listing"
)

// How a server answers after it has run the action.
const (
	statusWithID  fault = "status-with-an-error-for-the-id"
	statusEmpty   fault = "status-with-no-body"
	statusHTML    fault = "status-with-html"
	invalidBytes  fault = "invalid-bytes"
	echoInResult  fault = "credentials-in-a-result"
	echoInFailure fault = "credentials-in-a-failure"
	echoInError   fault = "credentials-in-an-rpc-error"
)

// What the cable to a server does.
const (
	cutBefore       fault = "cut-before-delivery"
	cutMidRequest   fault = "cut-in-mid-request"
	cutAfter        fault = "cut-after-delivery"
	cutMidReply     fault = "cut-in-mid-reply"
	silenceBefore   fault = "go-silent-before-delivery"
	silence         fault = "go-silent-after-delivery"
	silenceMidReply fault = "go-silent-in-mid-reply"
)

// What the cable to a router does.
const (
	dropBefore   fault = "drop-the-caller-before-delivery"
	dropAfter    fault = "drop-the-caller-after-delivery"
	dropMidReply fault = "drop-the-caller-in-mid-reply"
)

// What a caller does.
const (
	stallSending fault = "client-stops-sending"
	stallReading fault = "client-stops-reading"
)

// What comes from outside, just before an action is sent.
const (
	cutAll     fault = "cut-every-connection"
	kill       fault = "kill"
	terminate  fault = "terminate"
	outage     fault = "kill-and-stay-away"
	dropAll    fault = "drop-every-caller"
	killRouter fault = "kill-the-router"
	stopRouter fault = "terminate-the-router"
	editLimit  fault = "edit-a-limit"
	rotate     fault = "rotate-the-credentials"
	killBroker fault = "kill-the-broker"
)

// What is done to the policy, just before an action is sent.
const (
	closeAndOpen fault = "deny-more-for-a-while"
	replaceToken fault = "replace-a-caller's-token"
	removeCaller fault = "remove-a-caller"
)
