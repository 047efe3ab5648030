package router

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// contentPause lets a burst of changes pass, and is the least time between two words of them.
const contentPause = 250 * time.Millisecond

// ContentVersion stands for the lists of a computer's content. Templates count as resources.
type ContentVersion struct{ Resources, Prompts [sha256.Size]byte }

// ContentVersion changes when what List returns may have. It asks no server.
func (r *Router) ContentVersion(caller Caller, id Computer) ContentVersion {
	id.Owner = caller.Owner()
	// A computer that cannot be had, such as that of a removed agent, has no content.
	v, done, err := r.attach(id, toCall)
	if err == nil {
		defer done()
	}
	shownTo := r.audienceOf(caller)
	return ContentVersion{r.versionOf(id, v, Resources, shownTo), r.versionOf(id, v, Prompts, shownTo)}
}

func (r *Router) versionOf(id Computer, v view, kind *Kind, shownTo audience) [sha256.Size]byte {
	hash := sha256.New()
	method, _ := item{kind: kind}.use()
	for _, a := range v {
		if !a.has(kind) || a.conn == nil {
			continue
		}
		denials := ""
		if shownTo.policy != nil {
			call := a.callTo(string(method), shownTo.caller)
			if !shownTo.policy.MayCall(call) {
				continue
			}
			denials = shownTo.policy.Denials(call)
		}
		filter := a.filterFor(kind)
		_, _ = fmt.Fprintf(hash, "%q %q %q %q %q %t %d", a.label, a.identity, filter.Allow, filter.Deny, denials,
			a.conn.State().Phase == upstream.Down, a.conn.ListVersion(kind.capability))
		if a.pool == nil {
			continue
		}
		if pod := r.connectionFor(id, a); pod != nil {
			_, _ = fmt.Fprintf(hash, " %p %d", pod, pod.ListVersion(kind.capability))
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// WatchContent yields the ContentVersion, at once and whenever it may have changed, until ctx ends.
func (r *Router) WatchContent(ctx context.Context, caller Caller, id Computer) iter.Seq[ContentVersion] {
	return func(yield func(ContentVersion) bool) {
		for ctx.Err() == nil {
			changed := r.Changed()
			if !yield(r.ContentVersion(caller, id)) {
				return
			}
			select {
			case <-changed:
				_ = idle.Sleep(ctx, contentPause) // The loop ends with ctx.
			case <-ctx.Done():
			}
		}
	}
}
