package http1

import (
	"slices"
	"sync"
	"time"
)

// peer is whom a socket leads to.
type peer struct{ scheme, host string }

// pool is the idle sockets. Nothing reads them, so each is looked at before it is used again.
type pool struct {
	mu sync.Mutex
	// sockets has each peer's in the order in which they became idle.
	sockets map[peer][]*socket
	// sweeping is true while a sweep is due.
	sweeping bool
	closed   bool
}

// take returns the socket that was used last, so that those which are not needed expire. It may return nil.
func (p *pool) take(to peer) *socket {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = false
	idle := p.sockets[to]
	if len(idle) == 0 {
		return nil
	}
	last := len(idle) - 1
	s := idle[last]
	p.sockets[to] = slices.Delete(idle, last, last+1)
	return s
}

// put reports whether the pool has kept the socket.
func (p *pool) put(s *socket, limit int, timeout time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.sockets[s.to]
	if p.closed || len(idle) >= limit {
		return false
	}
	if p.sockets == nil {
		p.sockets = map[peer][]*socket{}
	}
	p.sockets[s.to] = append(idle, s)
	if timeout > 0 {
		s.expires = time.Now().Add(timeout)
		p.sweepAt(s.expires)
	}
	return true
}

// sweepAt is called with the lock held. One timer for all sockets spares each request the setting of its own.
func (p *pool) sweepAt(when time.Time) {
	if !p.sweeping {
		p.sweeping = true
		time.AfterFunc(time.Until(when), p.sweep)
	}
}

func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweeping = false
	for to, idle := range p.sockets {
		expired := 0
		for expired < len(idle) && idle[expired].expired() {
			idle[expired].close()
			expired++
		}
		if expired == len(idle) {
			delete(p.sockets, to)
			continue
		}
		p.sweepAt(idle[expired].expires)
		p.sockets[to] = slices.Delete(idle, 0, expired)
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.sockets {
		for _, s := range idle {
			s.close()
		}
	}
	p.sockets, p.closed = nil, true
}
