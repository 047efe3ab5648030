package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/servers/linux/characters"
	"github.com/saucer-mcp/saucer/internal/servers/linux/sandbox"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

const (
	// maxKept bounds the supervisors and the logs.
	maxKept = 64
	// maxShownLine keeps a list of all jobs short.
	maxShownLine = 200
)

// kept holds the jobs of all sets, oldest first, since the servers in a router share its memory.
var kept struct {
	sync.Mutex
	jobs []*Job
}

// Set is the jobs of one server.
type Set struct {
	// prefix starts each id, and tells it from the ids of an earlier server.
	prefix string
	// closed is guarded by kept.
	closed bool
}

// NewSet returns a set whose jobs are stopped and forgotten when life ends.
func NewSet(life context.Context) *Set {
	s := &Set{prefix: randomText(4) + "-"}
	context.AfterFunc(life, s.close)
	return s
}

func randomText(length int) string { return strings.ToLower(rand.Text()[:length]) }

func (s *Set) close() {
	kept.Lock()
	defer kept.Unlock()
	s.closed = true
	kept.jobs = slices.DeleteFunc(kept.jobs, func(j *Job) bool {
		if j.set == s {
			go func() { _ = j.Stop() }()
		}
		return j.set == s
	})
}

// Start starts a command as a job, and sets its streams. line is what List shows of it.
func (s *Set) Start(owner toolkit.Owner, line string, policy sandbox.Policy, command sandbox.Command) (*Job, error) {
	if len(line) > maxShownLine {
		line = string(characters.Whole([]byte(line[:maxShownLine]))) + "…"
	}
	j := &Job{
		ID: s.prefix + randomText(16), Line: line, Terminal: command.Terminal, Started: time.Now(),
		set: s, owner: owner, over: make(chan struct{}), sending: make(chan struct{}, 1),
		log: log{limit: LogBytes}, state: State{Running: true, Alive: true},
	}
	kept.Lock()
	defer kept.Unlock()
	finished := slices.DeleteFunc(slices.Clone(kept.jobs), func(j *Job) bool { return j.State().Alive })
	alive := slices.DeleteFunc(slices.Clone(kept.jobs), func(j *Job) bool { return slices.Contains(finished, j) })
	// A caller never has more running than it leaves room for, so that the next one finds some.
	switch own := byCaller(alive)[owner.Caller]; {
	case s.closed:
		return nil, errors.New("the server is shutting down, so the job was not started: send it again")
	case len(alive) >= maxKept && own == 0:
		return nil, errors.New("other callers' jobs take all the room, so this one was not started: try again later")
	case own >= maxKept-len(alive):
		return nil, fmt.Errorf("%d jobs are running for this caller, which is its limit, so this one was not started: "+
			"end one with job_stop", own)
	}
	if err := j.start(policy, command); err != nil {
		return nil, err
	}
	if len(kept.jobs) >= maxKept {
		oldest := firstToGo(finished)
		kept.jobs = slices.DeleteFunc(kept.jobs, func(j *Job) bool { return j == oldest })
	}
	kept.jobs = append(kept.jobs, j)
	return j, nil
}

func byCaller(jobs []*Job) map[string]int {
	counts := map[string]int{}
	for _, j := range jobs {
		counts[j.owner.Caller]++
	}
	return counts
}

// firstToGo returns the job that ended first, of the caller who has the most.
func firstToGo(finished []*Job) *Job {
	counts := byCaller(finished)
	return slices.MinFunc(finished, func(a, b *Job) int {
		return cmp.Or(counts[b.owner.Caller]-counts[a.owner.Caller], a.State().ended.Compare(b.State().ended))
	})
}

// List returns an owner's jobs in the set, oldest first.
func (s *Set) List(owner toolkit.Owner) []*Job {
	return slices.DeleteFunc(s.All(), func(j *Job) bool { return j.owner != owner })
}

// All returns every owner's jobs in the set, oldest first.
func (s *Set) All() []*Job {
	kept.Lock()
	defer kept.Unlock()
	return slices.DeleteFunc(slices.Clone(kept.jobs), func(j *Job) bool { return j.set != s })
}

// Find returns an owner's job with an id, or says why there is none.
func (s *Set) Find(owner toolkit.Owner, id string) (*Job, error) {
	for _, j := range s.List(owner) {
		if j.ID == id {
			return j, nil
		}
	}
	if strings.HasPrefix(id, s.prefix) {
		return nil, fmt.Errorf("unknown job %.40q: it is mistyped, or has ended and given way to newer ones; "+
			"job_list shows the jobs that are kept", id)
	}
	return nil, fmt.Errorf("unknown job %.40q: this server did not start it, or has restarted since, "+
		"which ends all jobs; job_list shows those that it has", id)
}
