package router

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// greetingPatience is how long a client's handshake waits for servers that are starting. Instructions cannot be
// sent later, and the least patient clients give a server 10 s.
const greetingPatience = 9 * time.Second

// Instructions returns what a computer's servers tell a model about their use. Those of several each get a heading.
func (r *Router) Instructions(ctx context.Context, caller Caller, id Computer) string {
	root, err := r.table.Load().resolve(id)
	if err != nil {
		return ""
	}
	// A handshake opens no instance: the connections that all computers share have heard the same.
	v := slices.DeleteFunc(r.view(root, nil), func(a attached) bool { return a.conn == nil || !a.PassesInstructions() })
	ctx, cancel := context.WithTimeout(ctx, greetingPatience)
	defer cancel()

	var texts, headed []string
	shownTo := r.audienceOf(caller)
	for _, p := range v.providers() {
		_ = p[0].awaitTried(ctx) // The greeting goes on without a server that is late.
		text := p[0].secrets.Text(p[0].conn.State().Identity.Instructions)
		a, used := p.first(shownTo.mayUse)
		if !used || strings.TrimSpace(text) == "" {
			continue
		}
		if a.Prefix != "" {
			text = fmt.Sprintf("The names of this server's tools start with %q here.\n\n%s", a.Prefix, text)
		}
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
			headed = append(headed, fmt.Sprintf("# Server %s\n\n%s", a.Namespace, text))
		}
	}
	if len(texts) == 1 && len(v.providers()) == 1 {
		return texts[0]
	}
	return strings.Join(headed, "\n\n")
}

// mayUse reports whether the rules leave a caller anything of an entry.
func (a audience) mayUse(entry attached) bool {
	if a.policy == nil {
		return true
	}
	isListed := a.listedAt(entry.mount)
	sees := func(tool *upstream.Tool) bool {
		return entry.offers(entry.conn.State().Tools, tool) && isListed(tool)
	}
	reads := func(kind *Kind) bool {
		method, _ := item{kind: kind}.use()
		return entry.has(kind) && a.policy.MayCall(entry.callTo(string(method), a.caller))
	}
	return slices.ContainsFunc(entry.conn.State().Tools.List(), sees) || slices.ContainsFunc(Kinds, reads)
}
