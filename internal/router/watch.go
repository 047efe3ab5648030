package router

import (
	"context"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// Digest stands for a list of definitions, within one process.
type Digest uint64

var digestSeed = maphash.MakeSeed()

// DigestOf returns the digest of what Definitions returned.
func DigestOf(definitions []Definition) Digest {
	var digest uint64
	for _, definition := range definitions {
		for _, member := range definition.Members {
			key, value := maphash.String(digestSeed, member.Key), maphash.Bytes(digestSeed, member.Value)
			digest = maphash.Comparable(digestSeed, [...]uint64{digest, key, value})
		}
	}
	return Digest(digest)
}

// source is what a part of a computer's definitions is made from. Neither of the two ever changes.
type source struct {
	mount   *mount
	catalog *upstream.Catalog
}

// Watch yields the digest of a computer's definitions, at once and whenever it may have changed,
// until ctx ends. The computer is not dropped meanwhile.
func (r *Router) Watch(ctx context.Context, caller Caller, id Computer) iter.Seq[Digest] {
	id.Owner = caller.Owner()
	return func(yield func(Digest) bool) {
		release := func() {}
		defer func() { release() }()
		var (
			seen      []source
			seenUnder *policy.Policy
		)
		for {
			changed := r.Changed()
			// A computer that cannot be had, such as that of a removed agent, has no tools.
			v, done, err := r.attach(id, toList)
			if err == nil {
				release()
				release = done
			}
			sources := make([]source, len(v))
			for i, a := range v {
				a.conn.AwaitTried(ctx)
				sources[i] = source{a.mount, a.conn.State().Tools}
			}
			shownTo := r.audienceOf(caller)
			same := seen != nil && slices.Equal(sources, seen) && shownTo.policy == seenUnder
			if !same && !yield(DigestOf(v.definitions(shownTo))) {
				return
			}
			seen, seenUnder = sources, shownTo.policy
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}
}
