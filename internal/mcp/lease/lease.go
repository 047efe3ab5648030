// Package lease is what routers, gates, the broker and the operator say to one another about pools.
//
// A lease gives one holder one pod. A router asks the broker for it (methods.go), the broker claims a free
// gate (gate.go), and the router then calls that gate with the lease's own token. The gate alone decides who
// holds it. The operator tells the broker which pods exist, and learns which to make and to delete (stock.go).
package lease

import (
	"fmt"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// The terms of a lease, where nothing says otherwise.
const (
	DefaultIdleTimeout = 15 * time.Minute
	DefaultMaxLifetime = 8 * time.Hour
)

// Holder is whom a lease is for. One pool has at most one lease for equal holders.
type Holder struct {
	// Group keeps the names of different profiles apart. The broker takes it from the Address.
	Group string `json:"group,omitempty"`
	// Name is a caller's, or else one with a colon, which a router made for a task, a pod or a session.
	// OwnedName may have added its owner.
	Name string `json:"name"`
	// Computer is set for an entry with reset, where each of the holder's computers has a lease.
	Computer string `json:"computer,omitempty"`
	// Pod, if set, is the pod with which the lease ends, as NAME/UID.
	Pod string `json:"pod,omitempty"`
}

var givenName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`)

// CheckName refuses a name that a caller may not give to a lease.
func CheckName(name string) error {
	if !givenName.MatchString(name) {
		return fmt.Errorf("%.140q cannot name a lease: use up to 128 letters, digits, _, . and -, "+
			"and start with a letter or a digit", name)
	}
	return nil
}

// Named reports whether a caller gave the holder its name.
func (h Holder) Named() bool {
	name, _ := SplitName(h.Name)
	return !strings.Contains(name, ":")
}

// OwnedName returns the Name of a holder that belongs to one of a policy's callers. The owner is no field of its
// own, since a broker or a gate that did not know the field would drop it, and give two callers one pod.
func OwnedName(name, owner string) string {
	if owner == "" {
		return name
	}
	return name + "@" + owner
}

// SplitName is the inverse of OwnedName.
func SplitName(owned string) (name, owner string) {
	name, owner, _ = strings.Cut(owned, "@")
	return name, owner
}

// Terms say when a lease ends by itself.
type Terms struct {
	// IdleTimeout counts from the end of the last call or job.
	IdleTimeout time.Duration `json:"idle_timeout"`
	// MaxLifetime is zero for no limit.
	MaxLifetime time.Duration `json:"max_lifetime,omitempty"`
	// Shared says that all holders have this one lease, and lose nothing at its end. That is how a server sleeps.
	Shared bool `json:"shared,omitempty"`
}

// Lease is a holder's right to one pod.
type Lease struct {
	// ID is random, and no secret.
	ID     string    `json:"id"`
	Pool   string    `json:"pool"`
	Holder Holder    `json:"holder"`
	Since  time.Time `json:"since"`
	Terms  Terms     `json:"terms"`
}

// Cause is why a lease has ended.
type Cause string

// The causes.
const (
	// Released by its holder, or by someone on its behalf.
	Released Cause = "released"
	// HolderGone is for the end of the holder's pod.
	HolderGone Cause = "holder_gone"
	// Idle for longer than its terms allow.
	Idle Cause = "idle"
	// Expired at its maximum lifetime.
	Expired Cause = "expired"
	// Lost with its pod.
	Lost Cause = "lost"
	// Outdated is for a shared lease, whose pod makes way for one of a newer spec.
	Outdated Cause = "outdated"
)

// String completes the sentence "the lease has ended, because".
func (c Cause) String() string {
	switch c {
	case Released:
		return "it was released"
	case HolderGone:
		return "its holder's pod had ended"
	case Idle:
		return "it was idle for longer than idleTimeout"
	case Expired:
		return "it reached maxLifetime"
	case Outdated:
		return "its server's spec changed"
	}
	return "its pod was lost"
}

// End is the end of a lease.
type End struct {
	ID    string `json:"id"`
	Cause Cause  `json:"cause"`
	// Waiting takes the place of ID in an EndMethod for a holder that has no lease yet.
	Waiting *Holder `json:"waiting,omitempty"`
}
