// Package budget bounds the memory that the requests under way take, so that a process stays inside
// its container's limit whatever its callers send and its servers answer.
//
// No peer is ever waited for with memory that somebody else waits for. Bytes are in one of three places:
//
//   - Held: a request while its commands run, which may be hours. What does not fit is refused.
//     One server's requests have a Quota of about half.
//   - In a Spool: a message on its way from or to a peer, who may be slow. What does not fit goes to disk.
//   - Passing: a whole reply while the process works on it, which takes only CPU time. What does not fit
//     waits. One reply at a time may overdraw, and that one waits for nothing, which rules out a deadlock.
//
// The buffer of a large message that is done with may wait for the next one, and counts as a spool meanwhile.
// What the claims do not need can be lent to another process, until they do.
package budget

import (
	"errors"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// The limits. With an overdraft of 100 MiB, and each reply copied once, they add up to less than the
// 512 MiB of a router's container.
const (
	// MaxRequests bounds the requests under way. It is well above what one server can queue.
	MaxRequests = 2048
	// Small is the size up to which a message needs no room, and a request may use the reserve.
	Small = 64 << 10

	// maxHeld leaves room for the largest request beside a full Quota. What is held beyond maxQuota and
	// the reserve is borrowed from spools and replies, which can do without: they go to disk or take turns.
	maxHeld    = 210 << 20
	maxQuota   = 104 << 20
	reserve    = 16 << 20
	maxPassing = 32 << 20
	// Spools have maxSpooled of memory and maxSpilled of disk. Where the disk fails them they have
	// maxWithoutDisk, which the largest reply fits into.
	maxSpooled     = 64 << 20
	maxSpilled     = 4 << 30
	maxWithoutDisk = 128 << 20
	unlimited      = math.MaxInt64
	// copies is how often a request is in memory while its command runs.
	copies = 3
	// smallHeld is the most that a request may hold and still use the reserve.
	smallHeld = (copies + 1) * Small
)

// ErrOverloaded refuses a request of which nothing has run.
var ErrOverloaded = errors.New("too many requests or bytes are under way, so this request was not started: try again in a moment")

// ErrNoRoom says that a spool could not take more.
var ErrNoRoom = errors.New("neither memory nor disk has room for the message")

// Budget is the account of all claims. The doors and servers of one process share one. Its zero value
// is ready for use.
type Budget struct {
	// Dir is where spools keep their files. Where it is empty or takes none, os.TempDir is.
	Dir string

	spooled, spilled gauge
	borrowed         atomic.Int64
	lent             atomic.Pointer[loan]
	spare            atomic.Pointer[*os.File]
	shelf            shelf

	mu                      sync.Mutex
	requests, held, passing int
	// overdrawn is the claim whose reply does not count against maxPassing.
	overdrawn *Claim
	waiting   []*waiter
}

// gauge counts bytes that nobody waits for.
type gauge struct{ atomic.Int64 }

func (g *gauge) take(size int, limit int64) bool {
	for {
		used := g.Load()
		if used+int64(size) > limit {
			return false
		}
		if g.CompareAndSwap(used, used+int64(size)) {
			return true
		}
	}
}

func (g *gauge) give(size int64) { g.Add(-size) }

type waiter struct {
	claim   *Claim
	size    int
	granted chan struct{}
}

// Admit returns the claim of a request that has arrived with a size, or ErrOverloaded.
func (b *Budget) Admit(size int) (*Claim, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := &Claim{budget: b, admitted: true}
	if b.requests == MaxRequests || !c.hold(copies*size) {
		return nil, ErrOverloaded
	}
	b.requests++
	b.recallIfShort()
	return c, nil
}

// Open returns a claim for work whose amount is bounded elsewhere, such as reading a connection.
// A nil Budget counts nothing.
func (b *Budget) Open() *Claim {
	if b == nil {
		return nil
	}
	return &Claim{budget: b}
}

func (b *Budget) addHeld(more int) {
	b.held += more
	b.borrowed.Store(int64(max(b.held-maxQuota-reserve, 0)))
}

// passingLimit pays for half of what is borrowed, since a reply is in memory twice.
func (b *Budget) passingLimit() int { return maxPassing - int(b.borrowed.Load()/4) }

// spoolLimit pays for the other half, and is lower while memory is lent.
func (b *Budget) spoolLimit() int64 {
	if b == nil {
		return unlimited
	}
	limit, l := maxSpooled-b.borrowed.Load()/2, b.lent.Load()
	if l != nil {
		return min(limit, l.spooled())
	}
	return limit
}

// share is what a claim's reply takes of maxPassing.
func (b *Budget) share(c *Claim) int {
	if c.passing <= Small || c == b.overdrawn {
		return 0
	}
	return c.passing
}

// grant lets a claim's reply have a size, if there is room or the overdraft is free.
func (b *Budget) grant(c *Claim, size int) bool {
	others := b.passing - b.share(c)
	if size > max(Small, c.passing) && c != b.overdrawn && others+size > b.passingLimit() {
		if b.overdrawn != nil {
			return false
		}
		b.overdrawn = c
	}
	c.passing = size
	b.passing = others + b.share(c)
	b.recallIfShort()
	return true
}

// settle ends a claim's reply, and gives its room to those who wait, in their order.
func (b *Budget) settle(c *Claim) {
	size := c.passing
	c.buffers.reply, c.buffers.answered = nil, false
	b.grant(c, 0)
	if b.overdrawn == c {
		b.overdrawn = nil
	}
	if size <= Small {
		return
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(w *waiter) bool {
		granted := w.claim.closed || b.grant(w.claim, w.size)
		if granted {
			close(w.granted)
		}
		return granted
	})
}

// sweep frees earlier replies before a huge one is read. Left to itself, the collector would start
// only once that one has been put on top of them.
func sweep(before, size int) {
	if before <= maxPassing && size > maxPassing {
		runtime.GC()
	}
}
