package oauth

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

const (
	renewalTimeout = time.Minute
	// renewalPatience is how long a request with a good token waits for a better one. It waits at all
	// so that a short-lived process does not exit between spending a refresh token and keeping the next.
	renewalPatience = 2 * time.Second
	// The pauses after a renewal that failed for now, that was refused, and that gave a token which was refused.
	passingPause = 500 * time.Millisecond
	lastingPause = 10 * time.Second
	// lookEvery is how often an entry without a login looks for one, unless its server asks for it.
	lookEvery = NoticedWithin / 3
)

// NoticedWithin is how long a router takes to find a new login.
const NoticedWithin = 300 * time.Millisecond

// Source has the tokens of one entry. It is safe for concurrent use, and does nothing between requests.
type Source struct {
	entry  mcpfile.Server
	server *url.URL
	proxy  Proxy
	// store is empty for client credentials, whose tokens stay in memory.
	store store
	// machine belongs to the renewal under way.
	machine *machine
	// doubted is a token that replaced a refused one, until the server has accepted it.
	doubted atomic.Pointer[Token]

	mu      sync.Mutex
	token   *Token
	file    os.FileInfo
	looked  time.Time
	renewal *renewal // the latest
}

// sources lets the instances of an entry share their tokens, for as long as one of them is in use.
var sources sync.Map

// SourceFor returns the Source of an entry, or nil for one that cannot have tokens.
func SourceFor(entry mcpfile.Server, proxy Proxy) *Source {
	server, err := url.Parse(entry.URL)
	if err != nil || entry.URL == "" || entry.Authorized() {
		return nil
	}
	fresh := &Source{entry: entry, server: server, proxy: proxy}
	if !entry.OAuth.ClientCredentials() {
		fresh.store = storeOf(server)
		if fresh.store == "" || entry.Origin != nil || checkPrivate(server) != nil {
			return nil
		}
	}
	key := statedir.Digest(entry.URL, entry.CAFile, string(fresh.store), fmt.Sprintf("%#v %q", entry.OAuth, entry.Headers))
	pointer := weak.Make(fresh)
	for {
		held, found := sources.LoadOrStore(key, pointer)
		if !found {
			runtime.AddCleanup(fresh, func(key string) { sources.CompareAndDelete(key, pointer) }, key)
			return fresh
		}
		if shared, ok := held.(weak.Pointer[Source]); ok {
			if source := shared.Value(); source != nil {
				return source
			}
		}
		sources.CompareAndDelete(key, held)
	}
}

// Serves reports whether an address may have the tokens.
func (s *Source) Serves(address *url.URL) bool { return sameOrigin(address, s.server) }

// Token returns the token for a request, or nil if nobody has logged in.
func (s *Source) Token(ctx context.Context) (*Token, error) {
	s.mu.Lock()
	s.look(false)
	token := s.token
	if !token.due() || !s.renewable() {
		s.mu.Unlock()
		return token, nil
	}
	r := s.renew(false)
	s.mu.Unlock()

	if token.expired() {
		next, err := r.await(ctx)
		if err != nil && token != nil && ctx.Err() == nil {
			return token, nil // Whether it is still good is for the server to say.
		}
		return next, err
	}
	ctx, cancel := context.WithDeadline(ctx, r.began.Add(min(renewalPatience, token.Expiry.Sub(r.began)/2)))
	defer cancel()
	if next, err := r.await(ctx); err == nil {
		return next, nil
	}
	return token, nil
}

// Replace returns a token to try in place of one that the server has refused, or nil if there is none.
func (s *Source) Replace(ctx context.Context, refused *Token) (*Token, error) {
	s.mu.Lock()
	s.look(true)
	if token := s.token; token != nil && (refused == nil || token.Access != refused.Access) {
		s.mu.Unlock()
		return s.Token(ctx)
	}
	futile := s.renewal != nil && s.doubted.Load() == s.token && s.token != nil && time.Since(s.renewal.began) < lastingPause
	if futile || !s.renewable() {
		s.mu.Unlock()
		return nil, nil
	}
	r := s.renew(true)
	s.mu.Unlock()
	next, err := r.await(ctx)
	if s.store != "" && Lasting(err) {
		return nil, nil
	}
	return next, err
}

// AwaitLogin returns true once the user has logged in anew, and false if ctx ends first or there can be no login.
func (s *Source) AwaitLogin(ctx context.Context) bool {
	s.mu.Lock()
	before := s.token
	s.mu.Unlock()
	for s.store != "" && idle.Sleep(ctx, lookEvery) == nil {
		s.mu.Lock()
		s.look(true)
		now := s.token
		s.mu.Unlock()
		if now != nil && now != before {
			return true
		}
	}
	return false
}

// Accepted notes that the server took a token.
func (s *Source) Accepted(token *Token) {
	if doubted := s.doubted.Load(); doubted != nil && token != nil && doubted.Access == token.Access {
		s.doubted.CompareAndSwap(doubted, nil)
	}
}

// Demand keeps the scopes that the server has missed for the next login.
func (s *Source) Demand(ctx context.Context, scopes []string) {
	if s.store == "" {
		return
	}
	// If this fails, the error still names the scopes, and login takes them as a flag.
	_ = s.store.locked(ctx, func() error {
		kept := s.store.read()
		if kept == nil {
			return nil
		}
		kept.Scopes = union(kept.Scopes, scopes)
		return s.store.write(kept)
	})
}

func (s *Source) renewable() bool { return s.store == "" || s.token != nil && s.token.Refresh != "" }

// look follows what other processes do to the login.
func (s *Source) look(urgent bool) {
	if s.store == "" || s.token == nil && !urgent && time.Since(s.looked) < lookEvery {
		return
	}
	s.looked = time.Now()
	file, err := os.Stat(string(s.store))
	if err != nil {
		s.token, s.file = nil, nil
		return
	}
	if s.file != nil && os.SameFile(file, s.file) && file.ModTime().Equal(s.file.ModTime()) {
		return
	}
	kept := s.store.read()
	switch {
	case kept == nil:
		s.token, s.file = nil, nil
	case s.token != nil && s.token.Access == kept.Token.Access && s.token.Refresh == kept.Token.Refresh:
		s.file = file
	default:
		s.token, s.file = &kept.Token, file
	}
}
