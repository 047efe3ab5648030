package books

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// farmCatalogFor is how long a farm's Catalog is believed. It has no revision to say when its devices have changed.
const farmCatalogFor = time.Minute

// maxContentTries is how often unused gates are asked for a list of content that they fail to give.
const maxContentTries = 3

// catalog is what a pool knows of its server's tools and content.
type catalog struct {
	// known is never changed, only replaced.
	known    *lease.Catalog
	learning bool
	// notBefore is the earliest time for the next attempt. failure is the last one's, and failures counts them.
	notBefore time.Time
	failure   error
	failures  int
	// contentTries counts the listings of the known revision that lacked content, though their gate was unused.
	contentTries int
}

func (p *pool) hasCurrentCatalog() bool {
	known := p.catalog.known
	if known == nil || p.stock != nil && known.Revision != p.stock.Revision {
		return false
	}
	return !slices.ContainsFunc(p.Parts, func(part string) bool {
		_, found := known.Parts[part]
		return !found
	})
}

// lacksContent reports whether a Catalog that has the tools is worth learning again.
func (p *pool) lacksContent() bool {
	return p.hasCurrentCatalog() && !p.catalog.known.HasAllContent() && p.catalog.contentTries < maxContentTries
}

// showsContent reports whether what a gate's server lists is no holder's own.
func (g *gate) showsContent() bool {
	if g.lease != nil {
		return g.lease.Terms.Shared
	}
	return g.lastClaim == "" && g.state == lease.Free
}

func (b *Books) needsCatalog(p *pool) bool {
	lacking := p.Farm || !p.hasCurrentCatalog() || p.lacksContent()
	return lacking && !p.catalog.learning && !b.stopped && !b.now().Before(p.catalog.notBefore)
}

// learn asks one of a pool's gates for the Catalog, if that is missing or old. It goes through all of them.
func (b *Books) learn(p *pool) {
	if !b.needsCatalog(p) {
		return
	}
	candidates := slices.Concat(p.having(free), p.having(held))
	if p.Farm && len(candidates) == 0 {
		// The server of a device that is away may still list its tools.
		candidates = slices.Concat(p.having(leaving), p.having(away))
	}
	for _, i := range rand.Perm(len(candidates)) {
		b.learnFrom(p, candidates[i])
	}
}

// learnFrom is learn for one gate.
func (b *Books) learnFrom(p *pool, g *gate) {
	stale := g.otherRevision() && p.catalog.known != nil
	if p.Farm && p.lacksContent() && g.showsContent() && p.catalog.failure == nil {
		p.catalog.notBefore = time.Time{} // The tools came from a device that could not show the content.
	}
	if g.silent || g.state == "" || stale || !b.needsCatalog(p) {
		return
	}
	if !p.Farm && p.hasCurrentCatalog() && !g.showsContent() {
		return
	}
	p.catalog.learning = true
	// A pod's gate itself refuses once its holder has come. A device's shows all between two holders.
	withContent := !g.isDevice() || g.showsContent()
	b.order(g, Order{Kind: Learn, Parts: p.Parts, WithContent: withContent, pool: p})
}

// Learnt takes the answer to an order to Learn.
func (b *Books) Learnt(order *Order, parts map[string]lease.Listing) {
	p := order.pool
	before, wanted := p.catalog, p.Farm || !p.hasCurrentCatalog() || p.lacksContent()
	p.catalog = catalog{known: before.known}
	learnt := &lease.Catalog{Revision: order.revision, Parts: parts}
	if before.known != nil && before.known.Revision == learnt.Revision {
		p.catalog.contentTries = before.contentTries
		learnt.KeepContentOf(before.known)
	}
	switch {
	case p.Farm:
		p.catalog.notBefore = b.now().Add(farmCatalogFor)
		if order.WithContent && !learnt.HasAllContent() {
			p.catalog.contentTries++
		}
	case !learnt.HasAllContent() && order.gate.showsContent():
		p.catalog.contentTries++
		p.catalog.notBefore = b.now().Add(b.timing.Retry)
		b.version++ // The last try ends the demand for a pod.
	}
	if wanted {
		b.replaceCatalog(p, learnt)
	}
}

func (b *Books) failedToLearn(p *pool, cause error) {
	c := &p.catalog
	c.learning, c.failure = false, cause
	c.failures++
	c.notBefore = b.now().Add(min(time.Duration(c.failures)*b.timing.Retry, lease.MaxSilence))
	if c.failures == 1 {
		b.version++
	}
}

func (b *Books) replaceCatalog(p *pool, next *lease.Catalog) {
	if !reflect.DeepEqual(p.catalog.known, next) {
		p.catalog.known = next
		b.version++
		b.edition++
	}
}

// OfferCatalog takes the Catalog that the operator has stored, unless the pool has a better one.
func (b *Books) OfferCatalog(pool string, offered *lease.Catalog) error {
	p := b.pools[pool]
	if p == nil {
		return ErrNoPool
	}
	if _, whole := offered.Parts[""]; !whole {
		return errors.New(`a catalog needs the whole server's listing, under ""`)
	}
	current := p.stock != nil && offered.Revision == p.stock.Revision
	if p.catalog.known == nil || current && !p.hasCurrentCatalog() {
		b.replaceCatalog(p, offered)
	}
	return nil
}

// Catalog returns what a pool lists its tools from, or why it has nothing yet. A router's listing waits while that
// has the word "starting".
func (b *Books) Catalog(pool string) (*lease.Catalog, error) {
	p := b.pools[pool]
	switch {
	case p == nil:
		return nil, ErrNoPool
	case p.catalog.known != nil:
		return p.catalog.known, nil
	case p.catalog.failure != nil:
		return nil, fmt.Errorf("the tools of %s are not known yet: %w", p.Title, p.catalog.failure)
	case p.catalog.learning:
		return nil, fmt.Errorf("the tools of %s are not known yet: the broker is starting to list them", p.Title)
	case !p.Farm && p.stock == nil:
		return nil, fmt.Errorf("the tools of %s are not known yet: its pool is starting, "+
			"and the operator has not been heard from: check that it is running", p.Title)
	}
	return nil, fmt.Errorf("the tools of %s are not known yet: %s", p.Title, p.shortage(0))
}
