// Package redact keeps the credentials of mcp.yaml out of what servers say, and leaves all else as it is.
package redact

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/credential"
)

// maxRetired bounds the credentials that are still hidden after they have left the file.
const maxRetired = 1024

// Registry knows the credentials of a file and of its earlier versions. It is safe for concurrent use.
type Registry struct {
	known atomic.Pointer[known]

	mu sync.Mutex
	// held has those of the file in force first, and then the retired ones, the newest first.
	held []held
	// arguments are the names of each namespace's secret arguments.
	arguments map[string][]string
	// tokens are those that OAuth has given for each server, the newest first.
	tokens map[string][]held
}

type held struct {
	credential.Secret
	namespace string
}

// known never changes.
type known struct {
	// all are hidden whoever says them. They are too unlikely to stand anywhere by chance.
	all *set
	own map[string]own
}

// own is what is hidden only in the words of an entry's own server.
type own struct {
	// common are credentials such as a PIN or a plain word, which in another server's words are data.
	common *set
	// doubtful are hidden only in errors and logs.
	doubtful  *set
	arguments []string
}

// Learn takes the entries of a new version of the file.
func (r *Registry) Learn(entries ...mcpfile.Server) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var current []held
	seen := map[held]bool{}
	r.arguments = map[string][]string{}
	keep := func(h held) {
		if !seen[h] {
			current, seen[h] = append(current, h), true
		}
	}
	for _, entry := range entries {
		for _, secret := range credential.Of(entry) {
			keep(held{secret, entry.Namespace})
		}
		r.arguments[entry.Namespace] = slices.AppendSeq(r.arguments[entry.Namespace], maps.Keys(entry.SecretArguments))
	}
	limit := len(current) + maxRetired
	for _, h := range r.held {
		if !h.Doubtful && len(current) < limit {
			keep(h)
		}
	}
	r.held = current
	r.publish()
}

func (r *Registry) publish() {
	next := &known{own: map[string]own{}}
	for namespace, arguments := range r.arguments {
		next.own[namespace] = own{arguments: arguments}
	}
	all := slices.Clone(r.held)
	for _, tokens := range r.tokens {
		all = append(all, tokens...)
	}
	for _, h := range all {
		o := next.own[h.namespace]
		switch {
		case h.Doubtful:
			o.doubtful = o.doubtful.with(h.Secret)
		case isCommon(h.Value):
			o.common = o.common.with(h.Secret)
		default:
			next.all = next.all.with(h.Secret)
		}
		next.own[h.namespace] = o
	}
	r.known.Store(next)
}

// For returns the Redactor for what the server of a namespace says. It follows each later Learn.
func (r *Registry) For(namespace string) Redactor { return Redactor{registry: r, namespace: namespace} }

// Redactor replaces credentials with their names in brackets. The zero value changes nothing.
type Redactor struct {
	registry  *Registry
	namespace string
	failure   bool
}

// InFailure returns the Redactor for errors and logs, which also hides what only may be a credential.
func (r Redactor) InFailure() Redactor {
	r.failure = true
	return r
}

func (r Redactor) search() search {
	if r.registry == nil || r.registry.known.Load() == nil {
		return search{}
	}
	k := r.registry.known.Load()
	o := k.own[r.namespace]
	s := search{sets: [...]*set{k.all, o.common, nil}, arguments: o.arguments}
	if r.failure {
		s.sets[2] = o.doubtful
	}
	return s
}

// Text redacts a text.
func (r Redactor) Text(text string) string {
	return replace(text, r.search().find(text))
}

// JSON redacts the strings of a valid document, and returns the document itself if it has no credential.
func (r Redactor) JSON(document json.RawMessage) json.RawMessage {
	return r.search().inDocument(document)
}

// Reply is JSON for a server's result, which may be that of a tool that failed.
func (r Redactor) Reply(result json.RawMessage) json.RawMessage {
	failed := r.InFailure().search()
	if failed.sets[2] != nil && string(rawjson.ParseObject(result).Get("isError")) == "true" {
		return failed.inDocument(result)
	}
	return r.JSON(result)
}

// Settled returns how much of a text that may go on can be redacted now: its whole lines, but for those
// that start a credential of several.
func (r Redactor) Settled(text string) int { return r.search().settled(text) }
