package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	// Harmless is a request that changes nothing, and that most servers guard as they do their tools.
	Harmless = `{"jsonrpc":"2.0","id":` + HarmlessID + `,"method":"tools/list"}`
	// HarmlessID is its id, in JSON.
	HarmlessID = `"saucer-oauth"`
)

// These bound what a server can have us remember.
const maxScopes, maxScopeBytes = 200, 256

var (
	// A word without a value is the scheme that starts a challenge.
	challengePart = lazy.Regexp(`([\w-]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	quotedPair    = lazy.Regexp(`\\(.)`)
	scopeName     = lazy.Regexp(`^[!#-\[\]-~]+$`)
)

// Challenge is what a server's WWW-Authenticate says about bearer tokens.
type Challenge struct {
	Scopes                   []string
	metadata, realm, problem string
}

// ChallengeIn reads a response's challenge. It is empty if there is none.
func ChallengeIn(header http.Header) Challenge {
	values, bearer := map[string]string{}, false
	for _, part := range challengePart.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		if part[2] == "" {
			bearer = strings.EqualFold(part[1], "Bearer")
		} else if bearer {
			values[strings.ToLower(part[1])] = cmp.Or(quotedPair.ReplaceAllString(part[3], "$1"), part[4])
		}
	}
	return Challenge{
		Scopes:   union(strings.Fields(values["scope"])),
		metadata: values["resource_metadata"], realm: values["realm"], problem: values["error"],
	}
}

// NamesOAuth tells a server that wants OAuth from one that wants a fixed token.
func (c Challenge) NamesOAuth() bool {
	return c.metadata != "" || c.Scopes != nil || strings.Contains(strings.ToLower(c.realm), "oauth")
}

// IsFrom reports whether the challenge names metadata at a server's own origin, as one that it passes on would not.
func (c Challenge) IsFrom(server *url.URL) bool {
	named, err := url.Parse(c.metadata)
	return err == nil && sameOrigin(named, server)
}

// LacksScope reports whether the token was good, but not for this request.
func (c Challenge) LacksScope() bool { return c.problem == "insufficient_scope" }

func union(lists ...[]string) (scopes []string) {
	for _, scope := range slices.Concat(lists...) {
		valid := len(scope) <= maxScopeBytes && scopeName.MatchString(scope)
		if valid && !slices.Contains(scopes, scope) && len(scopes) < maxScopes {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// provoke asks the server without a token. refused is true if it answers 401.
func (w *web) provoke(ctx context.Context) (challenge Challenge, refused bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	method, body := http.MethodPost, Harmless
	if w.entry.Type == mcpfile.SSE {
		method, body = http.MethodGet, ""
	}
	request, err := http.NewRequestWithContext(ctx, method, w.entry.URL, strings.NewReader(body))
	if err != nil {
		return Challenge{}, false, errors.New("its URL is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range w.entry.Headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	staying := *w.client
	staying.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if !sameOrigin(next.URL, w.server) || len(earlier) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}
	resp, err := staying.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The whole URL may hold a key.
		return Challenge{}, false, fmt.Errorf("cannot connect to %s: %w", origin(w.server), failed.Err)
	}
	defer resp.Body.Close()
	return ChallengeIn(resp.Header), resp.StatusCode == http.StatusUnauthorized, nil
}
