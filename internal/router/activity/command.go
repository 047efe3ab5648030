// Package activity keeps a router's recent commands, and the contents of those that are recorded, for the people
// who watch. It is bounded, and never waits for a reader.
package activity

import "time"

// State is how far a command has got.
type State string

// The states of a command.
const (
	Running State = "running"
	Waiting State = "waiting"
	Done    State = "done"
)

// Command is what a person sees of a command, without its contents.
type Command struct {
	ID string `json:"id"`
	// Seq is the order of its start.
	Seq        uint64    `json:"seq"`
	State      State     `json:"state"`
	WaitingFor string    `json:"waiting_for,omitempty"`
	Started    time.Time `json:"started"`
	DurationMS float64   `json:"duration_ms"`

	Caller  string `json:"caller"`
	Subject string `json:"subject,omitempty"`
	Pod     string `json:"pod,omitempty"`
	Door    string `json:"door"`

	Agent   string `json:"agent"`
	Root    string `json:"root"`
	Process string `json:"process,omitempty"`
	Place

	Tool string `json:"tool"`
	// Name is that of a resource or a prompt. It is a part of the contents.
	Name string `json:"name,omitempty"`
	Ending

	Takeover bool `json:"takeover"`
	Contents bool `json:"contents"`
	Images   int  `json:"images"`

	// Asker is the owner who sent it, and Owner that of its computer. Only for a takeover do they differ.
	Asker string `json:"-"`
	Owner string `json:"-"`
}

// Place is where a command goes, as far as that is known.
type Place struct {
	Lease    string `json:"lease"`
	Computer string `json:"computer"`
	Server   string `json:"server"`
	Device   string `json:"device"`
}

// Ending is what became of a command.
type Ending struct {
	Status   string `json:"status,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Rule     string `json:"rule,omitempty"`
	Approver string `json:"approver,omitempty"`
}

// Viewer is who reads the history.
type Viewer struct {
	Owner string
	// All is the right to see the commands of others.
	All bool
}

func (v Viewer) sees(c *Command) bool { return v.All || c.Asker == v.Owner }

// LeaseName returns the name under which the viewer knows an owner's lease.
func (v Viewer) LeaseName(name, owner string) string {
	if name == "" || owner == v.Owner {
		return name
	}
	return name + "@" + owner // Also for the router's own token, as in the list of leases.
}

func (v Viewer) view(c *Command) Command {
	shown := *c
	shown.Lease = v.LeaseName(c.Lease, c.Owner)
	return shown
}
