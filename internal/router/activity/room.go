package activity

import "slices"

// The bounds of a history. Commands under way are never dropped, and have the router's own bound.
const (
	MaxCommands     = 2000
	MaxTextBytes    = 8 << 20
	MaxPictureBytes = 24 << 20
	// shares divides each bound. Whoever has more than one share loses its oldest before anybody else does.
	shares = 8
)

// measure is one of the things that are bounded.
type measure int

const (
	commands measure = iota
	texts
	pictures
)

type weight [pictures + 1]int

var limits = weight{commands: MaxCommands, texts: MaxTextBytes, pictures: MaxPictureBytes}

// stock has the entries, by who sent them.
type stock struct {
	total    weight
	shelves  []*shelf
	byKey    map[shelfKey]*shelf
	accounts map[string]*weight
}

type shelfKey struct{ asker, agent, lease, session string }

// shelf has one asker's commands on one computer, the oldest first.
type shelf struct {
	key         shelfKey
	first, last *entry
	weight      weight
	// account is the weight of all of the asker's shelves.
	account *weight
}

func (s *stock) all(yield func(*entry) bool) {
	for _, on := range s.shelves {
		for e := on.first; e != nil; e = e.next {
			if !yield(e) {
				return
			}
		}
	}
}

func (s *stock) shelve(e *entry, key shelfKey) {
	on := s.byKey[key]
	if on == nil {
		on = s.newShelf(key)
		on.first = e
	} else {
		on.last.next = e
	}
	on.last, e.shelf = e, on
	s.reweigh(e, weight{commands: 1})
}

func (s *stock) newShelf(key shelfKey) *shelf {
	if s.byKey == nil {
		s.byKey, s.accounts = map[shelfKey]*shelf{}, map[string]*weight{}
	}
	if s.accounts[key.asker] == nil {
		s.accounts[key.asker] = new(weight)
	}
	on := &shelf{key: key, account: s.accounts[key.asker]}
	s.byKey[key], s.shelves = on, append(s.shelves, on)
	return on
}

func (s *stock) unshelve(e *entry) {
	on := e.shelf
	s.reweigh(e, weight{})
	var before *entry
	link := &on.first
	for *link != e {
		before, link = *link, &(*link).next
	}
	*link = e.next
	if on.last == e {
		on.last = before
	}
	if on.first == nil {
		delete(s.byKey, on.key)
		s.shelves = slices.DeleteFunc(s.shelves, func(other *shelf) bool { return other == on })
	}
	if on.account[commands] == 0 {
		delete(s.accounts, on.key.asker)
	}
}

func (s *stock) reweigh(e *entry, w weight) {
	for m := range w {
		more := w[m] - e.weight[m]
		s.total[m] += more
		e.shelf.weight[m] += more
		e.shelf.account[m] += more
	}
	e.weight = w
}

// oldest returns the first entry whose loss would make room, or nil.
func (on *shelf) oldest(m measure) *entry {
	if on.weight[m] == 0 {
		return nil
	}
	e := on.first
	for e != nil && (e.weight[m] == 0 || m == commands && e.State != Done) {
		e = e.next
	}
	return e
}

// excess is by how much the shelf's asker, and then the shelf, have more than a share.
func (on *shelf) excess(m measure) [2]int {
	share := limits[m] / shares
	return [2]int{max(on.account[m]-share, 0), max(on.weight[m]-share, 0)}
}

// victim chooses the entry that gives way, after the shelf has grown.
func (s *stock) victim(m measure, grown *shelf) *entry {
	// This spares a busy computer the search. With pictures, a share would be too few to look back on.
	if m == commands && grown.excess(m)[1] > 0 {
		if e := grown.oldest(m); e != nil {
			return e
		}
	}
	var (
		chosen *entry
		most   [2]int
	)
	for _, on := range s.shelves {
		excess := on.excess(m)
		order := slices.Compare(excess[:], most[:])
		if order < 0 {
			continue
		}
		if e := on.oldest(m); e != nil && (chosen == nil || order > 0 || e.Seq < chosen.Seq) {
			chosen, most = e, excess
		}
	}
	return chosen
}

// trim brings the history back within its bounds.
func (h *History) trim(grown *shelf) {
	for m := commands; m <= pictures; m++ {
		for h.total[m] > limits[m] {
			e := h.victim(m, grown)
			if e == nil {
				break
			}
			switch m {
			case commands:
				h.drop(e)
			case texts:
				h.fill(e, nil)
			case pictures:
				rest := *e.contents
				rest.Pictures, rest.Cut = nil, true
				h.fill(e, &rest)
			}
		}
	}
}

func (h *History) drop(e *entry) {
	if e.contents != nil {
		h.fill(e, nil)
	}
	for _, r := range h.readers {
		r.lose(e)
	}
	h.unshelve(e)
	h.spare = e
}
