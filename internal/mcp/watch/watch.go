// Package watch is what a router and one of Saucer's servers say to each other for a person: to show a screen
// or a Shell's jobs, and to hand the mouse and the keyboard over.
//
// These are plain HTTP requests to the server's MCP endpoint, or to any of its parts, with the header Header.
// Each is answered within seconds, so none holds up a drain, and nothing runs while nobody asks. None is a call:
// it keeps no lease alive, but for a takeover. A refusal is a problem document.
package watch

import "time"

const (
	// Capability is the experimental capability in which a server declares its Offer.
	Capability = "dev.saucer/watch"

	// Header says What a request is for.
	Header = "Saucer-Watch"
	// ParamsHeader has its parameters, as a URL's query.
	ParamsHeader = "Saucer-Watch-Params"
	// TakenByHeader names the person who has control, percent-escaped.
	TakenByHeader = "Saucer-Taken-By"
	// PointerHeader has the Offer's Pointer.
	PointerHeader = "Saucer-Pointer"
	// ViewerHeader has a Claim's Viewer, in a request to a router.
	ViewerHeader = "Saucer-Viewer"
)

// What is the kind of a request.
type What string

const (
	// Screen is a GET of a picture, with an ETag. With the parameter "after", it waits up to Wait for a picture with
	// another tag, and else gives 304. During a takeover it gives 409, unless the parameter "viewer" is the Claim's,
	// or "granted" says that a policy lets the one who asks watch others.
	Screen What = "screen"
	// Control is a POST of a Claim. It gives a Held, or 409 while another person has control.
	Control What = "control"
	// Input is a POST of a Burst. It gives 204, 410 once its takeover has ended, or 422 for what the device cannot do.
	Input What = "input"
	// Jobs is a GET of a JobList, or with the parameters "job" and "cursor" of an Output, for which it waits up to
	// Wait. It is about the jobs of the parameter "owner", as frame.OwnerMeta has it, or with "all" about everybody's.
	Jobs What = "jobs"
	// Health is a GET of a Condition. A server without a device gives 501.
	Health What = "health"
)

const (
	// Wait is the longest that a request waits for news.
	Wait = time.Second
	// Term is how long a takeover lasts after its last Claim.
	Term = 6 * time.Second
)

// Offer is what a server has for a person.
type Offer struct {
	// Device is the same for all parts of one server, while it runs.
	Device string `json:"device"`
	Screen bool   `json:"screen,omitempty"`
	// Pointer is Mouse or Touch, and empty for a server that takes no input.
	Pointer string `json:"pointer,omitempty"`
	Jobs    bool   `json:"jobs,omitempty"`
}

// The pointers.
const (
	Mouse = "mouse"
	Touch = "touch"
)

// Condition is how a server's device is.
type Condition struct {
	// Fault is empty for one that works.
	Fault string `json:"fault,omitempty"`
}

// Claim takes control, renews it, or gives it back.
type Claim struct {
	// ID is random, and names one takeover. Whoever knows it can send input.
	ID string `json:"id"`
	// Person is who waiting actions are told has control.
	Person string `json:"person"`
	// Viewer is a secret by which the person's own requests for the Screen are known.
	Viewer string `json:"viewer,omitempty"`
	// Renew is set once the takeover has begun, so that one which has ended is refused with 410, and not begun again.
	Renew bool `json:"renew,omitempty"`
	// Granted says that a policy names the person. Such a claim ends the takeover of one whom none names.
	Granted bool `json:"granted,omitempty"`
	// Release ends it. The answer comes when every key and button is up.
	Release bool `json:"release,omitempty"`
}

// Held answers a Claim.
type Held struct {
	// Ready is false while actions that began earlier are under way. New ones wait already.
	Ready bool `json:"ready"`
}

// Burst is some of a person's input, in its order.
type Burst struct {
	ID     string  `json:"id,omitempty"`
	Events []Event `json:"events"`
}

// Event is one thing that a person did. It is never logged.
type Event struct {
	Type EventType `json:"type"`
	// X and Y are pixels of the picture, for the pointer's events.
	X int `json:"x,omitempty"`
	Y int `json:"y,omitempty"`
	// Button is left, middle or right.
	Button string `json:"button,omitempty"`
	// DX and DY are a wheel's notches. Positive ones show what is to the right, or below.
	DX int `json:"dx,omitempty"`
	DY int `json:"dy,omitempty"`
	// Key is what a key means, and Code is which key it is, both as a browser's KeyboardEvent has them. A phone's
	// buttons have the Key Back, Home or Recents, and no Code.
	Key  string `json:"key,omitempty"`
	Code string `json:"code,omitempty"`
	// Text is pasted, or composed by an input method.
	Text string `json:"text,omitempty"`
}

// EventType is the kind of an Event.
type EventType string

// The types of event. AllUp releases every key and button, as when the page loses the keyboard.
const (
	Move    EventType = "move"
	Down    EventType = "down"
	Up      EventType = "up"
	Wheel   EventType = "wheel"
	KeyDown EventType = "keydown"
	KeyUp   EventType = "keyup"
	Text    EventType = "text"
	AllUp   EventType = "allup"
)

// WaitingFor starts the message of the progress report for an action that waits for a person to hand back.
const WaitingFor = "waiting for a person"

// JobList is a Shell's jobs, the oldest first.
type JobList struct {
	Jobs []Job `json:"jobs"`
}

// Job is a command that outlives its call.
type Job struct {
	ID       string    `json:"job_id"`
	Command  string    `json:"command"`
	Started  time.Time `json:"started"`
	Running  bool      `json:"running"`
	ExitCode *int      `json:"exit_code"`
}

// Output is a part of a job's output. A negative cursor asks for that many bytes before its end.
type Output struct {
	Output   string `json:"output"`
	Cursor   int64  `json:"cursor"`
	More     int64  `json:"more,omitempty"`
	Running  bool   `json:"running"`
	ExitCode *int   `json:"exit_code"`
}
