package upstream

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/saucer-mcp/saucer/internal/idle"
)

// unlimited is the limit of a call that takes no slot. No entry has it.
const unlimited = 0

// slots bounds the calls under way on a connection. Its entries with one max_concurrency share theirs.
type slots struct {
	mu sync.Mutex
	// limits are those in the file.
	limits []int
	// running counts the calls by the limit under which they started.
	running map[int]int
	// parked counts those of them that wait for a person, and why is the server's last word on that.
	parked  map[int]int
	why     string
	waiting []*slotRequest
}

type slotRequest struct {
	limit int
	// reads says that the call may borrow the slot of one that waits for a person.
	reads bool
	// answer gets nil when the slot is granted. news is woken when the reason for the wait may have changed.
	answer chan error
	news   chan struct{}
}

// setLimits sends the calls that wait under another limit back, to follow the new file.
func (s *slots) setLimits(limits []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits = limits
	s.answerWaiting()
}

// take waits for a slot, in the order of arrival. The caller gives it back. tell learns when the wait is for a person.
func (s *slots) take(ctx context.Context, wanted slotRequest, tell func(why string)) error {
	if wanted.limit == unlimited {
		return nil
	}
	s.mu.Lock()
	decided, err := s.decide(wanted)
	if decided {
		s.mu.Unlock()
		return err
	}
	request := new(wanted)
	request.answer, request.news = make(chan error, 1), make(chan struct{}, 1)
	s.waiting = append(s.waiting, request)
	s.mu.Unlock()

	why := ""
	for ctx.Err() == nil {
		if now := s.whyWaits(wanted); now != "" || why != "" {
			why = now
			tell(why)
		}
		select {
		case err := <-request.answer:
			if why != "" {
				tell("")
			}
			return err
		case <-request.news:
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	s.waiting = slices.DeleteFunc(s.waiting, func(other *slotRequest) bool { return other == request })
	s.mu.Unlock()
	if len(request.answer) > 0 && <-request.answer == nil {
		s.giveBack(wanted.limit)
	}
	if why != "" {
		return fmt.Errorf("%w; it was %s", notSent(ctx), why)
	}
	return notSent(ctx)
}

func (s *slots) whyWaits(request slotRequest) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if request.reads || s.parked[request.limit] == 0 {
		return ""
	}
	return s.why
}

// park notes that a call with a slot waits for a person. first is false where it has been noted before.
func (s *slots) park(limit int, why string, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first {
		s.parked[limit]++
	}
	s.why = why
	s.answerWaiting()
	s.tellWaiting()
}

func (s *slots) unpark(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parked[limit]--
	if s.parked[limit] == 0 {
		delete(s.parked, limit)
		s.tellWaiting()
	}
}

func (s *slots) tellWaiting() {
	for _, request := range s.waiting {
		idle.Wake(request.news)
	}
}

func (s *slots) giveBack(limit int) {
	if limit == unlimited {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[limit]--
	if s.running[limit] == 0 {
		delete(s.running, limit)
	}
	s.answerWaiting()
}

func (s *slots) answerWaiting() {
	s.waiting = slices.DeleteFunc(s.waiting, func(request *slotRequest) bool {
		decided, err := s.decide(*request)
		if decided {
			request.answer <- err
		}
		return decided
	})
}

// decide takes a slot if one is free. Calls that started under a limit since edited count against every limit.
func (s *slots) decide(request slotRequest) (decided bool, err error) {
	limit := request.limit
	if !slices.Contains(s.limits, limit) {
		return true, ErrRetired
	}
	used := 0
	for started, calls := range s.running {
		if request.reads {
			calls -= s.parked[started]
		}
		if started == limit || !slices.Contains(s.limits, started) {
			used += calls
		}
	}
	if used >= limit {
		return false, nil
	}
	s.running[limit]++
	return true, nil
}
