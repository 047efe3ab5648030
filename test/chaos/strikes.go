package chaos

import (
	"cmp"
	"fmt"
	"slices"
)

// Strike is a fault that has happened.
type Strike struct {
	Fault string
	// Server is empty for a fault of a router or of its policy. Action is the one that brought it, or zero.
	Server string
	Action int
	// At is on the clock of Result.Sent.
	At int64
}

func (s Strike) String() string {
	return fmt.Sprintf("(%s of %s at %d, by action %d)", s.Fault, cmp.Or(s.Server, "a router"), s.At, s.Action)
}

// Around picks, from faults in the order of time, those that can explain a result: the ones of its server or a
// router while it was under way, and a few on either side, since some take a while to act or to be noted.
func Around(r Result, faults []Strike) []Strike {
	const margin = 3
	own := slices.DeleteFunc(slices.Clone(faults), func(s Strike) bool { return s.Server != r.Server && s.Server != "" })
	after := func(time int64) int {
		i, _ := slices.BinarySearchFunc(own, time+1, func(s Strike, at int64) int { return cmp.Compare(s.At, at) })
		return i
	}
	return own[max(after(r.Sent)-margin, 0):min(after(r.Answered)+margin, len(own))]
}
