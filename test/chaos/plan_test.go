//go:build chaos

package chaos

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

// door is a way into the router.
type door int

const (
	batchDoor door = iota
	statelessDoor
	sessionDoor
	// The others are for batches with a key.
	waitingDoor
	pollingDoor
	bothReplicas
	otherReplica
)

func (d door) String() string {
	return [...]string{
		"batches", "stateless MCP", "MCP sessions",
		"a key, waiting", "a key, polling", "a key at both replicas", "a key that the other replica collects",
	}[d]
}

func (d door) takesBatches() bool { return d != statelessDoor && d != sessionDoor }

// reaches is false where a server would run an action once for each replica.
func (d door) reaches(s subject) bool { return s.gated || d != bothReplicas }

const (
	callers      = 24
	longestBatch = 12
	// outageEvery is the actions between two outages, and answerEvery those between two odd answers.
	outageEvery = 250
	answerEvery = 20
	// mostOutages spaces those of a long run further, since each holds callers up for seconds.
	mostOutages = 500

	connectTimeout = time.Second
	callTimeout    = 1500 * time.Millisecond
	// pause is how long a server, a cable or a caller stands still.
	pause = callTimeout + 250*time.Millisecond
	// patience bounds the waits that only a failing run spends.
	patience = 2 * time.Minute
)

// holders are the computers that use reset servers, each with its door. A holder sends one request at
// a time, so that its results have an order. All other callers are one computer, without a name.
var holders = []request{
	{computer: "batches-1", door: batchDoor},
	{computer: "batches-2", door: waitingDoor},
	{computer: "stateless-calls", door: statelessDoor},
	{computer: "session-calls", door: sessionDoor},
}

// action is the arguments of a call.
type action struct {
	Number int    `json:"number"`
	Server string `json:"server"`
	Fault  fault  `json:"fault,omitempty"`
	// Status is the HTTP status for a fault that needs one.
	Status int `json:"status,omitempty"`
	// Caller sends it, and Ruling is what the rules look at.
	Caller string `json:"caller,omitempty"`
	Ruling ruling `json:"ruling,omitempty"`
}

// request is one action for the MCP door, or a batch.
type request struct {
	computer  string
	door      door
	earlyExit bool
	actions   []action

	// caller is a name in the policy, turn counts its requests, and bearer gives its token.
	caller string
	turn   int
	bearer func() string
	// tenure counts the leases that have had this name. releases ends the lease after the request.
	lease    string
	tenure   int
	releases bool
}

// plan depends on nothing but the scenario and its arguments. Its numbers follow those of the actions before it.
func (sc scenario) plan(seed uint64, actions, before int) iter.Seq[request] {
	return func(yield func(request) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		outages := sc.newDeck(func(s subject) []fault { return s.outages })
		outages.every = max(min(outageEvery, actions/(len(outages.cards)+1)), actions/mostOutages)
		answers := sc.newDeck(func(s subject) []fault { return s.answers })
		answers.every = max(answerEvery, actions/sc.mostAnswers)
		roles := casting{random: random, holders: slices.Clone(sc.holders), turns: map[string]int{}}
		for sent := 0; sent < actions; {
			// The first action of a batch is never skipped, so it is the one to carry a fault.
			first := action{Server: pick(random, sc.subjects).name}
			if outages.due(sent) {
				first = outages.deal(random)
			} else if answers.due(sent) {
				first = answers.deal(random)
				first.Status = drawStatus(random)
			}
			r := sc.drawRequest(random, first, roles.holders, actions-sent)
			if sc.ruled {
				roles.cast(&r)
			}
			for i := range r.actions {
				sent++
				r.actions[i].Number = before + sent
			}
			if !yield(r) {
				return
			}
		}
	}
}

func (sc scenario) drawRequest(random *rand.Rand, first action, holders []request, most int) request {
	if first.Server == secondTwin {
		// Only a batch can name a namespace.
		return request{door: batchDoor, actions: []action{first}}
	}
	r, held := request{door: pick(random, sc.doorsFor(first))}, subjectNamed(first.Server).held()
	if held {
		r = pick(random, holders)
	}
	// What one replica skips, the other may run.
	r.earlyExit = random.IntN(2) == 0 && r.door != bothReplicas && r.door != otherReplica
	r.actions = []action{first}
	for size := min(1+random.IntN(longestBatch), most); r.door.takesBatches() && len(r.actions) < size; {
		s := pick(random, sc.subjects)
		if s.held() == held && s.name != secondTwin && r.door.reaches(s) {
			r.actions = append(r.actions, action{Server: s.name})
		}
	}
	return r
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

// drawStatus gives any status from 300 to 599, and mostly one to which clients attach a meaning.
func drawStatus(random *rand.Rand) int {
	among := []int{301, 302, 303, 308, 403, 405, 408, 409, 410, 413, 500, 502, 503, 504}
	switch random.IntN(3) {
	case 0:
		return 300 + random.IntN(300)
	case 1:
		// These tempt a client to send the request again.
		among = []int{307, 400, 401, 404, 429}
	}
	return pick(random, among)
}

// deck deals each of its faults to each server that takes it, before it deals any again.
type deck struct {
	cards        []action
	every, dealt int
}

func (sc scenario) newDeck(faultsOf func(subject) []fault) *deck {
	d := &deck{}
	for _, s := range sc.subjects {
		for _, f := range faultsOf(s) {
			d.cards = append(d.cards, action{Server: s.name, Fault: f})
		}
	}
	return d
}

func (d *deck) due(sent int) bool { return d.dealt < sent/d.every }

func (d *deck) deal(random *rand.Rand) action {
	next := d.dealt % len(d.cards)
	if next == 0 {
		random.Shuffle(len(d.cards), func(i, j int) { d.cards[i], d.cards[j] = d.cards[j], d.cards[i] })
	}
	d.dealt++
	return d.cards[next]
}
