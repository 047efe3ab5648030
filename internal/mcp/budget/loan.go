package budget

// perRequest is about what a request's connections, goroutines and small messages take.
const perRequest = 2 * Small

// loan is memory that another process of the container has for as long as the claims can spare it.
type loan struct {
	left   int64
	recall func()
}

// spooled is what spools may keep in memory meanwhile. They have the disk for the rest.
func (l *loan) spooled() int64 { return min(l.left/20, maxSpooled) }

// Lend gives away all memory but left bytes, until end is called. It reports false if the claims need
// more than that now, or another loan is out. A nil Budget always lends.
//
// No claim waits for the borrower's work or is refused for it. When the claims need more, the loan ends
// with a call of recall, which must free the memory at once and must not use the budget.
func (b *Budget) Lend(left int64, recall func()) (end func(), ok bool) {
	if b == nil {
		return func() {}, true
	}
	b.clearShelf() // Nobody needs those buffers, and they would count against the loan.
	b.mu.Lock()
	defer b.mu.Unlock()
	l := &loan{left, recall}
	if b.need(l) > left || !b.lent.CompareAndSwap(nil, l) {
		return nil, false
	}
	return func() { b.lent.CompareAndSwap(l, nil) }, true
}

// need is the memory that the claims may take as they stand, with each reply copied once.
func (b *Budget) need(l *loan) int64 {
	replies := b.passing
	if b.overdrawn != nil {
		replies += b.overdrawn.passing
	}
	return int64(b.held+2*replies+b.requests*perRequest) + max(b.spooled.Load(), l.spooled())
}

// recallIfShort ends a loan that leaves the claims too little. The caller has mu, so that no claim
// uses the memory before it is back.
func (b *Budget) recallIfShort() {
	l := b.lent.Load()
	if l != nil && b.need(l) > l.left && b.lent.CompareAndSwap(l, nil) {
		l.recall()
	}
}

// spooledPastLimit is for a spool that has taken more than spoolLimit.
func (b *Budget) spooledPastLimit() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recallIfShort()
}
