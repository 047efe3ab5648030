//go:build chaos

package chaos

import (
	"slices"
	"time"
)

// scenario is what one lab has, and what is done in it.
type scenario struct {
	subjects []subject
	// doors are those of the callers who share their servers.
	doors []door
	// holders each send one request at a time, to the servers that they hold.
	holders []request
	// percent is the part of ACTIONS that it sends. It sends at least fewest, which leaves most actions unharmed
	// although each outage is dealt.
	percent, fewest int
	// mostAnswers bounds the odd answers of a long run, which would otherwise be spent waiting.
	mostAnswers int
	// callTimeout and connectTimeout are those of each entry. silence is how long a dead connection stays open.
	callTimeout, connectTimeout, silence time.Duration
	// replicated adds a second router, which is killed. Callers with keys reach it over a cable.
	replicated bool
	// ruled gives the routers a policy, and each request a caller.
	ruled bool
}

// unruly has servers that freeze and give odd answers, so that some outcomes cannot be known.
var unruly = scenario{
	subjects: unrulySubjects, holders: holders, percent: 35, fewest: 12_000, mostAnswers: 6000,
	doors:       []door{batchDoor, statelessDoor, statelessDoor, sessionDoor, sessionDoor, waitingDoor, pollingDoor},
	callTimeout: callTimeout, connectTimeout: connectTimeout, silence: pause,
}

// resumable has servers that answer whatever they run, and no timeout that a run could reach. So only the
// death of a server or its gate excuses a failure.
var resumable = scenario{
	subjects: resumableSubjects, percent: 25, fewest: 6000, mostAnswers: 4000, replicated: true,
	doors: []door{
		batchDoor, statelessDoor, sessionDoor,
		waitingDoor, waitingDoor, pollingDoor, pollingDoor, bothReplicas, otherReplica,
	},
	callTimeout: patience / 2, connectTimeout: patience / 2, silence: patience,
}

// guarded is resumable as a pod has it: with TLS, callers, rules and leases. Two callers give their leases one name.
var guarded = scenario{
	subjects: guardedSubjects, percent: 40, fewest: 4000, mostAnswers: 4000, replicated: true, ruled: true,
	doors: resumable.doors,
	holders: []request{
		{computer: "alice-1", caller: alice, lease: "run-1", door: waitingDoor},
		{computer: "bob-1", caller: bob, lease: "run-1", door: pollingDoor},
		{computer: "alice-2", caller: alice, lease: "run-2", door: batchDoor},
		{computer: "bob-2", caller: bob, lease: "run-2", door: statelessDoor},
		{computer: "alice-3", caller: alice, lease: "run-3", door: batchDoor},
		{computer: "bob-3", caller: bob, lease: "run-3", door: waitingDoor},
		{computer: "alice-4", caller: alice, lease: "run-4", door: pollingDoor},
		{computer: "bob-4", caller: bob, lease: "run-4", door: batchDoor},
	},
	// Its cables cannot tell what they silence, which may be a handshake.
	callTimeout: patience / 2, connectTimeout: patience / 2, silence: pause,
}

// planned is how many actions its plan has.
func (sc scenario) planned() int { return max(sc.fewest, (sc.percent**actions+99)/100) }

// doorsFor returns the doors by which a request can meet the fault of its first action.
func (sc scenario) doorsFor(first action) []door {
	return slices.DeleteFunc(slices.Clone(sc.doors), func(d door) bool {
		switch {
		case slices.Contains(ofCallerCables, first.Fault):
			return d != waitingDoor && d != pollingDoor
		case slices.Contains(ofCallers, first.Fault):
			return d == pollingDoor
		}
		return !d.reaches(subjectNamed(first.Server))
	})
}
