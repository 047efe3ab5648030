package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/oauth"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

// sendAuthorized is request.send with the entry's OAuth token, if it has one. After a 401 it renews the
// token, and sends the request again if that cannot repeat an action.
func (w *wire) sendAuthorized(ctx context.Context, r request, via http.RoundTripper) (*http.Response, bool, error) {
	source := w.opts.Credentials.load().tokens
	if source == nil || !source.Serves(r.url) {
		return r.send(ctx, via)
	}
	token, err := source.Token(ctx)
	if err != nil {
		return nil, false, w.noToken(err)
	}
	for attempt := 1; ; attempt++ {
		sent, began := w.bearing(r, token), time.Now()
		resp, left, err := sent.send(ctx, via)
		if err != nil {
			return nil, left, err
		}
		if resp.StatusCode == http.StatusForbidden {
			if challenge := oauth.ChallengeIn(resp.Header); challenge.LacksScope() {
				source.Demand(ctx, challenge.Scopes)
			}
		}
		if resp.StatusCode != http.StatusUnauthorized {
			source.Accepted(token)
			return resp, true, nil
		}
		if attempt == maxTokensTried {
			return resp, true, nil
		}
		// The proof comes first, since a renewal may itself end the token.
		prompt := time.Since(began) < proofTimeout
		again := r.stream == nil && (!r.ex.acts() || token != nil && prompt && sent.turnedAway(ctx, resp, via))
		token, err = source.Replace(ctx, token)
		if !again || token == nil && err == nil {
			return resp, true, nil
		}
		_ = resp.Body.Close()
		if err != nil {
			return nil, false, w.noToken(err)
		}
	}
}

// maxTokensTried allows for other processes that renew a login while a request is under way.
const maxTokensTried = 4

func (w *wire) bearing(r request, token *oauth.Token) request {
	if token != nil {
		w.opts.Credentials.hide(token)
		r.header = r.header.Clone()
		r.header.Set("Authorization", "Bearer "+token.Access)
	}
	return r
}

func (w *wire) noToken(err error) error {
	if oauth.Lasting(err) {
		return &fault{advice.Errorf("no token for %s: %w: %s", w.address, err, advice.CheckOAuth), Refused}
	}
	return &fault{fmt.Errorf("no token for %s: %w", w.address, err), Unreachable}
}

// oauthStep returns the next step after a response that is about OAuth, or nothing.
func (w *wire) oauthStep(resp *http.Response) string {
	entry, challenge := w.opts.Credentials.load().entry, oauth.ChallengeIn(resp.Header)
	usesOAuth := entry.OAuth != nil || w.opts.Credentials.hidden.Load() != nil
	switch {
	case entry.Authorized(), w.opts.Transport != nil:
	case resp.StatusCode == http.StatusUnauthorized && (usesOAuth || challenge.NamesOAuth() || w.offersOAuth()):
		return advice.Authorize(&entry)
	case resp.StatusCode == http.StatusForbidden && challenge.LacksScope():
		scopes := w.opts.Credentials.redactor.Text(strings.Join(challenge.Scopes, " "))
		return fmt.Sprintf("it needs the scopes %.200q: %s", scopes, advice.Authorize(&entry))
	}
	return ""
}

func (w *wire) offersOAuth() bool {
	c := w.opts.Credentials
	if known := c.offersOAuth.Load(); known != nil {
		return *known
	}
	ctx, cancel := context.WithTimeout(context.Background(), proofTimeout)
	defer cancel()
	offers := oauth.Offered(ctx, c.load().entry, proxyFor)
	if ctx.Err() == nil {
		c.offersOAuth.Store(&offers)
	}
	return offers
}

// AwaitLogin returns true once the user has logged in anew to the entry's server.
func (c *Credentials) AwaitLogin(ctx context.Context) bool {
	source := c.load().tokens
	return source != nil && source.AwaitLogin(ctx)
}

// WantsOAuth reports whether err is a server's demand for OAuth, which names its own next step.
func WantsOAuth(err error) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.step != ""
}
