package oauth

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"
)

// renewal is one attempt to replace a token, which all the requests that need it share.
type renewal struct {
	of    *Token
	began time.Time
	done  chan struct{}
	token *Token
	err   error
	// again is the earliest time for another attempt after an error.
	again time.Time
}

func (r *renewal) over() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *renewal) await(ctx context.Context) (*Token, error) {
	select {
	case <-r.done:
	case <-ctx.Done():
		if !r.over() {
			return nil, context.Cause(ctx)
		}
	}
	return r.token, r.err
}

// renew returns the renewal of the current token, and starts one if it is time. The caller holds the mutex.
func (s *Source) renew(refused bool) *renewal {
	if r := s.renewal; r != nil && (!r.over() || r.of == s.token && time.Now().Before(r.again)) {
		return r
	}
	r := &renewal{of: s.token, began: time.Now(), done: make(chan struct{})}
	s.renewal = r
	// It outlasts the request that began it: to hang up on the issuer could lose a refresh token.
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), renewalTimeout)
		defer cancel()
		token, err := s.obtain(ctx, r.of)
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case Lasting(err):
			r.again = time.Now().Add(lastingPause)
		case err != nil:
			r.again = time.Now().Add(passingPause)
		default:
			s.token, s.file = token, nil
			if refused {
				s.doubted.Store(token)
			}
		}
		r.token, r.err = token, err
		close(r.done)
	}()
	return r
}

func (s *Source) obtain(ctx context.Context, stale *Token) (token *Token, err error) {
	w, err := newWeb(s.entry, s.proxy)
	if err != nil {
		return nil, err
	}
	if s.store == "" {
		return s.asMachine(ctx, w)
	}
	err = s.store.locked(ctx, func() (err error) {
		token, err = s.refresh(ctx, w, stale)
		return err
	})
	return token, err
}

// refresh runs under the login's lock, and takes what another process has got in the meantime.
func (s *Source) refresh(ctx context.Context, w *web, stale *Token) (*Token, error) {
	kept := s.store.read()
	switch {
	case kept != nil && kept.Token.Access != stale.Access && !kept.Token.expired():
		return &kept.Token, nil
	case kept == nil || kept.Token.Refresh == "":
		return nil, refusalError{errGrantEnded}
	}
	// Found out now, a full disk costs no refresh token.
	if err := s.store.write(kept); err != nil {
		return nil, err
	}
	token, err := w.grant(ctx, kept.Client, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {kept.Token.Refresh}})
	if errors.Is(err, errGrantEnded) {
		kept.Token.Refresh = ""
		return nil, errors.Join(err, s.store.write(kept))
	}
	if err != nil {
		return nil, err
	}
	kept.Token = *token
	return token, s.store.write(kept)
}

// machine is how an entry with client credentials asks for tokens. Once that has worked it stays, so
// that the server cannot lead the secret elsewhere.
type machine struct {
	client registration
	scopes []string
	// guessed is true if the server is to be asked again for the name that its tokens must have.
	guessed bool
}

func (s *Source) asMachine(ctx context.Context, w *web) (*Token, error) {
	m := s.machine
	if m == nil {
		found, err := w.discoverForMachine(ctx)
		if err != nil {
			return nil, err
		}
		m = &machine{w.ownClient(found), s.entry.OAuth.Scopes, found.guessed}
		if m.scopes == nil {
			m.scopes = found.suggested
		}
	}
	token, err := m.ask(ctx, w)
	if err == nil && s.machine == nil && !m.guessed {
		s.machine = m
		w.bind(m.client.Issuer)
	}
	return token, err
}

// ask remembers where the issuer takes the secret, since one that counts failed logins may lock the client out.
func (m *machine) ask(ctx context.Context, w *web) (token *Token, err error) {
	params := url.Values{}
	if m.scopes != nil {
		params.Set("scope", strings.Join(m.scopes, " "))
	}
	methods := []string{m.client.Method}
	if m.client.Method == "" && m.client.Secret != "" {
		methods = []string{inHeader, inBody}
	}
	for _, method := range methods {
		client := m.client
		client.Method = method
		if token, err = w.grant(ctx, client, params); err == nil {
			m.client = client
			break
		}
	}
	return token, err
}

func (w *web) discoverForMachine(ctx context.Context) (*discovery, error) {
	chosen := w.entry.OAuth
	if chosen.TokenURL == "" {
		return w.discover(ctx)
	}
	// Only the server knows the name that its tokens must have, but it need not publish that.
	found := &discovery{resource: w.resource(), authority: authority{Issuer: chosen.Issuer, TokenURL: chosen.TokenURL}}
	described, _, _, err := w.describeServer(ctx)
	found.guessed = err != nil
	if err == nil {
		found.resource = described.resource
	}
	return found, nil
}
